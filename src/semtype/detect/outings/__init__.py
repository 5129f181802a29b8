"""Outings: the runs in which one person shoots, with their times, places and words."""
