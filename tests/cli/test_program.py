"""The program as a process: what it imports, compiles, and leaves behind."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import semtype

SEMTYPE = [sys.executable, "-m", "semtype"]


def run(*arguments, **environment):
    return subprocess.run(
        list(map(str, arguments)), capture_output=True, text=True, env=os.environ | environment
    )


def imported(*arguments):
    result = run(sys.executable, "-X", "importtime", "-m", "semtype", *arguments)
    assert result.returncode == 0, result.stderr
    return {line.split("|")[-1].strip() for line in result.stderr.splitlines()}


@pytest.fixture
def photos(tmp_path):
    (tmp_path / "photos.csv").write_text("event_id,photo_id,lat,lon,tags\ne,1,5,6,a\n")
    return tmp_path / "photos.csv"


def test_help_imports_no_heavy_library():
    assert not imported("--help") & {"numba", "sklearn", "numpy", "pyarrow"}


def test_a_later_run_loads_no_compiler(photos, tmp_path):
    command = "index", photos, "-o", tmp_path / "corpus.h5"
    imported(*command)
    assert not imported(*command) & {"numba.np.arraymath", "scipy.linalg", "sklearn", "pandas.core"}


@pytest.mark.parametrize("name", semtype.__all__)
def test_every_public_name_is_documented(name):
    assert getattr(semtype, name).__doc__


def test_an_install_with_nowhere_to_cache_works(tmp_path):
    package = shutil.copytree(
        Path(semtype.__file__).parent, tmp_path / "semtype", ignore=lambda *_: ["__pycache__"]
    )
    for folder in [package, *package.glob("*/")]:
        (folder / "__pycache__").touch()  # a file in the folder's place stops root too
    script = (
        "import pyarrow, semtype.text.vocabulary as v;"
        "print(v.__file__, v.sorted_ranks(pyarrow.array(['b', 'a']))[0])"
    )
    nowhere = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], os.devnull)
    result = run(sys.executable, "-c", script, PYTHONPATH=str(tmp_path), **nowhere)
    assert result.stdout == f"{package}/text/vocabulary.py [1 0]\n", result.stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_stops_a_stalled_command_and_leaves_nothing(tmp_path, number):
    command = [*SEMTYPE, "index", "-", "-o", tmp_path / "corpus.h5"]
    with subprocess.Popen(
        command,
        stdin=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),  # the tests may run under nohup
    ) as process:
        process.stdin.write(b"lat,lon,tags\n" + b"1,2,a\n" * 100_000)  # returns once it is reading
        process.stdin.flush()
        process.send_signal(number)
        assert process.wait(60) == 128 + number
        assert process.stderr.read().endswith(b"Interrupted.\n")
    assert not list(tmp_path.iterdir())


def test_an_expected_error_is_one_plain_line(tmp_path):
    result = run(*SEMTYPE, "locate", tmp_path / "absent.csv")
    assert result.returncode == 1
    assert result.stderr.startswith("Error: ")
    assert result.stderr.count("\n") == 1


def test_a_reader_that_leaves_costs_no_other_output(tmp_path):
    rows = (f"{n},ann,2012-06-10 21:{n % 60:02},50,4,concert" for n in range(60))
    (tmp_path / "photos.csv").write_text("\n".join(["photo_id,user,taken,lat,lon,tags", *rows]))
    command = [
        *SEMTYPE,
        "discover",
        tmp_path / "photos.csv",
        "--all",
        "--summary",
        tmp_path / "s.csv",
    ]
    gone, pipe = os.pipe()
    os.close(gone)
    assert subprocess.run(command, stdout=pipe, stderr=pipe).returncode == 0
    os.close(pipe)
    assert "2012-06-10" in (tmp_path / "s.csv").read_text()


@pytest.mark.parametrize(
    ("redirection", "message"),
    [(">&-", "Standard output is closed"), (">/dev/full", "standard output: No space left")],
)
def test_standard_output_that_cannot_be_written_is_named(photos, redirection, message):
    result = run("sh", "-c", f'"$@" {redirection}', "sh", *SEMTYPE, "locate", photos)
    assert result.returncode == 1
    assert message in result.stderr.splitlines()[-1]


def test_dev_stdout_is_standard_output_even_with_the_other_streams_closed(photos, tmp_path):
    (tmp_path / "log").write_text("earlier\n")
    script = f'"$@" >>{tmp_path}/log <&- 2>&-'
    result = run("sh", "-c", script, "sh", *SEMTYPE, "locate", photos, "-o", "/dev/stdout")
    assert result.returncode == 0
    assert (tmp_path / "log").read_text().startswith("earlier\nevent_id,lat,lon")


def test_a_files_name_cannot_steer_the_terminal(cli, photos):
    result = cli("info", photos.rename(photos.with_name("a\x1b]0;x\x07\u202eb.csv")))
    assert "a\ufffd]0;x\ufffd\ufffdb.csv" in result.output
