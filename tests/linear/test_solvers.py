import numpy as np
import pytest
from scipy import optimize, sparse
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import MultinomialNB
from sklearn.svm import LinearSVC

from semtype.core.threads import use_threads
from semtype.linear import logistic
from semtype.linear.bayes import column_log_odds
from semtype.linear.logistic import fit_logistic, fit_with_prior
from semtype.linear.rows import Reduced, column_sums
from semtype.linear.solution import WarmStart
from semtype.linear.svm import fit_dual_svms, fit_svms

# As with words: some columns are common, many stand in one row or none, and some rows are empty.
random = np.random.default_rng(0)
SHARES = np.repeat([0.2, 0.006], [30, 170]) * (random.random((150, 1)) < 0.8)
MATRIX = sparse.csr_array(
    random.random((150, 200)) * (random.random((150, 200)) < SHARES), dtype="f"
)
SCORES = MATRIX @ random.normal(size=(200, 20)) + random.normal(size=(150, 20)) / 2
TARGETS, ROWS = SCORES > 0.3, np.arange(20, 150)
DENSE = MATRIX.toarray().astype(float)[ROWS]
ONES = np.ones(TARGETS[ROWS].shape)


def test_reduced_rows_are_fewer_and_narrower_with_the_same_products():
    reduced = Reduced.of(MATRIX, ROWS)
    rows = sparse.csr_array(reduced.rows[::-1], (len(reduced), reduced.width)).toarray()
    assert len(rows) == DENSE.any(axis=1).sum() + 2 < len(ROWS)
    assert reduced.width < DENSE.any(axis=0).sum()
    np.testing.assert_allclose(rows[:-2] @ reduced.basis.T, DENSE[reduced.filled], atol=1e-6)
    gram = (reduced.basis.T @ reduced.basis).toarray()
    np.testing.assert_allclose(gram, np.eye(reduced.width), atol=1e-6)


@pytest.mark.parametrize("loss", ["squared_hinge", "hinge"])
@pytest.mark.parametrize("scaled", [False, True])
def test_svms_are_liblinears(loss, scaled):
    random = np.random.default_rng(1)
    targets, costs = TARGETS[ROWS, :3], random.uniform(0.2, 2, (len(ROWS), 3))
    costs[random.random(costs.shape) < 0.2] = 0
    scales = random.uniform(0.1, 3, (200, 3)) if scaled else np.ones((200, 3))
    weights, intercepts = fit_svms(
        MATRIX,
        ROWS,
        targets,
        costs,
        squared=loss != "hinge",
        column_scales=scales if scaled else None,
        bias=0.25,
        tolerance=1e-4,
        most_passes=20_000,
    )
    for column, root in enumerate(np.sqrt(scales.T)):
        used = costs[:, column] > 0
        peer = LinearSVC(loss=loss, intercept_scaling=0.5, tol=1e-6, max_iter=10**6, random_state=0)
        peer.fit(DENSE[used] * root, targets[used, column], costs[used, column])
        np.testing.assert_allclose(weights[:, column], peer.coef_[0] * root, atol=5e-3)
        assert intercepts[column] == pytest.approx(peer.intercept_[0], abs=5e-3)


def test_more_classes_than_lanes_at_liblinears_default_tolerance():
    weights, _ = fit_svms(MATRIX, ROWS, TARGETS[ROWS], ONES)
    for column in (0, 15, 16, 19):
        expected = LinearSVC().fit(DENSE, TARGETS[ROWS, column]).coef_[0]
        np.testing.assert_allclose(weights[:, column], expected, atol=0.05)
    with use_threads(1):
        np.testing.assert_array_equal(fit_svms(MATRIX, ROWS, TARGETS[ROWS], ONES)[0], weights)


@pytest.mark.parametrize("squared", [False, True])
def test_a_warm_svm_goes_on_from_the_last_and_ends_where_a_cold_one_does(squared):
    def fit(matrix, **options):
        return fit_svms(matrix, ROWS, TARGETS[ROWS], ONES, squared=squared, **options).weights

    solved = fit(MATRIX, tolerance=1e-4, warm=(warm := WarmStart()))
    assert np.abs(fit(MATRIX, most_passes=1, warm=warm) - solved).max() < 0.01
    assert np.abs(fit(MATRIX, most_passes=1) - solved).max() > 0.3
    other = MATRIX[np.where(np.arange(150) % 7, np.arange(150), np.arange(150)[::-1])]
    cold = fit(other, tolerance=1e-4)
    np.testing.assert_allclose(fit(other, tolerance=1e-4, warm=warm), cold, atol=0.01)


@pytest.mark.parametrize("rows", [ROWS[:0], np.flatnonzero(np.diff(MATRIX.indptr) == 0)])
def test_no_rows_or_empty_ones_teach_no_weights(rows):
    targets, costs = TARGETS[rows], np.ones((len(rows), 20))
    for weights, intercepts in (
        fit_svms(MATRIX, rows, targets, costs),
        fit_logistic(MATRIX[rows], targets, costs),
    ):
        assert weights.shape == (200, 20) and not weights.any()
        np.testing.assert_array_equal(intercepts < 0, targets.sum(axis=0) < len(rows) / 2)


@pytest.mark.parametrize("dense", [False, True])
@pytest.mark.parametrize("warmed", [False, True])
def test_logistic_regressions_are_liblinears(dense, warmed, monkeypatch):
    monkeypatch.setattr(logistic, "_MANY_ROWS", 100)
    targets, warm = TARGETS[ROWS], WarmStart()
    costs = np.random.default_rng(3).uniform(0, 3, targets.shape) * (ROWS > 30)[:, None]
    matrix = DENSE[:, :30] + 3 * DENSE[:, :1] - 1 if dense else MATRIX[ROWS]
    if warmed:
        fit_logistic(matrix[::-1], targets, costs, warm)
    weights, intercepts = fit_logistic(matrix, targets, costs, warm)
    for column in (0, 15, 16, 19):
        peer = LogisticRegression(solver="liblinear", tol=1e-8)
        peer.fit(matrix, targets[:, column], costs[:, column])
        np.testing.assert_allclose(weights[:, column], peer.coef_[0], atol=0.05)
        assert intercepts[column] == pytest.approx(peer.intercept_[0], abs=0.05)


def test_shared_weights_are_scikit_learns_on_the_spelt_out_design(monkeypatch):
    monkeypatch.setattr(logistic, "_STEP_CELLS", 150)
    random = np.random.default_rng(2)
    inputs, costs = random.normal(size=(3, 100, 4)), random.random((100, 4))
    targets = inputs[0] + random.normal(size=(100, 4)) + np.arange(4) > 1
    shared, own = fit_with_prior(inputs, targets, costs, np.zeros(3), 2.0, 2.0)
    design = np.hstack([inputs.reshape(3, -1).T, np.tile(np.eye(4), (100, 1))])
    peer = LogisticRegression(fit_intercept=False, tol=1e-9)
    peer.fit(design, targets.ravel(), costs.ravel() / 2)
    np.testing.assert_allclose(np.append(shared, own), peer.coef_[0], atol=1e-3)


@pytest.mark.parametrize("rows", [0, 60])
def test_soft_targets_under_a_prior_reach_the_minimum_that_scipy_finds(rows):
    random = np.random.default_rng(4)
    inputs, targets = 3 * random.normal(size=(3, rows)), random.random(rows)
    mean, precision = np.array([4.0, -2, 0]), np.array([0.5, 10, 100])

    def loss(weights):
        scores = weights @ inputs
        misses = np.logaddexp(0, scores) - targets * scores
        return misses.sum() + precision @ (weights - mean) ** 2 / 2

    weights, intercepts = fit_with_prior(inputs, targets, 1.0, mean, precision)
    np.testing.assert_allclose(weights, optimize.minimize(loss, mean).x, atol=1e-3)
    assert intercepts.tolist() == [0]


@pytest.mark.parametrize("binary", [False, True])
def test_column_sums_are_a_matrix_product(binary):
    expected = (DENSE > 0 if binary else DENSE).T @ SCORES[ROWS]
    np.testing.assert_allclose(column_sums(MATRIX, ROWS, SCORES[ROWS], binary), expected, atol=1e-4)


def test_barely_smoothed_log_odds_are_multinomial_naive_bayes():
    gains = column_log_odds(MATRIX[:, :30], ROWS, TARGETS[ROWS], ONES[:, 0], False, 1e-5)
    outside, inside = (
        MultinomialNB(alpha=1e-5).fit(DENSE[:, :30], TARGETS[ROWS, 0]).feature_log_prob_
    )
    np.testing.assert_allclose(gains[:, 0], inside - outside, atol=1e-3)


def test_dual_coefficients_give_liblinears_scores():
    costs = 100 * (np.random.default_rng(5).random(ONES.shape) < 0.7)
    coefficients = fit_dual_svms(MATRIX[ROWS], TARGETS[ROWS], costs, 1e-3)
    for column in (0, 19):
        used = costs[:, column] > 0
        peer = LinearSVC(C=100, tol=1e-8, max_iter=10**5).fit(
            DENSE[used], TARGETS[ROWS[used], column]
        )
        scores = (DENSE @ DENSE.T + 1) @ coefficients[:, column]
        np.testing.assert_allclose(scores, peer.decision_function(DENSE), atol=0.02)
