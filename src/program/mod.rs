//! Small imperative programs and their information flow.
