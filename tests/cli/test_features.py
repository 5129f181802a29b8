import csv
import io

import h5py
import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import load_svmlight_file

import semtype
from semtype.features import export, extraction
from semtype.features.nearest_documents import NearestDocuments

FILES = {
    "corpus.csv": "photo_id,lat,lon,tags\n1,10,10,a|b\n2,20,20,b|c\n3,30,30,d\n",
    "train.csv": "event_id,types,title,lat,lon\n"
    "t1,Music,jazz jazz night,10,10\nt2,Music|Art,art night,10,10\nt3,Sport,run,,\n",
    "test.csv": "event_id,types,title,lat,lon\n"
    "=x,art,Jazz night unseen,20,20\ny,,unseen,30,30\nz,Sport,run,,\n",
}
HALF = 0.5**0.5


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)
    semtype.Corpus.build("corpus.csv", "corpus.h5")
    return tmp_path


def long_table(text):
    rows = csv.DictReader(io.StringIO(text))
    return {(row["event_id"], row["feature"]): float(row["value"]) for row in rows}


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (
            "test.csv --view bag-of-words --known train.csv",
            {("'=x", "jazz"): HALF, ("'=x", "night"): HALF, ("z", "run"): 1},
        ),
        (
            "train.csv --view nearest-events",
            {("t1", "Art"): HALF, ("t1", "Music"): HALF, ("t2", "Music"): 1},
        ),
        (
            "test.csv --view nearest-documents --corpus corpus.h5 --k 1",
            {("'=x", "b"): HALF, ("'=x", "c"): HALF, ("y", "d"): 1},
        ),
        (
            "test.csv --view nearest-documents --corpus corpus.h5 --sigma-km 1 --known train.csv",
            {("'=x", "b"): 1},
        ),
    ],
)
def test_known_values(cli, folder, arguments, expected):
    assert long_table(cli("features", *arguments.split()).stdout) == pytest.approx(expected)


def test_every_format_holds_the_same_rows(cli, folder):
    command = ["features", "test.csv", "--view", "nearest-documents", "--corpus", "corpus.h5"]
    for ending in ("npz", "h5", "svm"):
        summary = cli(*command, "--k", 1, "-o", f"out.{ending}").stderr
    expected = pytest.approx(np.array([[HALF, HALF, 0], [0, 0, 1], [0, 0, 0]]))
    assert sparse.load_npz("out.npz").toarray() == expected
    with np.load("out.npz") as saved, h5py.File("out.h5") as file:
        parts = tuple(file[name][:] for name in ("data", "indices", "indptr"))
        assert sparse.csr_array(parts, shape=tuple(file["shape"])).toarray() == expected
        for name, names in {"row_names": ["=x", "y", "z"], "column_names": list("bcd")}.items():
            assert saved[name].tolist() == file[name].asstr()[:].tolist() == names
    rows, classes = load_svmlight_file("out.svm")
    assert rows.toarray() == expected
    assert classes.tolist() == [2, 0, 1]
    assert "classes: 0 none, 1 Sport, 2 art" in summary


@pytest.mark.parametrize("kept_entries", [0, 1 << 20])
@pytest.mark.parametrize("known", [None, "train.csv"])
def test_the_stream_equals_the_view(folder, monkeypatch, kept_entries, known):
    monkeypatch.setattr(extraction, "_KEPT_ENTRIES", kept_entries)
    semtype.extract_features(
        "test.csv", "out.npz", view="nearest-documents", corpus="corpus.h5", known=known, k=2
    )
    view = NearestDocuments(semtype.Corpus.open("corpus.h5"), k=2)
    expected = view.fit(semtype.read_events(known or "test.csv")).transform(
        semtype.read_events("test.csv")
    )
    assert sparse.load_npz("out.npz").toarray() == pytest.approx(expected.toarray())


def test_only_hdf5_takes_more_than_fits_in_memory(cli, folder, monkeypatch):
    monkeypatch.setattr(export, "available_bytes", lambda: 10)
    command = ["features", "test.csv", "--view", "nearest-documents", "--corpus", "corpus.h5", "-o"]
    assert "about 8 values" in cli(*command, "out.npz", status=1).stderr
    cli(*command, "out.h5")
    assert [path.name for path in folder.glob("*out*")] == ["out.h5"]


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("test.csv --view nearest-documents", 2, "needs --corpus"),
        ("test.csv --view nearest-events --k 2 --sigma-km 1", 2, "either --k or --sigma-km"),
        ("test.csv --view nearest-events --sigma-km -1", 1, "positive"),
        ("test.csv --view bag-of-words -o out.txt", 1, ".npz"),
        ("test.csv --view nearest-documents --corpus corpus.h5 -o corpus.h5", 1, "also an input"),
        ("corpus.csv --view nearest-events", 1, "with types"),
    ],
)
def test_mistakes_are_named(cli, folder, arguments, status, message):
    assert message in cli("features", *arguments.split(), status=status).stderr


def test_locate_writes_a_row_a_location(cli, tmp_path):
    events = tmp_path / "events.csv"
    events.write_text("event_id,photo_id,lat,lon\na,1,5,6\na,2,5,6\na,3,5,6\na,4,50,6\nb,5,,\n")
    result = cli("locate", events)
    assert result.stdout.split() == [
        "event_id,lat,lon,weight,photos",
        "a,5,6,0.75,3",
        "a,50,6,0.25,1",
    ]
    assert "Located 1 of 2 events" in result.stderr
    assert cli("locate", events, "--method", "median").stdout.split()[1:] == ["a,5,6,1,4"]


def test_locate_refuses_events_with_no_coordinates_to_read(cli, tmp_path):
    (tmp_path / "events.csv").write_text("event_id,photo_ids\na,1|2\n")
    assert "--photos" in cli("locate", tmp_path / "events.csv", status=1).stderr.splitlines()[-1]
