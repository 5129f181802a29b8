"""The seeded generator of synthetic photos and events."""
