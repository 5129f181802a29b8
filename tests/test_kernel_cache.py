"""Kernels are stored, and compiled again whenever the stored code cannot be trusted."""

import os
import subprocess
import sys

import pytest

KERNEL = """
import os
import numpy as np
from constants import STEP
from semtype.core.intrinsics import element
from semtype.core.jit import kernel

@kernel
def first_plus_step(values):
    return element(values, 0) + STEP

print(first_plus_step(np.array([40])), len(first_plus_step.stats.cache_hits))

@kernel
def doubled(values):
    return 2 * first_plus_step(values)

if "CALLER" in os.environ:  # a new kernel links one that was stored
    print(doubled(np.array([40])))
"""


@pytest.fixture
def run(tmp_path):
    (tmp_path / "script.py").write_text(KERNEL)
    (tmp_path / "constants.py").write_text("STEP = 2")

    def answer_and_hits(**environment):
        done = subprocess.run(
            [sys.executable, "-B", tmp_path / "script.py"],
            capture_output=True,
            text=True,
            env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")} | environment,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    return answer_and_hits


def test_a_damaged_or_outdated_file_is_compiled_again(run, tmp_path):
    assert run() == "42 0"
    (file,) = (tmp_path / "cache").rglob("*.nbc")
    whole = file.read_bytes()
    for damaged in (b"", whole[:1000] + bytes([whole[1000] ^ 1]) + whole[1001:]):
        file.write_bytes(damaged)
        assert run() == "42 0"
    assert run() == "42 1"
    (tmp_path / "constants.py").write_text("STEP = 3")
    assert run() == "43 0"
    assert run(CALLER="1") == "43 1\n86"


def test_intrinsics_need_no_typed_pointers(run):
    assert run(LLVMLITE_ENABLE_IR_LAYER_TYPED_POINTERS="0") == "42 0"
