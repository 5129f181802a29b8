from semtype.synthetic.collection import make_collection
from semtype.synthetic.world import make_world


def make(seed, **variant):
    return make_collection(make_world(seed, cities=5, spots=300, words=3000), 3000, **variant)


def test_a_collection_repeats_with_its_seed_and_its_answers_fit_it():
    made = make(0)
    assert made.photos.table.equals(make(0).photos.table)
    assert not made.photos.table.equals(make(1).photos.table)
    assert made.query.mistakes() == []
    tables = made.truth, made.all_events, made.photos.table
    truth, all_events, photos = (set(table["photo_id"].to_pylist()) for table in tables)
    assert set() < truth < all_events < photos
    assert len(photos) == 3000


def test_variants_take_evidence_away():
    photos = make(0, users=False, geotag_share=0, times=False).photos
    assert not any(photos.has(name) for name in ("user", "lat", "uploaded"))
    assert {taken.hour for taken in photos.column("taken").to_pylist()} == {0}
