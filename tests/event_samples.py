"""Small typed events for the tests of views and models."""

from functools import cache

import numpy as np
import pyarrow as pa

import semtype
from semtype.synthetic.corpus import corpus_batches
from semtype.synthetic.events import make_events
from semtype.synthetic.world import make_world


def events_of(**columns):
    """Events from columns, through the reader."""
    return semtype.read_events(pa.table(columns))


@cache
def world():
    return make_world(cities=5, spots=300, words=3000)


@cache
def synthetic_split():
    """500 paper-shaped events to train on, and 200 to test."""
    events = make_events(world(), 700, most_photos=8)
    return events[:500], events[500:]


def synthetic_corpus(path, photos=3000):
    return semtype.Corpus.build(pa.Table.from_batches(corpus_batches(world(), photos)), path)


def listings(count, seed=0):
    """Columns of one-photo events of three types, whose words and venues both hint at the type."""
    random = np.random.default_rng(seed)
    hints = {"music": ["guitar", "band"], "sport": ["goal", "match"], "talk": ["slides", "keynote"]}
    kinds = random.integers(3, size=count)
    types = np.array(list(hints))[kinds].tolist()
    venues = np.where(random.random(count) < 0.8, kinds, random.integers(3, size=count))
    venues = 5 * venues + random.integers(5, size=count)
    noise = random.integers(200, size=(count, 4))
    return {
        "event_id": [f"e{seed}-{number}" for number in range(count)],
        "types": types,
        "title": [
            " ".join([*(f"w{word}" for word in words), random.choice(hints[name])])
            for name, words in zip(types, noise, strict=True)
        ],
        "lat": 50 + venues / 50,
        "lon": np.full(count, 4.0),
        "venue": [f"hall {venue}" for venue in venues],
    }


def blanks(count):
    """Titles that all differ and say nothing."""
    return [f"w{number}" for number in range(count)]
