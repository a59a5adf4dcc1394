"""Give topics their names, words, examples and themes."""
