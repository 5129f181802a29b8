"""From files of photos, and other corpora, to a stored corpus."""

import os
from dataclasses import asdict
from typing import Any

import numpy as np

from semtype.core.arrays import Array, index_type, text_buffers
from semtype.core.errors import InputError
from semtype.core.hdf5 import is_hdf5, write_arrays
from semtype.core.outputs import PathLike, check_hdf5_output, check_outputs
from semtype.core.tables import Reading
from semtype.corpus.cleaning import clean
from semtype.corpus.collecting import open_stream
from semtype.corpus.corpus import Corpus, as_corpus
from semtype.corpus.layout import FORMAT_VERSION, KIND, UNKNOWN_TIME
from semtype.corpus.ordering import rows_in_order, values_in_order
from semtype.formats.options import ReadOptions
from semtype.geo.build import build_tree, node_spans


def index_photos(
    source: Any,
    path: PathLike,
    *,
    min_accuracy: float,
    keep_duplicates: bool,
    options: ReadOptions | None,
) -> tuple[Reading, ...]:
    """Clean, order and store the photos of `source`. Returns how its files were read."""
    entries = source if isinstance(source, list | tuple) else [source]
    check_outputs([path], [e.path if isinstance(e, Corpus) else e for e in entries])
    check_hdf5_output(path)
    corpora = [as_corpus(e) for e in entries if _is_stored(e)]
    others = [entry for entry in entries if not _is_stored(entry)] if corpora else source
    stream = None
    if not corpora or others:
        stream = open_stream(others, options)
    photos, cleaning = clean(stream, corpora, min_accuracy, keep_duplicates)
    readings = [Reading(str(corpus.path), "a corpus", len(corpus)) for corpus in corpora]
    readings += () if stream is None else stream.readings
    if not len(photos["kept"]):
        read = [line for reading in readings for line in reading.lines()]
        raise InputError("\n".join(["No photo is left to index.", *read, *cleaning.lines()]))
    write_arrays(path, KIND, FORMAT_VERSION, _in_order(photos), {"cleaning": asdict(cleaning)})
    return tuple(readings)


def _is_stored(entry: Any) -> bool:
    return isinstance(entry, Corpus) or (isinstance(entry, str | os.PathLike) and is_hdf5(entry))


def _in_order(photos: dict[str, Any]) -> dict[str, Array]:
    """The arrays of a corpus file. Each of `photos` is let go once it has been used."""
    take = photos.pop
    tree, order = build_tree(take("points"), take("keys"), take("kept"))
    arrays = tree._asdict()
    users, taken = values_in_order(take("users"), order), values_in_order(take("taken"), order)
    if users.any():
        arrays["users"] = users
    spans = node_spans(tree, taken)
    if spans[1, 1] != UNKNOWN_TIME:
        arrays |= {"taken": taken, "node_times": spans}
    id_offsets, ids = rows_in_order(take("id_offsets"), take("ids"), order)
    ragged = {
        "ids": (np.asarray(id_offsets, index_type(len(ids))), ids),
        "tags": rows_in_order(take("tag_offsets"), take("tags"), order, take("tag_stops")),
        "vocabulary": text_buffers(take("vocabulary")),
    }
    for name, (offsets, values) in ragged.items():
        arrays |= {f"{name}/offsets": offsets, f"{name}/values": values[: offsets[-1]]}
    return arrays
