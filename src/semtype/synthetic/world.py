"""The seeded world that all synthetic data comes from: cities, spots and their words."""

import zlib
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.random import Generator

from semtype.core.arrays import TEXT, Array
from semtype.synthetic.words import (
    EVERYDAY_WORDS,
    TYPE_SHARES,
    TYPE_WORDS,
    TYPES,
    fractions,
    made_up_words,
)

# The first cities stand on real ones, so that maps look right. The others lie around them.
_REAL_CITIES = {
    "london": (51.507, -0.128), "paris": (48.857, 2.352), "berlin": (52.520, 13.405),
    "madrid": (40.417, -3.704), "milan": (45.464, 9.190), "denver": (39.739, -104.990),
    "austin": (30.267, -97.743), "kyoto": (35.012, 135.768), "saopaulo": (-23.551, -46.633),
    "montreal": (45.502, -73.567), "delhi": (28.614, 77.209), "melbourne": (-37.814, 144.963),
    "atlanta": (33.749, -84.388), "beijing": (39.904, 116.407), "nairobi": (-1.286, 36.817),
    "mexicocity": (19.433, -99.133), "warsaw": (52.230, 21.012), "portland": (45.515, -122.679),
    "bangkok": (13.756, 100.502), "johannesburg": (-26.204, 28.047),
}  # fmt: skip
_KM_A_DEGREE = 111.2
_WORDS_A_TYPE = len(TYPE_WORDS) // len(TYPES)
_PILE_SHARE = 0.3  # photos placed by picking the spot from a list, so exactly on it
# Zipf's law as (exponent, offset). Those of spots give the full corpus its neighbourhood sizes.
_CITY_LAW = (1.0, 3.0)
_SPOT_LAW = (0.9, 8.0)
_WORD_LAW = (1.0, 10.0)


@dataclass(frozen=True, eq=False)
class World:
    """Cities and spots, the most popular first. Words are positions in `words`."""

    seed: int
    words: pa.Array  # the common words by rank, then those of types and cities
    common_word_count: int
    type_words: Array  # a row for each of TYPES, the most used first
    city_word: Array
    city_lat: Array
    city_lon: Array
    spot_city: Array
    spot_lat: Array
    spot_lon: Array
    spot_type: Array  # the position in TYPES of what the spot is mostly used for

    def random(self, purpose: str, number: int = 0) -> Generator:
        """An independent stream of random numbers for each purpose and number."""
        return np.random.default_rng([self.seed, zlib.crc32(purpose.encode()), number])

    def draw_spots(self, random: Generator, count: int) -> Array:
        """Spots, each as often as people take photos there."""
        return zipf(random, len(self.spot_lat), count, *_SPOT_LAW)

    def draw_points(self, random: Generator, spots: Array) -> tuple[Array, Array]:
        """The (lat, lon) of a photo at each spot: exactly on it, or some tens of metres off."""
        spread_km = random.lognormal(np.log(0.035), 0.9, len(spots))
        spread_km[random.random(len(spots)) < _PILE_SHARE] = 0
        return scatter(random, self.spot_lat[spots], self.spot_lon[spots], spread_km)

    def draw_common_words(self, random: Generator, count: int) -> Array:
        """Words that say nothing of place or type."""
        return zipf(random, self.common_word_count, count, *_WORD_LAW)

    def draw_type_words(self, random: Generator, types: Array) -> Array:
        """A word that goes with each of these types."""
        return self.type_words[types, zipf(random, _WORDS_A_TYPE, len(types), 1.0, 2.0)]

    def spot_words(self, spots: Array, ranks: Array) -> Array:
        """Each spot's word of that rank: 0 is its name, 1 its city, 2 and 5 go with its type."""
        fraction = fractions(spots * 1021 + ranks, 0)
        # A name is any word. The others lean to common ones, as other spots use them too.
        words = (np.where(ranks == 0, fraction, fraction**4) * self.common_word_count).astype(
            np.int64
        )
        city = np.flatnonzero(ranks == 1)
        words[city] = self.city_word[self.spot_city[spots[city]]]
        typed = np.flatnonzero((ranks == 2) | (ranks == 5))
        column = (fraction[typed] ** 2 * _WORDS_A_TYPE).astype(np.int64)
        words[typed] = self.type_words[self.spot_type[spots[typed]], column]
        return words


def make_world(
    seed: int = 0, *, cities: int = 5_000, spots: int = 2_000_000, words: int = 4_000_000
) -> World:
    """A world. The default sizes suit a corpus like the first paper's.

    With no more `words` than `EVERYDAY_WORDS` and up to twenty cities, every word is a plain one.
    """
    random = np.random.default_rng(seed)
    real_cities = min(cities, len(_REAL_CITIES))
    anchors = np.array(list(_REAL_CITIES.values()))[np.arange(cities) % real_cities]
    away_km = np.where(np.arange(cities) < real_cities, 0, 350)
    city_lat, city_lon = scatter(random, anchors[:, 0], anchors[:, 1], away_km)
    spot_city = zipf(random, cities, spots, *_CITY_LAW).astype(np.int32)
    spread_km = random.lognormal(np.log(4), 0.8, spots)
    spot_lat, spot_lon = scatter(random, city_lat[spot_city], city_lon[spot_city], spread_km)

    type_words = words + np.arange(len(TYPE_WORDS)).reshape(len(TYPES), -1)
    city_word = words + type_words.size + np.arange(cities)
    parts = [
        pa.array(EVERYDAY_WORDS[:words], TEXT),
        made_up_words(np.arange(len(EVERYDAY_WORDS), words)),
        pa.array(TYPE_WORDS, TEXT),
        pa.array(list(_REAL_CITIES)[:real_cities], TEXT),
        made_up_words(city_word[real_cities:]),
    ]
    return World(
        seed=seed,
        words=pa.concat_arrays(parts),
        common_word_count=words,
        type_words=type_words,
        city_word=city_word,
        city_lat=city_lat,
        city_lon=city_lon,
        spot_city=spot_city,
        spot_lat=spot_lat,
        spot_lon=spot_lon,
        spot_type=random.choice(len(TYPES), spots, p=TYPE_SHARES).astype(np.int8),
    )


def zipf(random: Generator, ranks: int, count: int, exponent: float, offset: float) -> Array:
    """`count` ranks below `ranks`, with chances that fall as (rank + offset) ** -exponent."""
    share, last = random.random(count), ranks + offset
    if exponent == 1:
        drawn = offset * np.exp(share * np.log(last / offset))
    else:
        power = 1 - exponent
        drawn = (offset**power + share * (last**power - offset**power)) ** (1 / power)
    return (drawn - offset).astype(np.int64).clip(0, ranks - 1)


def scatter(
    random: Generator, lat: Array, lon: Array, spread_km: Array | float
) -> tuple[Array, Array]:
    """Points moved by a Gaussian step, and rounded to six decimals as Flickr rounds them."""
    north, east = random.standard_normal((2, len(lat))) * (spread_km / _KM_A_DEGREE)
    moved_lon = (lon + east / np.cos(np.radians(lat)) + 180) % 360 - 180
    return (lat + north).clip(-89, 89).round(6), moved_lon.round(6)
