import csv
import json

import pytest

import semtype
from semtype.formats.query import write_query
from semtype.synthetic.collection import make_collection
from semtype.synthetic.events import make_events
from semtype.synthetic.world import make_world


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, world = tmp_path_factory.mktemp("finding"), make_world(cities=5, spots=300, words=3000)
    made = make_collection(world, 6000)
    semtype.write_table(made.photos.table, folder / "photos.csv")
    semtype.write_table(made.truth, folder / "truth.csv")
    semtype.write_table(made.all_events, folder / "all.csv")
    write_query(made.query, folder / "query.toml")
    known = make_events(world, 1500, most_photos=5)
    semtype.EventTypeClassifier().fit(known).save(folder / "model.h5")
    return folder


@pytest.fixture(autouse=True)
def inside(folder, monkeypatch):
    monkeypatch.chdir(folder)
    monkeypatch.setenv("SEMTYPE_TILE_URL", "")


def rows(path):
    return list(csv.DictReader(path.read_text().splitlines()))


@pytest.mark.parametrize("command", [["detect", "--query", "query.toml"], ["discover"]])
def test_found_events_are_typed_as_predict_types_them(cli, tmp_path, command):
    found, summary, report = (tmp_path / name for name in ("f.csv", "s.csv", "r.html"))
    cli(*command, "photos.csv", "-o", found, "--summary", summary, "--model", "model.h5",
        "--report", report)  # fmt: skip
    events, photos = rows(summary), rows(found)
    assert {"label", "start", "end", "place", "photographers"} < events[0].keys()
    assert sum(int(event["photos"]) for event in events) == len(photos)
    assert all(photo["reason"] and 0 < float(photo["score"]) <= 1 for photo in photos)
    assert events[0]["label"] in report.read_text()

    cli("predict", "model.h5", found, "--photos", "photos.csv", "-o", tmp_path / "p.csv")
    assert [row["type"] for row in rows(tmp_path / "p.csv")] == [row["type"] for row in events]
    true_type = {row["photo_id"]: row["type"] for row in rows(tmp_path.cwd() / "all.csv")}
    assert sum(true_type.get(row["photo_id"]) == row["type"] for row in photos) > len(photos) / 2


def test_a_run_scores_alike_in_each_form(cli, tmp_path):
    results = []
    for name, flags in {"a.csv": [], "b.txt": [], "c.run": ["--sed-format", "sed2013"]}.items():
        cli("detect", "photos.csv", "--query", "query.toml", "-o", tmp_path / name, *flags)
        results.append(json.loads(cli("score", tmp_path / name, "truth.csv", "--json").stdout))
    assert results[0]["clustering"]["f"] > 0.7
    assert all(each["clustering"] == pytest.approx(results[0]["clustering"]) for each in results)
    assert "Sports" in cli("score", tmp_path / "a.csv", "truth.csv").stdout


@pytest.mark.parametrize(
    "switch", ["--no-schedule", "--no-generic-terms", "--no-other-topic", "--no-outlier-features"]
)
def test_each_ablation_changes_the_papers_result(cli, switch):
    command = ["detect", "photos.csv", "--query", "query.toml", "--preset", "paper"]
    assert cli(*command, switch).stdout != cli(*command).stdout


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--summary", "photos.csv"], "also an input"),
        (["--summary", "summary.doc"], "end its name"),
        (["--model", "query.toml"], "not a semtype model"),
        (["--corpus", "model.h5"], "Give --model too"),
    ],
)
def test_mistakes_are_refused_before_any_work(cli, flags, message):
    assert message in cli("discover", "missing.csv", "photos.csv", *flags, status=1).stderr
