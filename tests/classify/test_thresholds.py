import numpy as np
import pytest
from scipy.special import expit
from sklearn.metrics import f1_score

from semtype.classify.thresholds import chosen_types, fit_thresholds


def calibrated(count, seed):
    """A type that is always on top, a common second type, a rare one and one that never occurs."""
    random = np.random.default_rng(seed)
    confidences = expit(random.normal([9, 0, -3.5, -9], [0, 2, 1.2, 0], (count, 4)))
    return confidences, random.random((count, 4)) < confidences * [1, 1, 1, 0]


def test_thresholds_come_close_to_the_best_on_new_events():
    confidences, labels = calibrated(5000, 0)
    thresholds = fit_thresholds(confidences, labels, np.ones(labels.shape))
    new, truth = calibrated(20_000, 1)
    chosen = chosen_types(new, thresholds)
    for column in (1, 2):
        scores = [
            f1_score(truth[:, column], new[:, column] > t) for t in (0.05, 0.1, 0.2, 0.4, 0.5)
        ]
        assert f1_score(truth[:, column], chosen[:, column]) > max(scores) - 0.02
    assert scores[-1] < max(scores) / 2
    assert thresholds[[0, 3]] == pytest.approx(0.5)


def test_the_top_type_is_always_chosen():
    chosen = chosen_types(
        np.array([[0.1, 0.2, 0.15], [0.9, 0.3, 0.1]]), np.array([0.5, 0.25, 0.12])
    )
    assert chosen.tolist() == [[False, True, True], [True, True, False]]
