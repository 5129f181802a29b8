"""Moved to `values`."""

from semtype.formats.values.columns import plain  # noqa: F401
