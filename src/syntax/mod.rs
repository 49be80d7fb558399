//! Text to syntax trees with spans. Knows no meaning.
