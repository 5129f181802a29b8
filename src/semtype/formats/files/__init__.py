"""A module a format. Each opens an input as a `Sheet`: a header, and batches of cells."""
