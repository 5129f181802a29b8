"""YFCC100M: tab-separated with no header, its text form-encoded, videos among the photos."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from semtype.core.arrays import TEXT, Array, frozen, text_buffers
from semtype.core.intrinsics import element, put
from semtype.core.jit import kernel
from semtype.core.memory import scratch
from semtype.formats.batches import VIDEOS, Batch, Part, Sheet, Wanted
from semtype.formats.files import delimited
from semtype.formats.files.headers import Layout
from semtype.formats.files.streams import ByteStream
from semtype.formats.values.cells import cells_of, mask_of, repaired
from semtype.formats.values.lists import UNIT_SEPARATOR

_SHORT = (
    "photo_id", "user", "nickname", "taken", "uploaded", "device", "title", "description", "tags",
    "machine_tags", "lon", "lat", "accuracy", "page_url", "download_url", "license", "license_url",
    "server", "farm", "secret", "original_secret", "extension", "is_video",
)  # fmt: skip
_HEADERS = {23: _SHORT, 25: ("line_number", "photo_id", "hash", *_SHORT[1:])}
_ENCODED = ("nickname", "device", "title", "description", "tags")
_DIGITS = frozen([int(chr(c), 16) if c in b"0123456789abcdefABCDEF" else 256 for c in range(256)])


def open_yfcc(stream: ByteStream) -> Sheet | None:
    """Open the stream if one of its first two lines is a row of YFCC100M, and neither a header."""
    rows = [line.rstrip().split(b"\t") for line in stream.head().splitlines()[:2]]
    fitting = [row for row in rows if len(row) in _HEADERS and row[-1] in (b"0", b"1")]
    if not fitting or not fitting[0][0].isdigit() or not rows[0][0][:1].isdigit():
        return None
    columns = list(_HEADERS[len(fitting[0])])
    layout = Layout(columns, "\t", len(columns), quoted=False, padded=True)
    header = [name for name in columns if name not in ("machine_tags", "is_video")]

    def parts(wanted: Wanted) -> Iterator[Part]:
        names = wanted(header)
        names = [*names, "is_video", *["machine_tags"] * ("tags" in names)]
        for part in delimited.parts(stream, layout, lambda _: names):
            yield partial(_decoded, part)

    form = f"YFCC100M with {len(columns)} columns"
    return Sheet(form, header, parts, separator=UNIT_SEPARATOR, nowhere=(0, -1), kinds=layout.kinds)


def _decoded(part: Part) -> Batch:
    batch = part()
    videos = mask_of(pc.equal(batch.columns.pop("is_video"), "1"))
    batch.counts[VIDEOS] = int(videos.sum())
    batch.keep(~videos)
    columns = batch.columns
    if "tags" in columns and (machine := columns.pop("machine_tags")).null_count < len(machine):
        both = columns["tags"], machine, pa.scalar(",", TEXT)
        columns["tags"] = pc.binary_join_element_wise(*both, null_handling="replace")
    for name in columns.keys() & _ENCODED:
        offsets, data = text_buffers(columns[name])
        plain = np.arange(256, dtype=np.uint8)  # a tag may hold a comma, as %2C
        plain[list(b"+,")] = ord(" "), ord(UNIT_SEPARATOR if name == "tags" else ",")
        new_offsets, text = scratch(len(offsets), np.int64), scratch(len(data), np.uint8)
        _decode(offsets, data, frozen(plain), _DIGITS, new_offsets, text)
        columns[name] = repaired(cells_of(new_offsets, text).view(pa.large_binary()), batch.counts)
    return batch


@kernel
def _decode(
    offsets: Array, data: Array, plain: Array, digits: Array, new_offsets: Array, text: Array
) -> None:
    """Form decoding. `plain` maps the bytes that are not part of a %XX."""
    size = new_offsets[0] = 0
    for row in range(len(offsets) - 1):
        at, stop = offsets[row], offsets[row + 1]
        while at < stop:
            byte = element(data, at)
            put(text, size, element(plain, byte))
            if byte == 37 and at + 2 < stop:
                code = 16 * digits[data[at + 1]] + digits[data[at + 2]]
                if code < 256:
                    put(text, size, code)
                    at += 2
            at += 1
            size += 1
        new_offsets[row + 1] = size
