import json

import numpy as np
import pyarrow as pa
import pytest

import semtype
from tests.event_samples import listings


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    semtype.write_table(pa.table(listings(90)), "train.csv")
    semtype.write_table(pa.table(listings(30, seed=1) | {"title": ["w1 band"] * 30}), "test.csv")


@pytest.fixture
def coin_flips(cli):
    """Events of one photo each, whose type stands only in that photo's tags, and their corpus."""
    random = np.random.default_rng(0)
    flips, ids = random.choice(["heads", "tails"], 600).tolist(), [f"p{n}" for n in range(600)]
    photos = {"photo_id": ids, "user": ids, "tags": flips}
    photos |= {"lat": random.uniform(50, 50.02, 600), "lon": random.uniform(4, 4.02, 600)}
    semtype.write_table(pa.table(photos), "photos.csv")
    semtype.write_table(pa.table({"event_id": ids, "types": flips, "photo_ids": ids}), "flips.csv")
    cli("index", "photos.csv", "-o", "corpus.h5")
    return "flips.csv", "--photos", "photos.csv", "--corpus", "corpus.h5", "--folds", 3, "--json"


@pytest.mark.parametrize("preset", ["default", "paper"])
@pytest.mark.parametrize("command", ["evaluate", "tune"])
def test_an_events_own_photo_does_not_tell_it_a_coin_flip(cli, coin_flips, command, preset):
    result = cli(command, *coin_flips, "--preset", preset, "--documents-k", 1)
    found, view = json.loads(result.stdout), "nearest-documents"
    if command == "evaluate":
        accuracies = [score["accuracy"] for score in found["scores"] if score["name"] == view]
    else:
        accuracies = [max(c["accuracies"]) for c in found["curves"] if c["view"] == view]
        accuracies += [score["accuracy"] for score in found["learners"] if score["view"] == view]
    assert 0.42 < max(accuracies) < 0.58  # four standard errors around a half
    assert "covers 600 of 600" in result.stderr
    assert "own photos left out of their neighbours: 600" in result.stderr


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_a_saved_model_scores_as_the_one_that_evaluate_trains(cli, tmp_path, preset):
    cli("train", "train.csv", "--preset", preset, "-o", "model.h5")
    saved = json.loads(cli("evaluate", "model.h5", "test.csv", "--json").stdout)
    fresh = json.loads(
        cli("evaluate", "train.csv", "test.csv", "--preset", preset, "--json").stdout
    )
    assert 0 < saved["accuracy"] < 1
    for name in ("accuracy", "mean_average_precision", "type_sets", "confusion", "majority_type"):
        assert saved[name] == fresh[name]
    output = cli("evaluate", "model.h5", "test.csv", "--report", "report.html").stdout
    assert f"The {preset} preset, a model of 90 events, tested on 30" in output
    assert "exact match" in output and "exact match" in (tmp_path / "report.html").read_text(
        "utf-8"
    )
    assert "needs a test file" in cli("evaluate", "model.h5", status=1).stderr
    refusal = cli("evaluate", "model.h5", "test.csv", "--events-k", 3, status=1).stderr
    assert "no effect: events_k" in refusal


def test_the_terminal_explains_sign_tests_and_prints_every_pair_on_request(cli):
    plain = cli("evaluate", "train.csv", "test.csv", "--preset", "paper").stdout
    assert '"+20 -124" means' in plain and "any two rows" not in plain
    output = cli("evaluate", "train.csv", "test.csv", "--preset", "paper", "--sign-tests").stdout
    pairs = output.partition("any two rows")[2].split("\n\n")[1].splitlines()[2:]
    assert len(pairs) == 6  # of the majority type, two views and their blend


def test_a_grid_of_ones_own_replaces_the_lists_that_it_names(cli):
    grid = "events-k=9,2..4", "events_sigma_km=", "method=median", "learner=bayes, svm"
    flags = [part for entry in grid for part in ("--grid", entry)]
    tuning = json.loads(cli("tune", "train.csv", "--folds", 2, "--json", *flags).stdout)
    assert [(c["method"], c["values"]) for c in tuning["curves"]] == [("median", [2, 3, 4, 9])]
    assert [score["learner"] for score in tuning["learners"]] == ["svm", "bayes"] * 2
    assert tuning["settings"]["events_k"] in (2, 3, 4, 9)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("tune absent.csv --grid k=1", "The grid has no 'k'. It has: events_k"),
        ("tune train.csv --grid events_k", "NAME=VALUE"),
        ("tune train.csv --grid events_k=0", "events_k must be a whole number"),
        ("tune train.csv --grid events_k=1..99999999999", "at most 200 values"),
        ("tune train.csv --grid events_sigma_km=nan", "events_sigma_km must be a number above 0"),
        ("tune train.csv --grid method=mean", "grid, method must be one of median"),
        ("tune train.csv --grid learner=", "at least one learner"),
        ("evaluate train.csv --random-folds --group-by venue", "--random-folds or --group-by"),
    ],
)
def test_mistakes_get_a_plain_message(cli, arguments, message):
    assert message in cli(*arguments.split(), status=1).stderr


def test_locate_counts_the_events_of_several_files_by_their_locations(cli, tmp_path):
    (tmp_path / "a.csv").write_text("event_id,photo_id,lat,lon\na,1,5,6\na,2,50,6\nb,3,,\n")
    (tmp_path / "b.csv").write_text("event_id,photo_id,lat,lon\nc,4,7,8\nd,5,9,8\nd,6,9,8\n")
    result = cli("locate", "a.csv", "b.csv")
    assert [line[0] for line in result.stdout.split()[1:]] == list("aacd")
    table = [line.split() for line in result.stderr.splitlines()[-3:]]
    assert table == [["0", "1"], ["1", "2"], ["2", "1"]]
