"""The built-in types and their words, and the words of everyday subjects."""
