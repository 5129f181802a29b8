"""pytest benchmarks [--photos N | --corpus FILE] [-k NAME] [--benchmark-compare]"""


def test_kernel(benchmark, workload, case):
    call = case(workload)
    call()  # compiles, and maps the pages that it reads
    benchmark.extra_info["photos"] = workload.photos
    benchmark(call)
