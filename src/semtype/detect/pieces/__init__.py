"""Pieces: a collection too large for memory, cut by place and time into overlapping parts."""
