import numpy as np
import pyarrow.compute as pc
import pytest

from semtype.synthetic.names import act_names, sight_names, venue_names
from semtype.synthetic.words import EVERYDAY_WORDS, MOST_WORDS, TYPE_WORDS, TYPES, made_up_words
from semtype.synthetic.world import make_world, scatter, zipf


def test_made_up_words_are_all_different_and_plain():
    words = made_up_words(np.r_[0:600_000, MOST_WORDS - 1_000 : MOST_WORDS])
    assert len(words.unique()) == len(words)
    assert pc.all(pc.match_substring_regex(words, "^[a-zäéíøü]{7,30}$")).as_py()


def test_each_type_and_city_leads_with_its_real_words():
    world = make_world(cities=30, spots=100, words=1_000)
    sports = world.words.take(world.type_words[TYPES.index("Sports")]).to_pylist()
    assert sports[:2] == ["match", "race"]
    assert len(world.words.unique()) == len(world.words)
    assert world.words[world.city_word[1]].as_py() == "paris"
    assert (world.city_lat[1], world.city_lon[1]) == (48.857, 2.352)
    assert world.city_word[-1] == len(world.words) - 1


def test_a_small_world_has_only_plain_words():
    words = make_world(cities=1, spots=100, words=len(EVERYDAY_WORDS)).words.to_pylist()
    assert words == [*EVERYDAY_WORDS, *TYPE_WORDS, "london"]


@pytest.mark.parametrize("kind", ["Music", "Sports", "Comedy"])
def test_names_are_all_different(kind):
    numbers, types = np.arange(3_000), np.full(3_000, TYPES.index(kind))
    for names in (sight_names(numbers), venue_names(numbers, types), act_names(numbers, types)):
        assert len(names.unique()) == 3_000


def test_the_seed_decides_the_world():
    first, again, other = (make_world(seed, spots=50, words=100).spot_lat for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize("exponent", [0.6, 1.0])
def test_zipf_follows_its_law(exponent):
    counts = np.bincount(zipf(np.random.default_rng(0), 20, 400_000, exponent, 3))
    law = (np.arange(20) + 3.5) ** -exponent
    np.testing.assert_allclose(counts / counts.sum(), law / law.sum(), rtol=0.03)


def test_scatter_wraps_at_the_date_line():
    _, lon = scatter(np.random.default_rng(0), np.zeros(1_000), np.full(1_000, 179.99), 5)
    assert -180 <= lon.min() < -179.8
    assert 179.8 < lon.max() <= 180
