"""Grouping: which outings were at the same occasion."""
