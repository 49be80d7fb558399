//! Other tools' file formats, one file each. Knows nothing of the language.
