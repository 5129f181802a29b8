"""Training from the names or seed words of types, on events with few labels or none."""

from semtype.classify.seeding.training import train_from_types

__all__ = ["train_from_types"]
