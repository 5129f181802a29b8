"""Files to tables and back, a module a format."""
