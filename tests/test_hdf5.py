"""Stored arrays survive what happens to their file, or the error names the cause."""

import shutil

import h5py
import numpy as np
import pytest

from semtype import InputError
from semtype.core import hdf5
from tools.write_released_files import RELEASED

INT32 = b"\x10\x08\x00\x00\x04\x00\x00\x00"  # HDF5's description; the second byte holds flags


def store(path, count=9000):
    hdf5.write_arrays(path, "corpus", 1, {"a": np.arange(count, dtype=np.int32)}, {"b": 1})
    return path


@pytest.mark.parametrize("mode", ["r", "r+"])
def test_a_file_that_is_open_in_h5py_opens(tmp_path, mode):
    with h5py.File(store(tmp_path / "a.h5"), mode):
        stored = hdf5.map_arrays(tmp_path / "a.h5", "corpus", 2)
    assert (stored.arrays["a"][-1], stored.metadata, stored.version) == (8999, {"b": 1}, 1)


@pytest.mark.parametrize(("flags", "cause"), [(b"\x09", "byte order"), (b"\x00", "types")])
def test_a_flipped_byte_order_or_sign_is_damage(tmp_path, flags, cause):
    path = store(tmp_path / "a.h5")
    path.write_bytes(path.read_bytes().replace(INT32, INT32[:1] + flags + INT32[2:], 1))
    with pytest.raises(InputError, match=f"damaged.*{cause}"):
        hdf5.map_arrays(path, "corpus", 1)


def test_a_flipped_byte_order_is_damage_in_format_1(tmp_path):
    whole = (RELEASED / "corpus-1-model-1" / "corpus.h5").read_bytes()
    (tmp_path / "a.h5").write_bytes(whole.replace(INT32, b"\x10\x09" + INT32[2:], 1))
    with pytest.raises(InputError, match=r"damaged.*byte order"):
        hdf5.map_arrays(tmp_path / "a.h5", "corpus", 1)


def test_a_small_file_may_be_copied_over_while_in_use(tmp_path):
    stored = hdf5.map_arrays(store(tmp_path / "a.h5"), "corpus", 1)
    shutil.copyfile(store(tmp_path / "b.h5", 5), tmp_path / "a.h5")
    stored.verify()
    assert stored.arrays["a"][-1] == 8999


def test_a_large_file_may_be_renamed_over_and_copying_over_it_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(hdf5, "_VERIFIED_BYTES", 0)
    first = hdf5.map_arrays(store(tmp_path / "a.h5"), "corpus", 1)
    second = hdf5.map_arrays(store(tmp_path / "a.h5", 8000), "corpus", 1)
    shutil.copyfile(store(tmp_path / "b.h5", 5), tmp_path / "a.h5")
    first.verify()
    assert first.arrays["a"][-1] == 8999
    with pytest.raises(InputError, match="overwritten while in use"):
        second.check_unchanged()
