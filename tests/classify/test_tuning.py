import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier

import semtype
from semtype import Settings
from semtype.classify.settings import LEARNERS, METHODS
from tests.event_samples import events_of, listings, synthetic_split


def test_a_curve_is_the_views_cross_validated_accuracy():
    events = events_of(**listings(120))
    tuning = semtype.tune(events, settings=Settings.of("paper", folds=3, events_k=5))
    by_k, by_sigma = tuning.curves[:2]
    for curve, value in ((by_k, 1), (by_k, 5), (by_sigma, 1.0)):
        right = 0
        for known, held in semtype.EventFolds(3).split(events):
            view = semtype.NearestEvents(**{curve.parameter: value})
            types = np.array(events.types.flatten())
            peer = OneVsRestClassifier(LogisticRegression(solver="liblinear"))
            peer.fit(view.fit_transform(events[known]), types[known])
            right += (peer.predict(view.transform(events[held])) == types[held]).sum()
        assert curve.accuracies[curve.values.index(value)] == pytest.approx(right / 120, abs=0.01)


def test_the_best_point_and_learner_of_each_view_become_the_settings(corpus, tmp_path):
    tuning = semtype.tune(synthetic_split()[0][:150], corpus=corpus, settings=Settings(folds=2))
    assert [len(rows) for _, _, rows in tuning.tables()] == [4, 3]
    for view, prefix in (("nearest-events", "events"), ("nearest-documents", "documents")):
        curves = {(c.method, c.parameter): c for c in tuning.curves if c.view == view}
        assert set(curves) == {(method, name) for method in METHODS for name in ("k", "sigma_km")}
        name = "sigma_km" if getattr(tuning.settings, f"{prefix}_sigma_km") else "k"
        curve = curves[getattr(tuning.settings, f"{prefix}_method"), name]
        chosen = curve.accuracies[curve.values.index(getattr(tuning.settings, f"{prefix}_{name}"))]
        assert chosen == max(max(curve.accuracies) for curve in curves.values())
        scores = {score.learner: score.accuracy for score in tuning.learners if score.view == view}
        assert tuple(scores) == LEARNERS
        assert scores["weighted-svm"] == chosen  # the search's short cut, and the view itself
        assert scores[getattr(tuning.settings, f"{prefix}_learner")] == max(scores.values())
    tuning.settings.save(tmp_path / "settings.toml")
    assert Settings.of(tmp_path / "settings.toml") == tuning.settings
