import subprocess
import sys
from contextlib import suppress

import h5py
import numpy as np
import pytest

import semtype
from semtype.core import hdf5
from tests.corpus.test_queries import some_photos


@pytest.fixture
def path(build):
    return build(*some_photos(np.random.default_rng(1), 3000)).path


def test_it_is_plain_hdf5(path):
    corpus = semtype.Corpus.open(path)
    with h5py.File(path) as file:
        for name, array in corpus.arrays.items():
            assert file[name].id.get_offset() % 64 == 0
            assert np.array_equal(file[name], array)


def test_files_that_are_no_corpus_are_named(path, tmp_path):
    (tmp_path / "cut.h5").write_bytes(path.read_bytes()[:-1000])
    (tmp_path / "text.h5").write_text("lat,lon")
    with h5py.File(tmp_path / "foreign.h5", "w") as file:
        file["points"] = [1]
    hdf5.write_arrays(tmp_path / "model.h5", "model", 1, {}, {})
    hdf5.write_arrays(tmp_path / "newer.h5", "corpus", 99, {}, {})
    hdf5.write_arrays(tmp_path / "empty.h5", "corpus", 1, {}, {})
    for name, message in {
        "cut": "truncated",
        "text": "not an HDF5 file",
        "foreign": "another program",
        "model": "it is a semtype model",
        "newer": "format 99.*Upgrade",
        "empty": "lacks the arrays",
        "absent": "does not exist",
    }.items():
        with pytest.raises(semtype.InputError, match=message):
            semtype.Corpus.open(tmp_path / f"{name}.h5")


@pytest.mark.parametrize("name", ["nodes", "tags/offsets", "tags/values", "vocabulary/offsets"])
@pytest.mark.parametrize("value", [0, -5, 2**31 - 1])
def test_damage_is_caught_on_opening_or_else_by_the_kernels(path, name, value, monkeypatch):
    with h5py.File(path, "r+") as file:
        file[name][2:-1] = value
    with pytest.raises(semtype.InputError, match=f"damaged .{name} is not as it was written"):
        semtype.Corpus.open(path)

    monkeypatch.setattr(hdf5, "_VERIFIED_BYTES", 0)  # as for a file too large to read on opening
    corpus = semtype.Corpus.open(path)
    for size in ({"k": 3000}, {"sigma_km": 9000}):
        # Zeros point nowhere outside the file, so only the checksums can tell.
        with (
            pytest.raises(semtype.InputError, match="damaged")
            if value
            else suppress(semtype.InputError)
        ):
            corpus.tags(corpus.nearest_documents(51, 13, **size).indices)


def test_a_flipped_byte_order_is_damage(path):
    content = bytearray(path.read_bytes())
    int32 = bytes.fromhex("100800000400000000002000")  # how HDF5 describes the type
    content[content.index(int32) + 1] |= 1
    path.write_bytes(content)
    with pytest.raises(semtype.InputError, match=r"damaged.*byte order"):
        semtype.Corpus.open(path)


WRITE = """
import os, resource, signal, sys
import numpy as np
from semtype import SemtypeError, report_progress
from semtype.core import hdf5

path, trouble = sys.argv[1:]
if trouble.isdigit():
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (int(trouble), int(trouble)))
with report_progress(lambda task: task.done and trouble == "kill" and os.kill(os.getpid(), 9)):
    try:
        hdf5.write_arrays(path, "corpus", 1, {"a": np.ones(9999), "b": np.ones(9999)}, {})
    except SemtypeError as error:
        sys.exit(str(error))
"""


@pytest.mark.parametrize("trouble", ["kill", "100", "100000"])
def test_a_kill_or_a_full_disk_leaves_the_earlier_file(path, trouble):
    before = path.read_bytes()
    run = subprocess.run(
        [sys.executable, "-B", "-c", WRITE, path, trouble], capture_output=True, text=True
    )
    assert path.read_bytes() == before
    if trouble == "kill":
        assert run.returncode == -9
    else:
        assert run.stderr == f"Could not write {path}: File too large. Nothing was replaced.\n"
        assert list(path.parent.iterdir()) == [path]
