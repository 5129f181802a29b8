import numpy as np
import pytest

from semtype import Photos
from semtype.detect.outings.cutting import cut_outings
from semtype.detect.outings.terms import read_text
from semtype.lexicon import load_lexicon
from tests.detect.scenes import CLUB, GROUND, bystanders, collection, outing


def runs(photos):
    found = cut_outings(photos, read_text(photos, load_lexicon()))
    ids = photos.column("photo_id").take(found.photo_rows).to_pylist()
    names = [{i.split("-")[0] for i in part} for part in np.split(ids, found.offsets[1:-1])]
    return sorted("".join(sorted(part)) for part in names if part <= set("abc"))


@pytest.mark.parametrize(
    ("second", "expected"),
    [
        (outing("b", "02 00:05", "other words", user="u"), ["ab"]),
        (outing("b", "02 09:00", "owls", CLUB, user="u"), ["a", "b"]),
        (outing("b", "02 00:05", "owls", GROUND, user="u"), ["a", "b"]),
        (outing("b", "02 00:05", "owls", CLUB), ["a", "b"]),
    ],
    ids=["past midnight", "a long pause", "another place", "another person"],
)
def test_what_ends_an_outing(second, expected):
    assert runs(collection(outing("a", "01 23:20", "owls", CLUB, user="u"), second)) == expected


def test_without_users_interleaved_runs_part_by_their_words():
    photos = collection(
        outing("a", "01 20:00", "owls gig"), outing("b", "01 20:03", "fjord boat"), bystanders()
    )
    assert runs(Photos(photos.table.drop_columns("user"))) == ["a", "b"]


def test_a_photo_at_midnight_sharp_stays_in_its_outing():
    assert runs(collection(outing("a", "01 23:39", "owls"))) == ["a"]
