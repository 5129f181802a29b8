import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from scipy.spatial import cKDTree

from semtype.core.tables import PHOTO_COLUMNS
from semtype.core.threads import use_threads
from semtype.geo.sphere import chord_of_km, unit_vectors
from semtype.synthetic.corpus import BATCH_ROWS, PAPER_PHOTOS, corpus_batches, query_points
from semtype.synthetic.world import make_world

SMALL = make_world(cities=5, spots=300, words=30_000)


def corpus(world, count, **options):
    return pa.Table.from_batches(corpus_batches(world, count, **options))


@pytest.fixture(scope="module")
def world():
    return make_world()


@pytest.fixture(scope="module")
def sample(world):
    return corpus(world, 500_000)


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


def test_photos_have_seven_tags_and_half_are_their_spots_own(world, sample):
    assert pc.mean(sample["tags"].combine_chunks().value_lengths()).as_py() == pytest.approx(
        7, 0.01
    )
    pile = sample.filter(pc.field("lat") == world.spot_lat[0])
    own = world.words.take(world.spot_words(np.zeros(200, np.int64), np.arange(200)))
    local = pc.is_in(pc.list_flatten(pile["tags"]), own)
    assert pc.mean(local).as_py() == pytest.approx(0.5, abs=0.03)


def test_columns_have_the_photo_types_and_ids_are_distinct(sample):
    assert all(field.type == PHOTO_COLUMNS[field.name] for field in sample.schema)
    assert len(sample["photo_id"].unique()) == len(sample) == 500_000


def test_threads_do_not_change_the_corpus():
    with use_threads(1):
        alone = corpus(SMALL, 2 * BATCH_ROWS + 5, dirty_share=0.1)
    with use_threads(3):
        assert corpus(SMALL, 2 * BATCH_ROWS + 5, dirty_share=0.1) == alone


def test_dirty_rows_break_each_cleaning_rule_equally():
    rows = corpus(SMALL, 20_000, dirty_share=0.2).to_pylist()
    tagged = [(row["user"], frozenset(row["tags"])) for row in rows if row["tags"]]
    faults = [
        len(rows) - len(tagged),
        sum(row["lat"] is None for row in rows),
        sum(row["accuracy"] < 15 for row in rows),
        len(tagged) - len(set(tagged)),
    ]
    assert faults == pytest.approx([1_000] * 4, rel=0.12)
