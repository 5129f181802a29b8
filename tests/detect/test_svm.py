import numpy as np
from sklearn.svm import LinearSVC

from semtype.detect.svm import dual_weights


def test_decisions_are_liblinears():
    random = np.random.default_rng(0)
    samples = random.random((40, 60)) * (random.random((40, 60)) < 0.2)
    signs = random.choice([-1, 0, 1], 40)
    gram = samples @ samples.T + 1
    peer = LinearSVC(C=100, tol=1e-8, max_iter=10**5).fit(samples[signs != 0], signs[signs != 0])
    decisions = gram @ dual_weights(gram, signs, 100)
    np.testing.assert_allclose(decisions, peer.decision_function(samples), atol=1e-3)
