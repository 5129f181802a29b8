import numpy as np
import pytest
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

from semtype.classify.blends import _regress
from semtype.classify.learners import Sample, fit_linear
from semtype.linear.logistic import fit_logistic
from semtype.linear.svm import column_sums, fit_svms

random = np.random.default_rng(0)
MATRIX = sparse.csr_array(random.random((150, 30)) * (random.random((150, 30)) < 0.2), dtype="f")
SCORES = MATRIX @ random.normal(size=(30, 20)) + random.normal(size=(150, 20)) / 2
TARGETS, ROWS = SCORES > 0.3, np.arange(20, 150)
DENSE = MATRIX.toarray().astype(float)[ROWS]


@pytest.mark.parametrize("loss", ["squared_hinge", "hinge"])
@pytest.mark.parametrize("scaled", [False, True])
def test_svms_are_liblinears(loss, scaled):
    random = np.random.default_rng(1)
    targets, costs = TARGETS[ROWS, :3], random.uniform(0.2, 2, (len(ROWS), 3))
    scales = random.uniform(0.1, 3, (30, 3)) if scaled else np.ones((30, 3))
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
        peer = LinearSVC(loss=loss, intercept_scaling=0.5, tol=1e-6, max_iter=10**6, random_state=0)
        peer.fit(DENSE * root, targets[:, column], costs[:, column])
        np.testing.assert_allclose(weights[:, column], peer.coef_[0] * root, atol=5e-3)
        assert intercepts[column] == pytest.approx(peer.intercept_[0], abs=5e-3)


def test_more_types_than_lanes_at_liblinears_default_tolerance():
    weights, _ = fit_linear("svm", Sample(MATRIX, ROWS, TARGETS[ROWS], np.ones(len(ROWS))), 1.0)
    for column in (0, 15, 16, 19):
        expected = LinearSVC().fit(DENSE, TARGETS[ROWS, column]).coef_[0]
        np.testing.assert_allclose(weights[:, column], expected, atol=0.05)


@pytest.mark.parametrize("binary", [False, True])
def test_column_sums_are_a_matrix_product(binary):
    expected = (DENSE > 0 if binary else DENSE).T @ SCORES[ROWS]
    np.testing.assert_allclose(column_sums(MATRIX, ROWS, SCORES[ROWS], binary), expected, atol=1e-4)


def test_the_shared_regression_is_scikit_learns_on_the_spelt_out_design():
    random = np.random.default_rng(2)
    inputs, weights = random.normal(size=(3, 100, 4)), random.random((100, 4))
    targets = inputs[0] + random.normal(size=(100, 4)) + np.arange(4) > 1
    shared, own = _regress(inputs, targets, weights, np.zeros(3), 2.0, 2.0)
    design = np.hstack([inputs.reshape(3, -1).T, np.tile(np.eye(4), (100, 1))])
    peer = LogisticRegression(fit_intercept=False, tol=1e-9)
    peer.fit(design, targets.ravel(), weights.ravel() / 2)
    np.testing.assert_allclose(np.append(shared, own), peer.coef_[0], atol=1e-3)


@pytest.mark.parametrize("dense", [False, True])
def test_logistic_regressions_are_liblinears(dense):
    targets = np.tile(TARGETS[ROWS], 2)  # more than are solved at once
    costs = np.random.default_rng(3).uniform(0, 3, targets.shape) * (ROWS > 30)[:, None]
    matrix = DENSE + 3 * DENSE[:, :1] - 1 if dense else MATRIX[ROWS]
    weights, intercepts = fit_logistic(matrix, targets, costs)
    for column in (0, 31, 32, 39):
        peer = LogisticRegression(solver="liblinear", tol=1e-8)
        peer.fit(matrix, targets[:, column], costs[:, column])
        np.testing.assert_allclose(weights[:, column], peer.coef_[0], atol=0.05)
        assert intercepts[column] == pytest.approx(peer.intercept_[0], abs=0.05)
