"""pytest benchmarks [--photos N] [-k NAME] [--benchmark-autosave] [--benchmark-compare]"""

import pytest

from benchmarks.kernels import CASES


@pytest.mark.parametrize("name", CASES)
def test_kernel(benchmark, workload, name):
    call = CASES[name](workload)
    call()  # compiles, and maps the pages that it reads
    benchmark.extra_info["photos"] = workload.photos
    benchmark(call)
