import pytest

from benchmarks.workload import Workload


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--photos", type=int, default=1_000_000, help="the synthetic corpus's size")


@pytest.fixture(scope="session")
def workload(request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory) -> Workload:
    return Workload(tmp_path_factory.mktemp("workload"), request.config.getoption("photos"))
