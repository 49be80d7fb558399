//! Hash-consed circuits, bit-vectors and SAT. Knows no programs or workflows.
