import pytest

from semtype.detect.outings.terms import read_text
from semtype.lexicon import load_lexicon
from tests.detect.scenes import collection, outing


@pytest.mark.parametrize(
    ("title", "tags", "expected"),
    [
        ("Night at Camp Nou", "", {"night", "campnou"}),
        ("Fleet Foxes live", "fleetfoxes", {"fleetfoxes", "live"}),
        ("IMG_8152 DSC0123 80mm Canon EOS400D 2009", "upcoming:event=1", set()),
        ("", "mgm lumixtz10", {"mgm"}),
        ("U2 in Fòrum", "", {"u2", "forum"}),
        ("", "CampNou2009 romania", {"campnou2009", "campnou", "romania"}),
        ("Madrid Maya", "", {"madridmaya"}),
        ("दिल्ली", "", {"दिल्ली"}),
        ("今日は東京へ", "東京", {"今日は東京へ", "東京"}),
    ],
)
def test_terms(title, tags, expected):
    photos = collection(outing("a", "01 10:00", tags, photos=1, title=title))
    names = ["Camp Nou", "U2", "Roma", "Madrid", "Madrid Maya", "!!!"]
    text = read_text(photos, load_lexicon(), names)
    tokens = text.phrases.rewrite(text.terms)
    assert set(tokens.vocabulary.take(tokens.ids).to_pylist()) == expected
