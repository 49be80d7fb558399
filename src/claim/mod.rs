//! Three-valued combinations of leaves. Does not know how a leaf is decided.
