"""From files of photos to a stored corpus."""

from dataclasses import asdict
from typing import Any

from semtype.core.arrays import text_buffers
from semtype.core.errors import InputError
from semtype.core.hdf5 import write_arrays
from semtype.core.outputs import PathLike, check_hdf5_output, check_outputs
from semtype.core.tables import Reading
from semtype.corpus.cleaning import COLUMNS, REQUIRED, clean
from semtype.corpus.layout import FORMAT_VERSION, KIND
from semtype.corpus.ordering import rows_in_order
from semtype.formats.options import ReadOptions
from semtype.formats.photos import PhotoStream
from semtype.geo.build import build_tree


def index_photos(
    source: Any,
    path: PathLike,
    *,
    min_accuracy: float,
    keep_duplicates: bool,
    options: ReadOptions | None,
) -> tuple[Reading, ...]:
    """Clean, order and store the photos of `source`. Returns how its files were read."""
    check_outputs([path], source if isinstance(source, list | tuple) else [source])
    check_hdf5_output(path)
    stream = PhotoStream(source, columns=COLUMNS, required=REQUIRED, options=options)
    photos, cleaning = clean(stream, min_accuracy, keep_duplicates)
    if not len(photos["kept"]):
        read = [line for reading in stream.readings for line in reading.lines()]
        raise InputError("\n".join(["No photo is left to index.", *read, *cleaning.lines()]))

    tree, order = build_tree(photos.pop("points"), photos.pop("keys"), photos.pop("kept"))
    ragged = {
        "ids": rows_in_order(photos.pop("id_offsets"), photos.pop("ids"), order),
        "tags": rows_in_order(photos.pop("tag_offsets"), photos.pop("tags"), order),
        "vocabulary": text_buffers(photos["vocabulary"]),
    }
    arrays = tree._asdict()
    for name, (offsets, values) in ragged.items():
        arrays |= {f"{name}/offsets": offsets, f"{name}/values": values[: offsets[-1]]}
    write_arrays(path, KIND, FORMAT_VERSION, arrays, {"cleaning": asdict(cleaning)})
    return tuple(stream.readings)
