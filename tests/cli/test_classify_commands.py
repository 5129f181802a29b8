import csv
import io
import json

import pyarrow as pa
import pytest

import semtype
from tests.event_samples import listings


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    semtype.write_table(pa.table(listings(90)), "train.csv")
    semtype.write_table(pa.table(listings(30, seed=1) | {"title": ["w1 band"] * 30}), "test.csv")


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_predict_gives_the_answers_that_evaluate_scored(cli, preset):
    summary = cli("train", "train.csv", "--preset", preset, "-o", "model.h5").stderr
    assert "nearest-documents left out: no corpus was given" in summary
    output = cli("predict", "model.h5", "test.csv", "--keep", "types,venue", "--explain").stdout
    rows = list(csv.DictReader(io.StringIO(output)))
    scores = cli("evaluate", "train.csv", "test.csv", "--preset", preset, "--json").stdout
    right = sum(row["type"] == row["given_types"] for row in rows)
    assert 0 < json.loads(scores)["accuracy"] == right / 30 < 1
    assert rows[0]["why_bag-of-words"].startswith("band")


def test_evaluate_prints_the_papers_tables(cli):
    output = cli("evaluate", "train.csv", "--folds", 2, "--group-by", "venue").stdout
    for part in (
        "2-fold",
        "each venue unseen",
        "always ",
        "sign test p",
        "words+events",
        "calibra",
    ):
        assert part in output


def test_tuned_settings_reach_the_model_and_flags_override_them(cli):
    output = cli("tune", "train.csv", "--folds", 2, "--seed", 4, "-o", "settings.toml").stdout
    assert "nearest-events (6), k" in output
    cli("train", "train.csv", "--settings", "settings.toml", "--events-k", 7, "-o", "model.h5")
    expected = semtype.Settings.of("settings.toml", events_k=7)
    assert semtype.load_model("model.h5").settings == expected
    assert expected.seed == 4


def test_a_reviewed_file_corrects_earlier_labels(cli, tmp_path):
    cli("train", "train.csv", "-o", "model.h5")
    rows = list(csv.DictReader(io.StringIO(cli("predict", "model.h5", "test.csv").stdout)))
    semtype.write_table(
        pa.Table.from_pylist([row | {"type": "circus"} for row in rows]), "seen.csv"
    )
    retrain = "train", "train.csv", "test.csv", "seen.csv", "-o", "model.h5"
    assert "--column types=type" in cli(*retrain, status=1).stderr
    assert "--replace-types" in cli(*retrain, "--column", "types=type", status=1).stderr
    assert "circus (30)" in cli(*retrain, "--column", "types=type", "--replace-types").stderr
    table = semtype.load_model("model.h5").predict("test.csv").table
    assert set(table["type"].to_pylist()) == {"circus"}


def test_named_types_are_learnt_without_labels(cli, tmp_path):
    (tmp_path / "bare.csv").write_text("title\nJazz concert\nFootball match\nRock band\nMarathon\n")
    assert "--types" in cli("train", "bare.csv", "-o", "model.h5", status=1).stderr
    cli("train", "bare.csv", "--types", "Music,Sports", "-o", "model.h5")
    classifier = semtype.EventTypeClassifier(types=["Music", "Sports"]).fit("bare.csv")
    table = semtype.load_model("model.h5").predict("bare.csv").table
    assert table["type"].to_pylist() == ["Music", "Sports"] * 2
    assert classifier.model_.predict("bare.csv").table == table


def test_the_filters_flags_reach_the_model(cli):
    flags = "--before", "2012", "--after", "2010-06-01", "--past-only", "--exclude-own-users"
    cli("train", "train.csv", *flags, "-o", "model.h5")
    assert semtype.load_model("model.h5").settings.changes() == {
        "before": "2012-01-01T00:00:00",
        "after": "2010-06-01T00:00:00",
        "past_only": True,
        "exclude_own_users": True,
    }


def test_a_type_map_merges_and_drops(cli, tmp_path):
    (tmp_path / "map.csv").write_text("From;To\nMusic;fun|loud\nsport;fun\ntalk;\n")
    cli("train", "train.csv", "--type-map", "map.csv", "-o", "model.h5")
    assert semtype.load_model("model.h5").types == ["fun", "loud"]
    refusal = cli("train", "train.csv", "--type-map", "map.csv", "-o", "map.csv", status=1)
    assert "also an input" in refusal.stderr
    (tmp_path / "map.csv").write_text("music,fun\nsport,fun\n")
    assert (
        "`from` and `to`" in cli("evaluate", "train.csv", "--type-map", "map.csv", status=1).stderr
    )


def test_reports_are_written_and_leave_the_table_as_it_is(cli, tmp_path):
    cli("train", "train.csv", "-o", "model.h5")
    plain = cli("predict", "model.h5", "test.csv").stdout
    assert cli("predict", "model.h5", "test.csv", "--report", "predict.html").stdout == plain
    cli("evaluate", "train.csv", "test.csv", "--report", "evaluate.html")
    cli("tune", "train.csv", "--folds", 2, "--report", "tune.html")
    for name, part in (("predict", "e1-29"), ("evaluate", "sport"), ("tune", "meanshift-top")):
        assert part in (tmp_path / f"{name}.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("train train.csv -o train.csv", 1, "also an input"),
        ("train train.csv -o m.h5 --events-k 3 --events-sigma-km 1", 2, "not both"),
        ("train train.csv -o m.h5 --settings absent.toml", 1, "absent.toml"),
        ("train train.csv -o m.h5 --without words", 2, "--without takes bag-of-words"),
        ("tune train.csv --method mean", 2, "--method"),
        ("train train.csv -o m.h5 --before soon", 1, "before must be"),
        ("predict train.csv test.csv", 1, "not a semtype model"),
        ("evaluate train.csv --folds 200", 1, "200 folds need 200 distinct events"),
    ],
)
def test_mistakes_get_a_plain_message(cli, arguments, status, message):
    assert message in cli(*arguments.split(), status=status).stderr


def test_found_events_are_not_typed_without_their_photos(cli, tmp_path):
    (tmp_path / "found.csv").write_text(
        "event_id,photo_id,score,reason,venue,date\ne1,7,0.9,geotag,hall 1,2009-05-02\n"
    )
    cli("train", "train.csv", "-o", "model.h5")
    assert "--photos" in cli("predict", "model.h5", "found.csv", status=1).stderr
