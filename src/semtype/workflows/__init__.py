"""The few jobs that span packages."""
