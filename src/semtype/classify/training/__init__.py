"""From labelled events to a training set: their types, duplicates, targets and weights."""
