import pickle
from dataclasses import fields

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn.base import clone, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score, cross_validate
from sklearn.utils import get_tags

import semtype
from semtype import EventFolds, EventTypeClassifier
from semtype.classify.stack import fit_stack
from tests.event_samples import blanks, events_of, listings, synthetic_split

TRAIN, TEST = synthetic_split()


class Colour:
    """A user's view of a column of the events."""

    name, uses_labels = "colour", False

    def fit(self, events):
        self.colours = np.unique(events.table["colour"].to_pylist())

    def transform(self, events):
        return np.array(events.table["colour"].to_pylist())[:, None] == self.colours

    def column_names(self):
        return self.colours

    def get_state(self):
        return {"colours/seen": self.colours, "version": np.array(3)}

    def set_state(self, state):
        assert state["version"] == 3
        self.colours = state["colours/seen"]


class Crib(Colour):
    """Looks each event's type up among the known events, so it leaks if it is fitted on all."""

    name, uses_labels = "crib", True

    def fit(self, events):
        self.known = dict(zip(events.ids.to_pylist(), events.types.to_pylist(), strict=True))
        self.colours = ["music", "sport", "talk"]

    def transform(self, events):
        ids = events.ids.to_pylist()
        return np.array([[t in self.known.get(id, ()) for t in self.colours] for id in ids])


def coloured(count):
    types = listings(count)["types"]
    return events_of(types=types, title=blanks(count), colour=[f"{t[0]}-blue" for t in types])


def test_every_setting_is_a_parameter_and_survives_cloning(corpus):
    model = EventTypeClassifier(corpus, "paper", events_k=3, without=["context"])
    assert {field.name for field in fields(semtype.Settings)} <= model.get_params().keys()
    assert is_classifier(model)
    assert clone(model).set_params(cost=2).fit(TRAIN[:60]).model_.settings == semtype.Settings.of(
        "paper", events_k=3, without=["context"], cost=2
    )
    with pytest.raises(NotFittedError):
        model.predict(TEST)


def test_a_fitted_classifier_pickles(corpus):
    model = EventTypeClassifier(corpus).fit(TRAIN[:80])
    again = pickle.loads(pickle.dumps(model))
    np.testing.assert_array_equal(again.predict_proba(TEST), model.predict_proba(TEST))


def test_cross_val_score_uses_the_folds_of_evaluate():
    events, folds = TRAIN[:150], EventFolds(3)
    scores = cross_val_score(EventTypeClassifier(folds=3), events, cv=folds)
    sizes = [len(held) for _, held in folds.split(events)]
    expected = semtype.evaluate(events, settings=semtype.Settings(folds=3)).overall.accuracy
    assert np.average(scores, weights=sizes) == pytest.approx(expected)


def test_grid_search_finds_the_view_that_matters():
    grid = {"without": [["bag-of-words"], ["nearest-events"]]}
    search = GridSearchCV(EventTypeClassifier(preset="paper"), grid, cv=EventFolds(2))
    assert search.fit(events_of(**listings(90))).best_params_ == {"without": ["nearest-events"]}


def test_y_replaces_the_events_types():
    events = events_of(title=["guitar", "goal", "slides"])
    model = EventTypeClassifier().fit(events, ["a", ["b", "c"], None])
    assert model.classes_.tolist() == ["a", "b", "c"]
    assert model.score(events, ["a", "z", None]) == 0.5
    with pytest.raises(semtype.InputError, match="3 events and 1 entries"):
        model.fit(events, ["a"])


def test_a_view_of_ones_own_is_learnt_explained_saved_and_restored(preset, tmp_path):
    events, view = coloured(60), Colour()
    model = EventTypeClassifier(preset=preset, views=[view]).fit(events)
    assert model.score(events) == 1
    assert not vars(view)
    model.save(path := tmp_path / "model.h5")
    table = semtype.load_model(path, views=[Colour()]).predict(events, explain=True).table
    assert table == model.model_.predict(events, explain=True).table
    assert table["why_colour"].to_pylist() == [[c] for c in events.table["colour"].to_pylist()]
    with pytest.raises(semtype.InputError, match="view of your own, 'colour'"):
        semtype.load_model(path)


@pytest.mark.parametrize("uses_labels", [True, False])
def test_only_a_view_that_uses_labels_is_fitted_again_in_each_fold(uses_labels):
    view = Crib()
    view.uses_labels = uses_labels
    stack = fit_stack(coloured(30), semtype.Settings(), None, [view])
    assert stack.out_of_fold.scores[-1].terms.tolist() == [0 if uses_labels else 1] * 30


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"transform": lambda self, events: np.ones((2, 3))}, r"shape \(2, 3\) for 20 events"),
        ({"transform": lambda self, events: np.full((20, 3), np.nan)}, "NaN or infinity"),
        ({"transform": lambda self, events: np.full((20, 3), 1e25)}, "a value beyond"),
        ({"transform": lambda self, events: np.full((20, 3), "x")}, "must give numbers"),
        ({"transform": lambda self, events: -np.ones((20, 3)), "learner": "bayes"}, "negative"),
        ({"name": "context"}, "is taken"),
    ],
)
def test_a_faulty_view_is_named(change, message):
    with pytest.raises(semtype.InputError, match=message):
        EventTypeClassifier(views=[type("Faulty", (Colour,), change)()]).fit(coloured(20))


@pytest.mark.parametrize("views", [Colour(), [Colour]])
def test_views_are_a_list_of_instances(views):
    with pytest.raises(semtype.InputError, match="list of instances"):
        EventTypeClassifier(views=views).fit(coloured(20))


def test_integer_labels_come_back_as_integers_in_their_order():
    columns = listings(60)
    y = np.array([{"music": 10, "sport": 2, "talk": 3}[name] for name in columns["types"]])
    events = events_of(**columns)
    classifier = semtype.EventTypeClassifier().fit(events, y)
    assert classifier.classes_.tolist() == [2, 3, 10]
    assert classifier.predict(events).tolist() == y.tolist()
    assert classifier.score(events, y) == 1


@pytest.mark.parametrize("make", [list, np.array, pd.Series, pa.array])
def test_boolean_labels_come_back_as_booleans(make):
    columns = listings(40)
    y = [name == "music" for name in columns["types"]]
    classifier = EventTypeClassifier().fit(events := events_of(**columns), make(y))
    assert classifier.classes_.dtype == bool
    assert classifier.classes_.tolist() == [False, True]
    assert classifier.predict(events).tolist() == y
    assert classifier.score(events, make(y)) == 1


@pytest.mark.parametrize("y", [[1.0, np.nan, 2.0], pd.array([1, None, 2]), [1, None, 2]])
def test_integers_may_have_gaps(y):
    classifier = EventTypeClassifier().fit(events_of(title=["a", "b", "c"]), y)
    assert (classifier.classes_.tolist(), classifier.model_.training_events) == ([1, 2], 2)


@pytest.mark.parametrize("y", [[0.5, 1.0], [1, "a"], [True, "a"], np.eye(2)])
def test_other_labels_are_refused(y):
    with pytest.raises(semtype.InputError, match="y must be one column"):
        EventTypeClassifier().fit(events_of(title=["a", "b"]), y)


@pytest.mark.parametrize("binary", [False, True])
def test_with_one_type_an_event_scikit_learns_probability_scorers_work(preset, binary):
    columns = listings(60)
    y = np.array(columns.pop("types"))
    y, frame = y == "music" if binary else y, pd.DataFrame(columns)
    classifier = EventTypeClassifier(preset=preset)
    scoring = ["roc_auc" if binary else "roc_auc_ovr", "neg_log_loss"]
    scores = cross_validate(classifier, frame, y, cv=2, scoring=scoring, error_score="raise")
    assert scores[f"test_{scoring[0]}"].min() > 0.95
    assert scores["test_neg_log_loss"].min() > -0.6
    chances = classifier.fit(frame, y).predict_proba(pd.DataFrame({"title": ["band goal", "?"]}))
    np.testing.assert_allclose(chances.sum(axis=1), 1, rtol=1e-12)


def test_the_tags_say_what_it_takes():
    tags = get_tags(EventTypeClassifier())
    assert not tags.target_tags.required
    assert not tags.input_tags.two_d_array
    assert tags.input_tags.allow_nan
    with pytest.raises(semtype.InputError):
        EventTypeClassifier().fit(np.ones((4, 2)), [0, 1, 0, 1])


def test_nan_in_y_is_no_type():
    columns = listings(30)
    y = [np.nan] * 5 + columns["types"][5:]
    assert semtype.EventTypeClassifier().fit(events_of(**columns), y).model_.training_events == 25


def test_folds_refuse_a_frame_whose_rows_are_not_its_events():
    rows = pa.concat_tables([pa.table(listings(30))] * 2)
    with pytest.raises(semtype.InputError, match="60 rows for 30 events"):
        next(semtype.EventFolds().split(rows))


def test_a_type_map_may_be_a_file(tmp_path):
    (tmp_path / "map.csv").write_text("from,to\nsport,music\n")
    classifier = semtype.EventTypeClassifier(type_map=tmp_path / "map.csv")
    assert classifier.fit(events_of(**listings(30))).classes_.tolist() == ["music", "talk"]
