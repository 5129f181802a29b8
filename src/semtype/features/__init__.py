"""The views of an event."""
