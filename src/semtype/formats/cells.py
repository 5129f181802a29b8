"""Moved to `values`."""

from semtype.formats.values.cells import Findings, plain_text  # noqa: F401
from semtype.formats.values.coordinates import to_number  # noqa: F401
