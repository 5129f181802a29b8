"""Limits on input, all far above real data. docs/formats.md states them."""

from semtype.core.errors import InputError

MIB = 1 << 20

CELL_BYTES = 16 * MIB  # an event's list of a million photo ids is 11 MB
ROW_BYTES = 32 * MIB
HEADER_BYTES = 128 << 10
COLUMNS = 16_384  # as in Excel
KEYS = 4000  # of the rows in a batch of JSON or XML; exiftool knows a few hundred a camera
TAGS_A_PHOTO = 10_000  # Flickr allows 75
NESTING = 64  # of JSON objects
JSON_VALUE_BYTES = 1024 * MIB  # held whole, unlike the items of a long list
QUERY_BYTES = 16 * MIB
WORKBOOK_CELLS = 100_000_000
BAD_ROWS = 1_000_000  # that may be skipped

# Metadata packs 3 to 30 times. Small files may pack better, and cannot do harm.
EXPANSION = 250
EXPANSION_FREE_BYTES = 64 * MIB

LONG_CELL = f"is longer than {CELL_BYTES // MIB} MiB, the limit for a cell"
LONG_ROW = f"is longer than {ROW_BYTES // MIB} MiB, the limit for a row"
WIDE_HEADER = f"is over the limit of {COLUMNS:,} columns or {HEADER_BYTES >> 10} KiB"
TOO_DEEP = f"is nested over {NESTING} deep, the limit"
MANY_TAGS = f"has over {TAGS_A_PHOTO:,} tags, the limit"


def refuse_bomb(packed_bytes: int, unpacked_bytes: int) -> None:
    """Stop if data unpacks to more than any real metadata does."""
    if unpacked_bytes > max(EXPANSION_FREE_BYTES, EXPANSION * packed_bytes):
        raise InputError(f"it unpacks to over {EXPANSION} times its size, the limit.")
