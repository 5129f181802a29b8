"""YFCC100M: tab-separated with no header, its text form-encoded, videos among the photos."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from semtype.core.arrays import TEXT, Array, frozen, list_array, list_parts, text_buffers
from semtype.core.intrinsics import element, put
from semtype.core.jit import kernel
from semtype.formats import delimited
from semtype.formats.batches import Batch, Part, Sheet
from semtype.formats.cells import Findings, mask_of, to_number, without
from semtype.formats.scanning import NO_QUOTES, cells_of, scratch, split_cells
from semtype.formats.streams import ByteStream, repaired

_SHORT = (
    "photo_id", "user", "nickname", "taken", "uploaded", "device", "title", "description", "tags",
    "machine_tags", "lon", "lat", "accuracy", "page_url", "download_url", "license", "license_url",
    "server", "farm", "secret", "original_secret", "extension", "is_video",
)  # fmt: skip
_HEADERS = {23: _SHORT, 25: ("line_number", "photo_id", "hash", *_SHORT[1:])}
_ENCODED = ("nickname", "device", "title", "description")
_BETWEEN_TAGS = 0xFF  # never in UTF-8, unlike the comma that %2C decodes to
_DIGITS = frozen([int(chr(c), 16) if c in b"0123456789abcdefABCDEF" else 256 for c in range(256)])


def open_yfcc(stream: ByteStream) -> Sheet | None:
    """Open the stream if one of its first two lines is a row of YFCC100M, and neither a header."""
    rows = [line.rstrip().split(b"\t") for line in stream.head().splitlines()[:2]]
    fitting = [row for row in rows if len(row) in _HEADERS and row[-1] in (b"0", b"1")]
    if not fitting or not fitting[0][0].isdigit() or not rows[0][0][:1].isdigit():
        return None
    layout = delimited.Layout(_HEADERS[len(fitting[0])], "\t", NO_QUOTES, padded=True)

    def parts(names: Sequence[str]) -> Iterator[Part]:
        needed = dict.fromkeys([*names, "is_video", *["machine_tags"] * ("tags" in names)])
        for part in delimited.parts(stream, layout, list(needed)):
            yield partial(_decoded, part)

    header = [name for name in layout.header if name not in ("machine_tags", "is_video")]
    return Sheet(f"YFCC100M with {len(layout.header)} columns", header, parts)


def _decoded(part: Part) -> Batch:
    batch = part()
    videos = mask_of(pc.equal(batch.columns.pop("is_video"), "1"))
    batch.left_out = batch.counts["videos left out"] = int(videos.sum())
    batch.keep(~videos)
    columns = batch.columns
    for name in columns.keys() & _ENCODED:
        columns[name] = repaired(cells_of(*_decode_cells(columns[name], ord(","))), batch.counts)
    if "tags" in columns:
        columns["tags"] = _tags(columns["tags"], columns.pop("machine_tags"), batch.counts)
    if "lat" in columns and "lon" in columns:
        findings = Findings()
        lat, lon = (to_number(columns[name], findings) for name in ("lat", "lon"))
        nowhere = mask_of(pc.and_(pc.equal(lat, -1.0), pc.equal(lon, -1.0)))
        batch.counts["photos at -1,-1, read as no place"] = int(nowhere.sum())
        if findings.bad:  # left as text, for the reading stage to report
            lat, lon = columns["lat"], columns["lon"]
        columns |= {"lat": without(lat, nowhere), "lon": without(lon, nowhere)}
    return batch


def _tags(tags: pa.Array, machine_tags: pa.Array, counts: Counter[str]) -> pa.Array:
    if machine_tags.null_count < len(machine_tags):
        comma = pa.scalar(",", TEXT)
        tags = pc.binary_join_element_wise(tags, machine_tags, comma, null_handling="replace")
    offsets, text = _decode_cells(tags, _BETWEEN_TAGS)
    lists = split_cells(frozen(offsets), frozen(text), chr(_BETWEEN_TAGS))
    offsets, items = list_parts(lists)
    return list_array(offsets, repaired(items, counts))


def _decode_cells(cells: pa.Array, comma: int) -> tuple[Array, Array]:
    offsets, data = text_buffers(cells)
    plain = np.arange(256, dtype=np.uint8)
    plain[[ord("+"), ord(",")]] = ord(" "), comma
    new_offsets, text = scratch(len(offsets), np.int64), scratch(len(data), np.uint8)
    _decode(offsets, data, frozen(plain), _DIGITS, new_offsets, text)
    return new_offsets, text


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
                    put(text, size, 0xFE if code == _BETWEEN_TAGS else code)
                    at += 2
            at += 1
            size += 1
        new_offsets[row + 1] = size
