import csv
import gzip
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from scipy.spatial import cKDTree

from semtype.core.tables import PHOTO_COLUMNS
from semtype.core.threads import use_threads
from semtype.geo.sphere import chord_of_km, unit_vectors
from semtype.synthetic.corpus import BATCH_PHOTOS, PAPER_PHOTOS, corpus_batches, query_points
from semtype.synthetic.world import make_world

SMALL = make_world(cities=5, spots=300, words=30_000)


def corpus(world, count, **options):
    return pa.Table.from_batches(corpus_batches(world, count, **options))


@pytest.fixture(scope="module")
def world():
    return make_world()


@pytest.fixture(scope="module")
def sample(world):
    return corpus(world, 300_000)


def test_a_sample_scales_up_to_the_papers_neighbourhoods(world, sample):
    tree = cKDTree(unit_vectors(sample["lat"].to_numpy(), sample["lon"].to_numpy()))
    queries = unit_vectors(*query_points(world, 20_000))
    scale = PAPER_PHOTOS / len(sample)
    neighbours = scale * tree.query_ball_point(queries, chord_of_km(0.094), return_length=True)
    assert neighbours.mean() == pytest.approx(10_000, rel=0.15)
    assert 100 < np.median(neighbours) < 250


def test_three_photos_in_ten_pile_up_on_spots_and_the_largest_is_huge(world, sample):
    places = sample["lat"].to_numpy() + 1j * sample["lon"].to_numpy()
    piled = places[np.isin(places, world.spot_lat + 1j * world.spot_lon)]
    assert len(piled) / len(sample) == pytest.approx(0.3, abs=0.01)
    assert np.unique(piled, return_counts=True)[1].max() * PAPER_PHOTOS / len(sample) > 50_000


def test_half_of_a_photos_tags_are_its_spots_own(world, sample):
    pile = sample.filter(pc.field("lat") == world.spot_lat[0])
    own = world.words.take(world.spot_words(np.zeros(200, np.int64), np.arange(200)))
    local = pc.is_in(pc.list_flatten(pile["tags"]), own)
    assert pc.mean(local).as_py() == pytest.approx(0.5, abs=0.03)


def test_columns_have_the_photo_types_and_ids_are_distinct(sample):
    assert all(field.type == PHOTO_COLUMNS[field.name] for field in sample.schema)
    assert len(sample["photo_id"].unique()) == len(sample) == 300_000


def test_threads_do_not_change_the_corpus():
    with use_threads(1):
        alone = corpus(SMALL, 2 * BATCH_PHOTOS + 5, uncleaned=True)
    with use_threads(3):
        assert corpus(SMALL, 2 * BATCH_PHOTOS + 5, uncleaned=True) == alone


def test_cleaning_leaves_exactly_the_photos_asked_for():
    tiny_vocabulary = make_world(cities=5, spots=300, words=100)  # so that tag sets meet by chance
    rows = corpus(tiny_vocabulary, 8_000, uncleaned=True).to_pylist()
    good = [row for row in rows if row["tags"] and row["lat"] is not None and row["accuracy"] >= 15]
    assert len({(row["user"], frozenset(row["tags"])) for row in good}) == 8_000
    assert 0.9 * len(rows) < len(good) < len(rows) == len({row["photo_id"] for row in rows})


def tag_statistics(photos):
    """Of (user, tags) pairs."""
    photos = [(user, tuple(tags)) for user, tags in photos if tags]
    tags = [tag for _, tags in photos for tag in tags]
    return {
        "tags a photo": len(tags) / len(photos),
        "long": np.mean([len(tag.encode()) > 11 for tag in tags]),
        "long among the distinct": np.mean([len(tag.encode()) > 11 for tag in set(tags)]),
        "not ASCII": np.mean([not tag.isascii() for tag in tags]),
        "repeats": 1 - len(set(photos)) / len(photos),
        "in runs": np.mean([first == second for first, second in pairwise(photos)]),
    }


@pytest.fixture(scope="module")
def statistics(world):
    rows = corpus(world, BATCH_PHOTOS, uncleaned=True)
    return tag_statistics(zip(rows["user"].to_pylist(), rows["tags"].to_pylist(), strict=True))


def test_tags_have_the_shape_of_flickrs(statistics):
    flickr = {
        "tags a photo": 9, "long": 0.29, "long among the distinct": 0.5, "not ASCII": 0.024,
        "repeats": 0.66, "in runs": 0.57,
    }  # fmt: skip
    assert statistics == pytest.approx(flickr, rel=0.1)


def test_tags_have_the_shape_of_real_samples(statistics, data):
    photos = []
    for name, delimiter in (("parks-tags.tsv.gz", "\t"), ("lyon/photos.csv.gz", ",")):
        with gzip.open(data / "real" / name, "rt", encoding="utf-8", newline="") as file:
            rows = csv.DictReader(file, delimiter=delimiter)
            photos += [(row["user"], row["tags"].split(",")) for row in rows if row["tags"]]
    assert statistics == pytest.approx(tag_statistics(photos), rel=0.25)
