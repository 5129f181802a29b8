from pathlib import Path

import pytest

from benchmarks.kernels import CASES
from benchmarks.workload import Workload
from semtype.core.errors import InputError
from semtype.corpus.corpus import Corpus


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--photos", type=int, default=1_000_000, help="the synthetic corpus's size")
    parser.addoption("--corpus", type=Path, help="a corpus of your own, in place of that")


def _photos(config: pytest.Config) -> int:
    try:
        own = config.getoption("corpus")
        return int(config.getoption("photos")) if own is None else len(Corpus.open(own))
    except InputError as error:
        pytest.exit(str(error), pytest.ExitCode.USAGE_ERROR)


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    """Name each case after its corpus, since `--benchmark-compare` pairs runs by name."""
    if "case" in metafunc.fixturenames:
        own = metafunc.config.getoption("corpus")
        corpus = f"{'synthetic' if own is None else own.name}-{_photos(metafunc.config)}"
        metafunc.parametrize("case", CASES.values(), ids=[f"{name}-{corpus}" for name in CASES])


@pytest.fixture(scope="session")
def workload(pytestconfig: pytest.Config, tmp_path_factory: pytest.TempPathFactory) -> Workload:
    folder = tmp_path_factory.mktemp("workload")
    return Workload(folder, _photos(pytestconfig), pytestconfig.getoption("corpus"))
