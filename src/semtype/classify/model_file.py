"""The model file: named groups of arrays and strings. Never a pickle."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from semtype.classify.migration import from_format_1
from semtype.core.arrays import TEXT, Array, text_array, text_buffers
from semtype.core.errors import InputError
from semtype.core.hdf5 import damaged, map_arrays, write_arrays
from semtype.core.outputs import PathLike
from semtype.core.threads import map_ranges
from semtype.features.view import State

_KIND = "model"
FORMAT_VERSION = 2
_COMPRESSED_BYTES = 1 << 15  # arrays of numbers from this size on
_FRAME_BYTES = 1 << 21


def write_model_file(path: PathLike, facts: dict[str, Any], groups: Mapping[str, State]) -> None:
    """Store JSON facts, and groups of numeric arrays, NumPy strings and Arrow strings."""
    arrays: dict[str, Array] = {}
    contents: dict[str, dict[str, Any]] = {group: {} for group in groups}
    for group, state in groups.items():
        for number, (name, value) in enumerate(state.items()):
            # A user's names may hold anything, so HDF5 gets a number for an odd one.
            key = f"{group}/{name if name.isidentifier() else number}"
            form, parts = _plain(name, value)
            contents[group][name] = {"key": key, **form}
            arrays |= {key + ending: part for ending, part in parts.items()}
    write_arrays(path, _KIND, FORMAT_VERSION, arrays, {"facts": facts, "contents": contents})


def read_model_file(path: PathLike) -> tuple[dict[str, Any], dict[str, dict[str, Any]]]:
    """What `write_model_file` stored, in the current format. Kernels trust it, so it is checked."""
    stored = map_arrays(path, _KIND, FORMAT_VERSION)
    stored.verify()
    arrays, metadata = {name: np.array(a) for name, a in stored.arrays.items()}, stored.metadata
    if stored.version == 1 and metadata.get("layout") != _layout(arrays):  # it has no checksum
        raise damaged(path, "an array has changed its shape or type")
    groups = {
        group: {name: _restored(arrays, **form) for name, form in state.items()}
        for group, state in metadata["contents"].items()
    }
    facts = metadata["facts"]
    return from_format_1(facts, groups) if stored.version == 1 else (facts, groups)


def _plain(name: str, value: Any) -> tuple[dict[str, Any], dict[str, Array]]:
    if isinstance(value, pa.Array) and value.type in (TEXT, pa.string()):
        form: dict[str, Any] = {"form": "arrow"}
    elif (value := np.asarray(value)).dtype.kind in "biuf":
        if value.nbytes < _COMPRESSED_BYTES:
            return {"form": "numbers"}, {"": value}
        form = {"form": "zstd", "shape": value.shape, "dtype": value.dtype.str}
        return form, {"": _compressed(value)}
    elif all(isinstance(item, str) for item in value.flat):
        form, value = {"form": "text", "shape": value.shape}, pa.array(value.ravel().tolist(), TEXT)
    else:
        raise InputError(f"A view's state must be numbers or strings, and {name!r} is neither.")
    offsets, data = text_buffers(value)
    return form, {".offsets": offsets - offsets[0], ".bytes": data[offsets[0] : offsets[-1]]}


def _compressed(numbers: Array) -> Array:
    """Zstandard frames, made on all threads. End to end, they decompress as one."""
    data = np.ascontiguousarray(numbers).reshape(-1).view(np.uint8)

    def frame(start: int, stop: int) -> Array:
        return np.frombuffer(pa.compress(data[start:stop], "zstd"), np.uint8)

    return np.concatenate(map_ranges(frame, len(data), _FRAME_BYTES, "Compressing the model"))


def _restored(
    arrays: dict[str, Array], key: str, form: str, shape: Any = None, dtype: Any = None
) -> Any:
    if form == "numbers":
        return arrays[key]
    if form == "zstd":
        size = math.prod(shape) * np.dtype(dtype).itemsize
        return np.frombuffer(pa.decompress(arrays[key], size, "zstd"), dtype).reshape(shape)
    strings = text_array(arrays[f"{key}.offsets"], arrays[f"{key}.bytes"])
    return strings if form == "arrow" else np.array(strings.to_pylist(), str).reshape(shape)


def _layout(arrays: Mapping[str, Array]) -> dict[str, list[Any]]:
    return {name: [array.dtype.str, *array.shape] for name, array in arrays.items()}
