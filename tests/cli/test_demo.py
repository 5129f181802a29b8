import csv
import re
import shlex
import shutil
import tempfile

import pytest

from semtype.core import errors
from semtype.synthetic.words import made_up_words
from semtype.workflows.demo import FILES


@pytest.fixture(scope="module")
def kept(cli, tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo") / "new" / "my demo"
    return folder, cli("demo", "-o", folder).stdout


@pytest.fixture
def copy(kept, tmp_path):
    return shutil.copytree(kept[0], tmp_path / "copy")


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def rows(path):
    with path.open() as file:
        return list(csv.DictReader(file))


def pairs(path):
    return [(row["event_id"], row["photo_id"]) for row in rows(path)]


def figures(text, row):
    return [float(n) for n in re.search(rf"^{row}  +([\d. ]+\d) ", text + " ", re.M)[1].split()]


def test_it_learns_and_finds_more_than_chance_would(kept):
    folder, text = kept
    assert text.startswith("All of this data is synthetic.")
    assert figures(text, "all")[0] > float(re.search(r"always Music +([\d.]+)", text)[1]) + 20
    for search in ("discover", "detect"):
        assert float(re.search(rf"^{search} .* ([\d.]+)$", text, re.M)[1]) > 0.6
    assert all((folder / name).is_file() for name in FILES)


def test_the_printed_commands_run_and_repeat_its_results(cli, kept, tmp_path, monkeypatch):
    folder, text = kept
    monkeypatch.chdir(tmp_path)
    commands = [shlex.split(line) for line in re.findall(r"^  semtype (.*)", text, re.M)]
    printed = {command[0]: cli(*command).stdout for command in commands}
    assert list(printed) == ["discover", "detect", "score", "index", "evaluate", "train", "predict"]
    assert figures(printed["evaluate"], "all") == figures(text, "all")
    assert (tmp_path / "events.csv").read_text() == (folder / "events.csv").read_text()
    assert pairs(tmp_path / "detected.csv") == pairs(folder / "detected.csv")
    largest = max(rows(tmp_path / "events.csv"), key=lambda event: int(event["photos"]))
    assert re.search(rf"^{largest['label']} +{largest['type']} ", text, re.M)


def test_the_sample_is_in_plain_words(kept):
    made_up = set(made_up_words(range(20_000)).to_pylist())
    for name in ("collection.tsv", "corpus.tsv", "photos.tsv"):
        words = set(re.findall(r"\w+", (kept[0] / name).read_text().lower()))
        assert "concert" in words
        assert not words & made_up, name


def test_without_a_folder_it_leaves_nothing_and_says_the_same(cli, kept, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    assert cli("demo").stdout == kept[1].replace(f"'{kept[0]}'/", "")
    assert not list(tmp_path.iterdir())


def test_a_rerun_keeps_other_files_and_needs_no_report_extra(cli, copy, monkeypatch):
    (copy / "notes.txt").write_text("mine")
    (copy / "report.html").unlink()
    monkeypatch.setattr(errors, "find_spec", lambda module: None)
    assert "'report' extra" in cli("demo", "-o", copy).stderr
    assert (copy / "notes.txt").read_text() == "mine"
    assert not (copy / "report.html").exists()


def test_an_edited_file_is_never_replaced(cli, copy):
    (copy / "query.toml").write_text("# mine")
    before = contents(copy)
    assert "since: query.toml." in cli("demo", "-o", copy, status=1).stderr
    assert contents(copy) == before


def test_a_users_file_of_the_same_name_is_never_replaced(cli, tmp_path):
    (tmp_path / "photos.tsv").write_text("mine")
    assert "photos.tsv" in cli("demo", "-o", tmp_path, status=1).stderr
    assert "is a file" in cli("demo", "-o", tmp_path / "photos.tsv", status=1).stderr
    assert contents(tmp_path) == {"photos.tsv": b"mine"}
