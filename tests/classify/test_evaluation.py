import numpy as np
import pyarrow as pa
import pytest
from scipy.stats import binomtest
from sklearn.metrics import accuracy_score, average_precision_score, precision_recall_fscore_support

import semtype
from semtype import Settings
from semtype.classify.assess.folds import evaluation_splits
from semtype.classify.training.taxonomy import with_types
from tests.event_samples import blanks, events_of, listings, synthetic_split

TRAIN, TEST = synthetic_split()


def test_evaluate_scores_what_the_model_predicts(model, preset, corpus):
    evaluation = semtype.evaluate(TRAIN, TEST, corpus=corpus, settings=preset)
    rows, truth = model.predict(TEST).table.to_pylist(), TEST.types.to_pylist()
    right = np.array([row["type"] in types for row, types in zip(rows, truth, strict=True)])
    precisions = [
        average_precision_score(
            [name in types for types in truth], [r[f"conf_{name}"] for r in rows]
        )
        for name in {name for types in truth for name in types}
    ]
    assert evaluation.overall.accuracy == right.mean() > evaluation.majority_accuracy + 0.1
    assert evaluation.overall.mean_average_precision == pytest.approx(np.mean(precisions))
    assert np.trace(evaluation.confusion) == right.sum()
    assert evaluation.majority_accuracy == np.mean(["Music" in types for types in truth])
    stated = np.array([row["confidence"] for row in rows])
    gaps = [abs((stated - right)[stated // 0.1 == step].sum()) for step in range(10)]
    assert evaluation.calibration_error == pytest.approx(sum(gaps) / len(TEST))
    others = ["nearest-events", "nearest-documents", *["context"] * (preset == "default")]
    names = ["bag-of-words", *others, *(f"bag-of-words + {view}" for view in others), "all"]
    assert [score.name for score in evaluation.scores] == names


def test_sets_of_types_are_scored_as_scikit_learn_does(model):
    evaluation = semtype.evaluate(model, TEST)
    truth, predicted = (
        np.array([[name in types for name in evaluation.types] for types in column.to_pylist()])
        for column in (TEST.types, model.predict(TEST).table["types"])
    )
    *expected, _ = precision_recall_fscore_support(truth, predicted, zero_division=np.nan)
    sets = evaluation.type_sets
    np.testing.assert_allclose(np.array([sets.precision, sets.recall, sets.f], float), expected)
    assert 0 < sets.exact_match == accuracy_score(truth, predicted) < evaluation.overall.accuracy
    assert sets.mean_f == pytest.approx(expected[2][truth.any(axis=0)].mean())


def test_any_two_rows_have_a_sign_test():
    def right(*without):
        classifier = semtype.EventTypeClassifier(preset="paper", without=without).fit(TRAIN)
        pairs = zip(classifier.predict(TEST), TEST.types.to_pylist(), strict=True)
        return np.array([name in types for name, types in pairs])

    evaluation = semtype.evaluate(TRAIN, TEST, settings="paper")
    alone, both = right("bag-of-words"), right()
    test = evaluation.sign_test("nearest-events", "bag-of-words + nearest-events")
    assert (test.wins, test.losses) == ((alone > both).sum(), (alone < both).sum())
    assert test.p_value == pytest.approx(binomtest(test.wins, test.wins + test.losses).pvalue)
    with pytest.raises(semtype.InputError, match="always Music, bag-of-words, nearest-events"):
        evaluation.sign_test("words", "all")


def photographers(count, seed=0, names="abcdefghijklmnopqrstuvwxyz"):
    """Events whose type only their photographer tells."""
    users = np.random.default_rng(seed).integers(len(names), size=count)
    types = np.array(["x", "y", "z"])[users % 3]
    titles = [f"t{seed}x{word}" for word in blanks(count)]
    return {"types": types, "user": np.array(list(names))[users], "title": titles}


def test_folds_that_share_photographers_also_give_the_figure_for_unseen_ones():
    events, settings = events_of(**photographers(150)), Settings(folds=3)
    evaluation = semtype.evaluate(events, settings=settings)
    apart = semtype.evaluate(events, settings=settings, group_by="user")
    assert evaluation.overall.accuracy > 0.9
    assert evaluation.unseen_photographers.accuracy == apart.overall.accuracy < 0.5
    assert evaluation.tables()[0].rows[-1][0] == "unseen photographers"
    assert apart.unseen_photographers is None


def test_a_test_file_that_shares_photographers_is_also_scored_without_them():
    train, test = photographers(100, names="abcdef"), photographers(60, 1, names="abcdefghijkl")
    evaluation = semtype.evaluate(events_of(**train), events_of(**test))
    new = events_of(**test)[~np.isin(test["user"], train["user"])]
    alone = semtype.evaluate(events_of(**train), new)
    unseen = evaluation.unseen_photographers
    assert (unseen.events, unseen.accuracy) == (len(new), alone.overall.accuracy)
    assert unseen.accuracy < evaluation.overall.accuracy and alone.unseen_photographers is None


def test_random_folds_are_equal_and_keep_nothing_together():
    events = events_of(types=["x", "y"] * 20, title=np.repeat(blanks(10), 4))
    assert len(events) == 40
    settings = Settings(random_folds=True, folds=4)
    folds = evaluation_splits(events, settings)
    assert [held.sum() for _, held in folds] == [10] * 4
    assert (sum(held for _, held in folds) == 1).all() and all((k ^ h).all() for k, h in folds)
    assert any(0 < held[:4].sum() < 4 for _, held in folds)
    assert (evaluation_splits(events, Settings.of(settings, seed=1))[0].held != folds[0].held).any()


def test_shuffled_labels_teach_nothing(preset, corpus):
    shuffled = with_types(TRAIN, TRAIN.types.take(np.random.default_rng(0).permutation(len(TRAIN))))
    evaluation = semtype.evaluate(shuffled, corpus=corpus, settings=Settings.of(preset, folds=3))
    assert max(score.accuracy for score in evaluation.scores) <= evaluation.majority_accuracy + 0.02


def test_folds_keep_copies_series_and_shared_photos_together():
    titles = ["Yoga in the park, May", "yoga IN THE garden", "b a 1", "a b 2", *blanks(60)]
    photos = {"photo_id": blanks(64), "title": titles}
    ids = [[name] for name in photos["photo_id"]]
    ids[10].append(photos["photo_id"][20])
    table = pa.table({"types": ["x", "y"] * 32, "photo_ids": ids})
    events = semtype.read_events(table, pa.table(photos))
    for seed in range(4):
        folds = [set(held) for _, held in semtype.EventFolds(seed=seed).split(events)]
        assert sorted(row for held in folds for row in held) == list(range(64))
        assert max(map(len, folds)) - min(map(len, folds)) <= 1
        for pair in ({0, 1}, {2, 3}, {10, 20}):
            assert any(pair <= held for held in folds)


def test_a_house_style_in_titles_is_no_duplicate():
    titles = [f"City Parks presents {word}" for word in blanks(50)]
    splits = semtype.EventFolds().split(events_of(types=["x", "y"] * 25, title=titles))
    assert [len(held) for _, held in splits] == [10] * 5


@pytest.mark.parametrize("named", [True, False])
def test_grouping_by_venue_takes_away_what_only_the_venue_told(named):
    random = np.random.default_rng(0)
    venues = np.repeat(np.arange(40), 5)
    columns = {"types": random.choice(list("abcd"), 40)[venues], "title": blanks(200)}
    columns |= {"venue": venues.astype(str)} if named else {"lat": venues / 2, "lon": venues / 2}
    events, settings = events_of(**columns), Settings(folds=3)
    assert semtype.evaluate(events, settings=settings).overall.accuracy > 0.9
    assert semtype.evaluate(events, settings=settings, group_by="venue").overall.accuracy < 0.5


def test_a_series_across_venues_is_withheld_and_chains_no_venues_together():
    titles = [f"series {name} meets at {place}" for name in blanks(30) for place in "ab"]
    events = events_of(types=["x", "y"] * 30, title=titles, venue=[f"v{n % 15}" for n in range(60)])
    for known, held in semtype.EventFolds(group_by="venue").split(events):
        assert len(held) == 12
        assert set(known) == {n for n in range(60) if n not in held and n ^ 1 not in held}


def test_with_a_test_set_grouping_scores_only_unseen_groups():
    train, test = events_of(**listings(60)), listings(20, seed=1)
    with pytest.raises(semtype.InputError, match="Every test event shares its venue"):
        semtype.evaluate(train, train[:5], group_by="venue")
    test["venue"] = ["new hall"] * 5 + train.table["venue"].to_pylist()[:15]
    assert semtype.evaluate(train, events_of(**test), group_by="venue").test_events == 5
    with pytest.raises(semtype.InputError, match=r"Cannot group by 'city'.*venue"):
        semtype.evaluate(train, group_by="city")


def test_test_events_that_stand_in_training_and_unknown_types_are_reported():
    train, test = listings(40), listings(10, seed=1)
    for name in ("title", "lat"):
        test[name][:2] = train[name][:2]
    test["types"][5:7] = "opera", test["types"][6].upper()
    evaluation = semtype.evaluate(events_of(**train), events_of(**test))
    assert evaluation.types == ["music", "opera", "sport", "talk"]
    assert evaluation.notes[0].endswith("so never right: opera")
    assert "also stand in the training set, which flatters the scores: 2 " in evaluation.notes[1]


def test_types_are_mapped_and_rare_ones_dropped_on_both_sides():
    types = ["Jazz", "rock", "Rock", "Football", "Misc", "Chess", "Football", "Misc"]
    events = events_of(types=types, title=blanks(8))
    new_names = {"JAZZ": "Music", "rock": ["Music"], "misc": None, "polo": "Sport"}
    settings = Settings.of(type_map=new_names, min_type_count=2)
    evaluation = semtype.evaluate(events, events, settings=settings)
    assert (evaluation.types, evaluation.support) == (["Football", "Music"], [2, 3])
    assert [note.rpartition(": ")[2] for note in evaluation.notes[:4]] == [
        "polo",
        "Chess",
        "3",
        "3",
    ]


# The paper's method as plain scikit-learn scores it, then the floor of the default preset.
@pytest.mark.parametrize(
    ("name", "paper", "default"),
    [
        ("nyc", (83.7, 64.9), (89.5, 79)),
        ("toronto", (74.4, 52.0), (82, 73)),
        ("sed2013-types", (83.2, 74.4), (84, 77)),
    ],
)
def test_public_data(data, tmp_path, preset, name, paper, default):
    places = data / name / "places.csv"
    corpus = semtype.Corpus.build(places, tmp_path / "corpus.h5") if places.exists() else None
    files = data / name / "train.csv", data / name / "test.csv"
    evaluation = semtype.evaluate(*files, corpus=corpus, settings=preset)
    accuracy, mean = (paper[0] - 1.5, paper[1] - 3) if preset == "paper" else default
    assert 100 * evaluation.overall.accuracy >= accuracy
    assert 100 * evaluation.overall.mean_average_precision >= mean
    assert preset == "paper" or evaluation.calibration_error <= 0.07
