//! Modules, names and kinds. Expands nothing, so it is fast enough for every keystroke.
