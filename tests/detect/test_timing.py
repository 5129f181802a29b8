import numpy as np

from semtype.detect import timing


def test_a_nights_posterior_is_the_sum_over_its_hypotheses():
    random = np.random.default_rng(0)
    density = timing.densities(random.uniform(15, 25, 5), np.zeros(5, int))
    strength, hours, happens = random.lognormal(0, 1, 5), timing.usual_hours(), 0.3
    crowds, shares = timing._CROWDS, timing._CROWD_SHARES

    def joint(pairs):
        factors = 1 + (density * strength[:, None])[pairs, :, None] * crowds
        return happens * np.outer(hours, shares * np.exp(-crowds)) * factors.prod(axis=0)

    rates, posterior = timing.weigh_nights(
        np.array([0, 5]), density, strength, hours[None], np.array([happens])
    )
    everyone, others = joint(slice(None)), joint(slice(1, None))
    np.testing.assert_allclose(posterior[0], everyone.sum(1) / (everyone.sum() + 1 - happens))
    expected = (others * np.outer(density[0], crowds)).sum() / (others.sum() + 1 - happens)
    np.testing.assert_allclose(rates[0], expected)


def test_each_hypothesis_is_a_density():
    hours = np.arange(-40, 80, 0.05)
    totals = timing.densities(hours, np.zeros(len(hours), int)).sum(axis=0) * 0.05
    np.testing.assert_allclose(totals, 1, atol=0.01)
