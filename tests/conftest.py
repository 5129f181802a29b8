import os
import socket
from pathlib import Path

import pytest
from hypothesis import settings
from typer.testing import CliRunner

from semtype.cli.app import build_app

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def no_live_services():
    """Should a mock's address not take effect, the real service's HTTPS ends at a closed port."""
    with socket.socket() as closed, pytest.MonkeyPatch.context() as patch:
        closed.bind(("127.0.0.1", 0))
        patch.setenv("https_proxy", f"http://127.0.0.1:{closed.getsockname()[1]}")
        patch.setenv("no_proxy", "127.0.0.1,localhost")
        yield


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets, which the repository does not hold."""
    default = Path(__file__).parents[2] / "shared" / "data"
    folder = Path(os.environ.get("SEMTYPE_DATA", default))
    if not folder.is_dir():
        pytest.skip(f"no data sets at {folder}; set SEMTYPE_DATA")
    return folder


@pytest.fixture(scope="session")
def cli():
    """Run a command in this process, check its exit status, and return its stdout and stderr."""

    app = build_app()

    def run(*arguments, status=0, input=None):
        result = CliRunner().invoke(app, list(map(str, arguments)), input, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return run
