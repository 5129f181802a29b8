"""Linear learners: arrays in, weights out."""
