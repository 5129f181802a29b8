"""Judging: whether an occasion is an event, where it was and what it is called."""
