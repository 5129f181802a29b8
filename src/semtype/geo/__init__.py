"""The sphere, the KD-tree, mean shift and the median. Arrays in, arrays out."""
