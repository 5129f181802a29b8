import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn.calibration import calibration_curve
from sklearn.metrics import average_precision_score

from semtype.measures import types


@pytest.mark.parametrize("levels", [1, 3, 1000])
def test_average_precision_is_scikit_learns_also_with_ties(levels):
    random = np.random.default_rng(levels)
    relevant, scores = random.random(200) < 0.2, random.integers(levels, size=200) / levels
    expected = average_precision_score(relevant, scores)
    assert types.average_precision(relevant, scores) == pytest.approx(expected)
    assert types.average_precision(np.zeros(200, bool), scores) is None


@pytest.mark.parametrize(("wins", "losses"), [(9, 1), (3, 3), (40, 70)])
def test_sign_test_is_the_two_sided_binomial_test(wins, losses):
    first = np.repeat([True, False, True, False], [wins, losses, 5, 7])
    second = np.repeat([False, True, True, False], [wins, losses, 5, 7])
    expected = binomtest(wins, wins + losses).pvalue
    assert types.sign_test(first, second) == (wins, losses, pytest.approx(expected))
    assert types.sign_test(first, first) == (0, 0, 1)


def test_calibration_bins_are_scikit_learns():
    random = np.random.default_rng(0)
    confidence = np.append(random.random(500), 1)
    right = random.random(501) < confidence
    counts, stated, found = types.calibration_bins(confidence, right)
    assert counts.sum() == 501
    expected = calibration_curve(right, confidence, n_bins=10, strategy="uniform")
    np.testing.assert_allclose([found, stated], expected)


def test_any_true_type_is_right_and_a_miss_counts_once():
    truth = np.array([[1, 1, 0], [0, 1, 1]], bool)
    confidences = np.array([[0.2, 0.7, 0.1], [0.6, 0.1, 0.3]])
    assert types.top_is_right(truth, confidences).tolist() == [True, False]
    assert types.confusion(truth, confidences).tolist() == [[0, 0, 0], [0, 1, 0], [1, 0, 0]]
