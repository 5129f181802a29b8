import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import LinearSVC

import semtype
from semtype import Settings
from semtype.classify.assess.folds import evaluation_splits
from semtype.classify.assess.grid import Grid
from semtype.classify.assess.neighbourhoods import Neighbourhoods
from semtype.classify.presets import base_learners
from semtype.classify.settings import LEARNERS, META_LEARNERS, METHODS
from semtype.classify.training.taxonomy import training_events
from semtype.classify.training.training_set import TrainingSet
from semtype.core.threads import use_threads
from tests.event_samples import events_of, listings, synthetic_split

EVENTS = events_of(**listings(120))
TYPES = np.array(EVENTS.types.flatten())
SMALL_GRID = {
    "events_k": [1, 5],
    "events_sigma_km": [0.1, 1],
    "documents_k": [2, 16],
    "documents_sigma_km": [0.05, 0.5],
}


def logistic():
    return OneVsRestClassifier(LogisticRegression(solver="liblinear"))


def rightly_typed(view, learner):
    """By scikit-learn on the view itself."""
    right = np.zeros(120, bool)
    for known, held in semtype.EventFolds(3).split(EVENTS):
        learner.fit(view.fit_transform(EVENTS[known]), TYPES[known])
        right[held] = learner.predict(view.transform(EVENTS[held])) == TYPES[held]
    return right


def test_curves_and_their_sign_tests_are_those_of_scikit_learn_on_the_view():
    grid = {"events_k": [1, 5], "events_sigma_km": [30, 100]}
    tuning = semtype.tune(EVENTS, settings=Settings.of("paper", folds=3), grid=grid)
    best = {}
    for curve in (curve for curve in tuning.curves if curve.method == "median"):
        for value, accuracy in zip(curve.values, curve.accuracies, strict=True):
            right = rightly_typed(semtype.NearestEvents(**{curve.parameter: value}), logistic())
            assert accuracy == pytest.approx(right.mean(), abs=0.01)
            if value == curve.best[0]:
                best[curve.parameter] = right
    test = tuning.sign_tests[0]
    assert (test.first, test.second) == tuple(
        f"nearest-events ({n}), meanshift-all" for n in (6, 5)
    )
    wins, losses = (best["k"] > best["sigma_km"]).sum(), (best["k"] < best["sigma_km"]).sum()
    assert (test.wins, test.losses) == (wins, losses)
    assert test.p_value == pytest.approx(binomtest(wins, wins + losses).pvalue)


def test_the_meta_level_is_a_learner_cross_validated_on_the_views_scores():
    noisy = events_of(**listings(120) | {"title": listings(120)["title"][:60] * 2})
    grid = {"events_k": [6], "events_sigma_km": [], "learner": ["svm"]}
    tuning = semtype.tune(noisy, settings=Settings.of("paper", folds=3), grid=grid)
    scores, folds = np.zeros((120, 2, 3)), list(semtype.EventFolds(3).split(noisy))
    words = semtype.BagOfWords().fit_transform(noisy)
    for known, held in folds:
        peer = LinearSVC().fit(words[known], TYPES[known])
        scores[held, 0] = peer.decision_function(words[held])
        peer.fit((near := semtype.NearestEvents()).fit_transform(noisy[known]), TYPES[known])
        scores[held, 1] = peer.decision_function(near.transform(noisy[held]))
    inputs = scores.reshape(120, -1)
    right = [logistic().fit(inputs[k], TYPES[k]).predict(inputs[h]) == TYPES[h] for k, h in folds]
    meta = {s.learner: s.accuracy for s in tuning.learners if s.view == "meta-level"}
    assert tuple(meta) == META_LEARNERS
    assert meta["logistic"] == pytest.approx(np.concatenate(right).mean(), abs=0.01)
    assert meta[tuning.settings.meta_learner] == max(meta.values())


@pytest.mark.parametrize(("parameter", "values"), [("k", [1, 7]), ("sigma_km", [0.05, 0.4])])
def test_the_shared_searches_give_each_views_own_rows(corpus, preset, parameter, values):
    settings = Settings.of(preset, folds=2, bandwidth_km=0.02)  # so that the methods differ
    events, _ = training_events(synthetic_split()[0][:200], settings)
    folds = evaluation_splits(events, settings)
    near, (known, held) = Neighbourhoods(TrainingSet.of(events, settings), folds, corpus), folds[1]
    assert near.moved(*METHODS[:2]).any() and near.moved(*METHODS[1:]).any()
    of_events = near.event_rows(parameter, values, METHODS)
    of_documents = near.document_rows(parameter, values, METHODS, shorten=False)
    for number, value in enumerate(values):
        for method in METHODS:
            point = {"method": method, parameter: value}.items()
            changes = {f"{view}_{name}": x for view in ("events", "documents") for name, x in point}
            _, by_events, by_tags, *_ = base_learners(Settings.of(settings, **changes), corpus)
            # Columns may differ in number and order, but not the rows' products.
            own = by_events.rows(events[known], fit=True), by_events.rows(events[held])
            rows = of_events[number][method][1]
            expected = (own[1] @ own[0].T).toarray()
            assert expected.any()
            np.testing.assert_allclose((rows[held] @ rows[known].T).toarray(), expected, atol=0.02)
            own, rows = by_tags.rows(events, fit=True), of_documents[number][method][1]
            np.testing.assert_allclose(
                (rows @ rows.T).toarray(), (own @ own.T).toarray(), atol=1e-5
            )


def test_the_best_point_and_learner_of_each_view_become_the_settings(corpus, preset, tmp_path):
    events, start = synthetic_split()[0][:150], Settings.of(preset, folds=2)
    tuning = semtype.tune(events, corpus=corpus, settings=start, grid=SMALL_GRID)
    assert [len(table.rows) for table in tuning.tables()] == [4, 5 + (preset == "paper"), 18]
    for view, prefix in (("nearest-events", "events"), ("nearest-documents", "documents")):
        curves = {(c.method, c.parameter): c for c in tuning.curves if c.view == view}
        assert set(curves) == {(method, name) for method in METHODS for name in ("k", "sigma_km")}
        name = "sigma_km" if getattr(tuning.settings, f"{prefix}_sigma_km") else "k"
        curve = curves[getattr(tuning.settings, f"{prefix}_method"), name]
        highest = max(max(curve.accuracies) for curve in curves.values())
        assert curve.best == (getattr(tuning.settings, f"{prefix}_{name}"), highest)
        assert [each.chosen for each in curves.values() if each.chosen] == [curve.best[0]]
        tried = [s for s in tuning.learners if (s.view, s.parameter) == (view, name)]
        scores = {score.learner: score.accuracy for score in tried}
        assert tuple(scores) == LEARNERS
        assert scores[getattr(start, f"{prefix}_learner")] == highest
        assert scores[getattr(tuning.settings, f"{prefix}_learner")] == max(scores.values())
    tuning.settings.save(tmp_path / "settings.toml")
    assert Settings.of(tmp_path / "settings.toml") == tuning.settings
    with use_threads(1):
        assert semtype.tune(events[::-1], corpus=corpus, settings=start, grid=SMALL_GRID) == tuning


def test_a_tie_keeps_the_starting_settings():
    one_type = events_of(**listings(20) | {"types": ["music"] * 20})
    start = Settings.of("paper", folds=2, events_method="median", events_sigma_km=0.123)
    assert semtype.tune(one_type, settings=start).settings == start


def test_the_default_grid_holds_every_optimum_of_the_papers_table_4():
    assert {0.44, 0.37} <= set(Grid.events_sigma_km) and {5, 6} <= set(Grid.events_k)
    assert {0.038, 0.039, 0.047} <= set(Grid.documents_sigma_km) and 16 in Grid.documents_k


def test_methods_that_locate_every_event_alike_are_not_tested_against_each_other():
    tuning = semtype.tune(events_of(**listings(30)), settings=Settings.of("paper", folds=2))
    assert [(test.first, test.second) for test in tuning.sign_tests] == [
        ("nearest-events (6), meanshift-all", "nearest-events (5), meanshift-all")
    ]
