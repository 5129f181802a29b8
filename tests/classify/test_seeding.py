"""Training from the names of types."""

import csv
from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import minimize

import semtype
from semtype.classify.seeding import softmax
from semtype.classify.seeding.self_training import Teacher, drift
from semtype.core.errors import InputError
from tests.event_samples import events_of

NAMES = ["Music", "Sports", "Film"]
SEED_WORDS = np.array([["concert", "guitar"], ["marathon", "football"], ["movie", "documentary"]])
OWN_WORDS = np.array(["zorblax", "quuxwell", "frobnitz"])  # which no lexicon has


def listings(count, seed=0, seeded_share=0.5):
    """Columns and true types. Each type has a word and venues of its own, to be learnt."""
    random = np.random.default_rng(seed)
    kinds = random.integers(3, size=count)
    seeds = SEED_WORDS[kinds, random.integers(2, size=count)]
    seeds = np.where(random.random(count) < seeded_share, seeds, "")
    noise = (" ".join(f"word{n}x" for n in row) for row in random.integers(300, size=(count, 3)))
    columns = {
        "event_id": [f"e{number}" for number in range(count)],
        "title": list(map(" ".join, zip(noise, seeds, OWN_WORDS[kinds], strict=True))),
        "lat": 50 + (3 * kinds + random.integers(3, size=count)) / 2,
        "lon": np.full(count, 4.0),
    }
    return columns, np.array(NAMES)[kinds]


def train(columns, types=NAMES, **settings):
    return semtype.EventTypeClassifier(types=types, **settings).fit(events_of(**columns)).model_


def predicted(model, **columns):
    count = len(next(iter(columns.values())))
    events = events_of(**{"event_id": list(map(str, range(count))), **columns})
    return model.predict(events).table.to_pydict()


@pytest.fixture(scope="module")
def named():
    return train(listings(240)[0])


def test_words_are_learnt_from_unlabelled_events(named):
    assert predicted(named, title=OWN_WORDS)["type"] == NAMES


def test_venues_are_learnt_from_unlabelled_events(named):
    assert predicted(named, lat=[50.5, 52.0, 53.5], lon=[4.0] * 3)["type"] == NAMES


def test_confidence_follows_the_evidence_and_types_is_never_empty(named):
    table = predicted(named, title=["concert guitar zorblax", "zorblax", "nothing known"])
    sure, learnt, blank = table["confidence"]
    assert sure > learnt > 0.6 > 0.45 > blank
    assert table["types"] == [[name] for name in table["type"]]


def test_the_order_of_rows_and_of_names_does_not_matter(named):
    columns = {name: np.array(values)[::-1] for name, values in listings(240)[0].items()}
    fresh = listings(20, seed=1)[0]
    assert predicted(train(columns, NAMES[::-1]), **fresh) == predicted(named, **fresh)


def test_a_few_labels_teach_a_type_that_has_no_words():
    columns, truth = listings(150)
    columns["title"] = [t.replace("movie", "").replace("documentary", "") for t in columns["title"]]
    labelled = np.flatnonzero(truth == "Film")[:4]
    columns["types"] = ["T9" if row in labelled else None for row in range(len(truth))]
    model = train(columns, "Music,Sports")
    assert predicted(model, title=OWN_WORDS)["type"] == ["Music", "Sports", "T9"]
    assert "Types added because events have them: T9" in model.notes


def test_labels_overrule_the_lexicon_and_the_model_is_stored_whole(tmp_path):
    columns, truth = listings(150)
    columns["title"] += [f"silent movie accompanied word{n}y" for n in range(12)]
    labels = [*truth[:15], *[None] * 135, *["Music"] * 8, *[None] * 4]
    model = train({"event_id": range(162), "title": columns["title"], "types": labels})
    model.save(tmp_path / "model.h5")
    titles = ["silent movie accompanied", "movie frobnitz"]
    table = predicted(semtype.load_model(tmp_path / "model.h5"), title=titles)
    assert table == predicted(model, title=titles)
    assert table["type"] == ["Music", "Film"]


def test_ample_labels_are_not_diluted():
    columns, truth = listings(150)
    model = train(columns | {"types": [*truth[:130], *[None] * 20]})
    assert model.training_events == 130


def test_a_handful_of_events_is_typed_by_the_seeds_alone():
    model = train({"event_id": ["a", "b"], "title": ["Konzert", "Hochzeit"]}, "builtin")
    assert predicted(model, title=["wedding", "marathon"])["type"] == ["Social", "Sports"]


@pytest.mark.parametrize(
    ("types", "settings", "cause"),
    [
        ("Music", {}, "at least two types"),
        ("Blorp,Snarf", {}, "None of the 30 events has a label or a word"),
        (NAMES, {"preset": "paper"}, "cannot go with --preset paper"),
    ],
)
def test_what_cannot_be_learnt_is_refused(types, settings, cause):
    with pytest.raises(InputError, match=cause):
        train(listings(30)[0], types, **settings)


def test_the_command_writes_an_ordinary_model(cli, tmp_path):
    columns, truth = listings(90)
    events, types, model, out = (tmp_path / n for n in ("e.csv", "t.toml", "m.h5", "out.csv"))
    with events.open("w", newline="") as file:
        csv.writer(file).writerows([list(columns), *zip(*columns.values(), strict=True)])
    types.write_text("\n".join(map('{} = ["{}"]'.format, "ABC", OWN_WORDS)))
    cli("train", events, "--types", types, "-o", model)
    cli("predict", model, events, "-o", out)
    with out.open() as file:
        assert [NAMES["ABC".index(row["type"])] for row in csv.DictReader(file)] == list(truth)
    assert "--types" in cli("train", events, "-o", model, status=1).stderr


def teacher(log_odds):
    """Of two types, with these log-odds for the first."""
    inputs = np.stack([log_odds, np.zeros(len(log_odds))], axis=1)[None]
    return Teacher([], inputs, np.ones(1), np.ones(2))


def test_a_round_that_overturns_sure_types_is_drift():
    first, unlabelled = teacher(np.full(40, 3.0)), np.zeros((40, 2), bool)
    assert drift(first, teacher(np.where(np.arange(40) < 2, -1, 3.0)), unlabelled) is None
    assert "25%" in drift(first, teacher(np.where(np.arange(40) < 10, -1, 3.0)), unlabelled)


def test_a_round_that_does_worse_on_labels_is_drift():
    first, labels = teacher(np.linspace(0.5, 1, 20)), np.tile([True, False], (20, 1))
    assert drift(first, replace(first, weights=np.array([2.0])), labels) is None
    assert "did worse" in drift(first, replace(first, weights=np.array([0.5])), labels)


def test_fitted_weights_agree_with_a_search_that_uses_no_gradient():
    random = np.random.default_rng(0)
    labels = np.eye(4, dtype=bool)[random.integers(4, size=200)]
    inputs = random.normal(size=(2, 200, 4)) + np.stack([2 * labels, 0 * labels])

    def loss(change):
        odds = np.exp(np.tensordot(np.exp(change), inputs, 1))
        return -np.log(odds[labels] / odds.sum(axis=1)).sum() + 4 * change @ change

    expected = np.exp(minimize(loss, np.zeros(2), method="Nelder-Mead").x)
    assert softmax.fit_weights(np.ones(2), inputs, labels) == pytest.approx(expected, abs=1e-2)
    assert expected[0] > 4 * expected[1]
