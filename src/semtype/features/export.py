"""Writing features: `.npz` for SciPy, `.h5` in any size, `.svm` for LIBLINEAR, or a long table."""

import zipfile
from pathlib import Path
from typing import IO

import h5py
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from semtype.core import progress
from semtype.core.arrays import (
    TEXT,
    Array,
    index_type,
    joined,
    list_array,
    offsets_of,
    row_of_each,
    text_bytes,
)
from semtype.core.errors import InputError
from semtype.core.memory import Growing, available_bytes
from semtype.core.outputs import PathLike, is_stream, output_file, replacing
from semtype.core.threads import ordered_map
from semtype.features.extraction import Features
from semtype.formats.writing import check_table_output, write_table
from semtype.geo.sums import Rows, stacked

_BYTES_AN_ENTRY = {".h5": 0, ".npz": 16}  # of memory while writing
_BYTES_AN_ENTRY_OF_TEXT = 120
_CHARACTERS_A_CHUNK = 1 << 18
_PLAIN_NAME_BYTES = 1 << 27  # more are compressed, which takes longer than writing them


def ending_of(path: PathLike | None) -> str:
    """The ending that picks the format."""
    return Path(path or "").suffix.lower()


def check_features_output(path: PathLike | None, entries: int = 0) -> None:
    """Refuse an unknown ending, or more entries than that format can be written with."""
    if ending_of(path) not in (".npz", ".h5", ".svm"):
        try:
            check_table_output(path, places=False)
        except InputError as error:
            raise InputError(f"{error} Features may also be .npz, .h5 or .svm.") from error
    if ending_of(path) in (".npz", ".h5") and is_stream(path):
        raise InputError(f"Cannot write {ending_of(path)} to the pipe {path}. Name a file.")
    needed = entries * _BYTES_AN_ENTRY.get(ending_of(path), _BYTES_AN_ENTRY_OF_TEXT)
    if needed and needed > available_bytes():
        raise InputError(
            f"These features have about {entries:,} values. Writing them in this format takes "
            f"{needed / 1e9:,.1f} GB of memory, and there is {available_bytes() / 1e9:,.1f} GB. "
            f"Write a .h5 file, which is streamed ({8e-9 * entries:,.1f} GB on disk)."
        )


def write_features(
    path: PathLike | None, features: Features, event_ids: pa.Array, classes: Array | None = None
) -> Array:
    """Write in the format of the ending, and return how many values each row has.

    `classes` are the whole numbers that begin the lines of a `.svm` file.
    """
    names = {"row_names": event_ids, "column_names": features.column_names}
    if path and ending_of(path) == ".h5":
        return np.diff(_write_hdf5(path, features, names))
    (rows,) = stacked(([piece] for piece in features.pieces), len(event_ids), 1)
    if path and ending_of(path) == ".npz":
        _write_npz(path, rows, names)
        return np.diff(rows.offsets)

    matrix = rows.matrix(len(features.column_names))
    matrix.sort_indices()
    if path and ending_of(path) == ".svm":
        _write_svm(path, Rows(matrix.indptr, matrix.indices, matrix.data), classes)
    else:
        columns = {
            "event_id": event_ids.take(row_of_each(matrix.indptr)),
            "feature": features.column_names.take(matrix.indices),
            "value": matrix.data,
        }
        write_table(pa.table(columns), path)
    return np.diff(rows.offsets)


def _write_npz(path: PathLike, rows: Rows, names: dict[str, pa.Array]) -> None:
    arrays = {
        "format": np.array(b"csr"),
        "_is_array": np.array(True),
        "shape": np.array([len(strings) for strings in names.values()]),
        "indptr": rows.offsets.astype(index_type(len(rows.columns))),
        "indices": rows.columns,
        "data": rows.values,
    }
    widths = {name: _padded_width(name, strings) for name, strings in names.items()}
    with (
        output_file(path) as file,
        zipfile.ZipFile(file, "w", compresslevel=1) as archive,
        progress.task(f"Writing {Path(path).name}"),
    ):
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array)
        for name, strings in names.items():
            mostly_padding = 4 * widths[name] * len(strings) > _PLAIN_NAME_BYTES
            archive.compression = zipfile.ZIP_DEFLATED if mostly_padding else zipfile.ZIP_STORED
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                _write_padded(member, strings, widths[name])


def _padded_width(name: str, strings: pa.Array) -> int:
    width = int(pc.utf8_length(strings).to_numpy().max(initial=1))
    if 4 * width * len(strings) > available_bytes() // 4:
        raise InputError(
            f"One of the {len(strings):,} {name.replace('_', ' ')} has {width:,} characters, and "
            ".npz pads all to the longest. Write a .h5 file."
        )
    return width


def _write_padded(file: IO[bytes], strings: pa.Array, width: int) -> None:
    """Strings as `np.load` reads them without pickle: each as wide as the longest."""
    header = {"descr": f"<U{width}", "fortran_order": False, "shape": (len(strings),)}
    np.lib.format.write_array_header_1_0(file, header)
    step = 1 + _CHARACTERS_A_CHUNK // width

    def pad(start: int) -> memoryview:
        some = strings[start : start + step]
        characters = np.frombuffer(str(text_bytes(some), "utf-8").encode("utf-32-le"), "<u4")
        lengths, padded = pc.utf8_length(some).to_numpy(), np.zeros(len(some) * width, "<u4")
        shifts = np.arange(0, len(padded), width) - offsets_of(lengths)[:-1]
        padded[np.repeat(shifts, lengths) + np.arange(len(characters))] = characters
        return padded.data.cast("B")

    for chunk in ordered_map(pad, range(0, len(strings), step)):
        file.write(chunk)


def _write_hdf5(path: PathLike, features: Features, names: dict[str, pa.Array]) -> Array:
    offsets = Growing(np.int64, 0)
    with replacing(path) as scratch, scratch.open("rb+") as raw, h5py.File(raw, "w") as file:
        file.attrs["kind"] = np.bytes_("semtype features")
        growing = {"shape": (0,), "maxshape": (None,), "chunks": (1 << 16,)}
        columns = file.create_dataset("indices", dtype=np.int32, **growing)
        values = file.create_dataset("data", dtype=np.float32, **growing)
        for piece in features.pieces:
            filled = len(columns)
            offsets.append(filled + piece.offsets[1:].astype(np.int64))
            for dataset, more in ((columns, piece.columns), (values, piece.values)):
                dataset.resize((filled + len(more),))
                dataset[filled:] = more
        file["indptr"], file["shape"] = offsets.finish(), [len(n) for n in names.values()]
        for name, strings in names.items():
            text = pc.replace_substring(strings, "\0", "\ufffd")  # HDF5 ends a string at NUL
            file.create_dataset(name, data=text.to_numpy(False), dtype=h5py.string_dtype())
    return offsets.finish()


def _write_svm(path: PathLike, rows: Rows, classes: Array | None) -> None:
    pairs = joined(" ", pa.array(rows.columns + 1), ":", pa.array(rows.values))
    entries = pc.binary_join(list_array(rows.offsets, pairs), pa.scalar("", TEXT))
    labels = np.zeros(len(entries), np.int64) if classes is None else classes
    with output_file(path) as file:
        file.write(text_bytes(joined(pa.array(labels), entries, "\n")))
