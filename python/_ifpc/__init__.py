"""The compiled part of `ifpc`. Nothing here is public."""
