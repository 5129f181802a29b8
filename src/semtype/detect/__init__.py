"""Finding events in a photo collection."""
