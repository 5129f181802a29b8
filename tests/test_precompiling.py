"""A first run's other processes, and the list of kernels that they go by."""

import inspect
import json
import os
import subprocess
import sys
from pkgutil import resolve_name

import pytest

from semtype.core.precompiling import KERNEL_LIST, _parsed_type, listed_kernels, spelled
from tools.write_kernel_list import kernels_used

STALE = "run python -m tools.write_kernel_list"
NAMING_WHAT_IT_COMPILES = """
import sys
from semtype.cli.app import main
from semtype.core.kernel_cache import _KernelCache as Cache

def save(cache, *arguments, save=Cache.save_overload):
    print("compiled", cache._py_func.__name__, file=sys.stderr)
    save(cache, *arguments)

Cache.save_overload = save
main()
"""


def test_every_listed_kernel_exists_and_its_types_read_back():
    lines = KERNEL_LIST.read_text().splitlines()
    assert lines
    for _, name, types in (line.split("\t") for line in lines):
        function = resolve_name(name).py_func
        signature = tuple(map(_parsed_type, json.loads(types)))
        assert len(signature) == len(inspect.signature(function).parameters), STALE
        assert spelled(function, signature) == f"{name}\t{types}"


def test_the_list_has_what_index_and_features_use(cli, tmp_path):
    cli("demo", "-o", tmp_path)
    for command in ("index", "features"):
        assert set(kernels_used(command, tmp_path)) == set(listed_kernels(command)), STALE


@pytest.mark.parametrize("threads", [1, 2])
def test_a_first_run_shares_its_compiling_and_answers_alike(cli, tmp_path, threads):
    (tmp_path / "photos.csv").write_text("event_id,lat,lon\ne,5,6\ne,5,6.001\n")
    (tmp_path / "json.py").write_text("raise SystemExit('imported from the working folder')")
    arguments = ["locate", tmp_path / "photos.csv", "--threads", str(threads)]
    result = subprocess.run(
        [sys.executable, "-P", "-c", NAMING_WHAT_IT_COMPILES, *arguments],
        cwd=tmp_path,
        env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")},
        capture_output=True,
        text=True,
    )
    assert result.stdout == cli(*arguments).stdout, result.stderr
    assert list(tmp_path.glob("cache/*/shift.climb.*"))
    assert ("compiled climb" in result.stderr) == (threads == 1)
