import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import normalized_mutual_info_score

from semtype import InputError, score
from semtype.measures.clustering import bcubed_f, nmi, pairwise_f


def table(text):
    """Rows such as `e1:1:soccer`: an event, a photo and perhaps a topic."""
    rows = [row.split(":") for row in text.split()]
    names = ["event_id", "photo_id", "topic"][: len(rows[0]) if rows else 2]
    return pa.table({n: pa.array([r[i] for r in rows], pa.string()) for i, n in enumerate(names)})


@given(st.lists(st.tuples(st.integers(-1, 4), st.integers(-1, 4)), min_size=1))
def test_measures_agree_with_their_definitions(pairs):
    found, true = np.array(pairs).T
    ours, theirs = found[:, None] == found, true[:, None] == true
    precision, recall = (((ours & theirs).sum(1) / side.sum(1)).mean() for side in (ours, theirs))
    assert bcubed_f(found, true) == pytest.approx(2 * precision * recall / (precision + recall))
    both, a, b = (np.triu(side, 1).sum() for side in (ours & theirs, ours, theirs))
    assert pairwise_f(found, true) == pytest.approx(2 * both / (a + b) if a + b else 1)
    assert nmi(found, true) == pytest.approx(normalized_mutual_info_score(true, found), abs=1e-9)


def test_a_topic_is_scored_over_the_photos_of_either_side():
    truth = table("a:1:soccer a:2:soccer b:3:soccer c:4:music")
    scores = score(table("x:1:soccer x:2:soccer x:4:soccer y:9:soccer"), truth)
    soccer = scores.topics["soccer"]
    assert (soccer.precision, soccer.recall, soccer.f) == pytest.approx((2 / 4, 2 / 3, 4 / 7))
    assert soccer.nmi == pytest.approx(normalized_mutual_info_score([*"aab--"], [*"xx-xy"]))
    assert scores.topics["music"].f == 0
    assert (scores.clustering.precision, scores.clustering.recall) == (3 / 4, 3 / 4)


def test_events_without_topics_take_that_of_their_photos():
    scores = score(table("x:1 x:2 x:8 y:4 z:9"), table("a:1:soccer a:2:soccer c:4:music"))
    assert [each.precision for each in scores.topics.values()] == [1, 2 / 3]
    assert "no topics" in scores.notes[0]


def test_photos_that_were_not_found_are_not_one_group():
    scores = score(table(""), table("a:1 a:2"))
    assert (scores.topics["all"].f, scores.clustering.pairwise_f) == (0, 0)


@pytest.mark.parametrize(
    ("found", "truth", "message"),
    [("x:1 y:1", "a:1", "more than one event, such as 1"), ("x:1", "", "no photos")],
)
def test_what_cannot_be_scored_is_refused(found, truth, message):
    with pytest.raises(InputError, match=message):
        score(table(found), table(truth))


def event_counts(found, truth, ignore):
    """The definition of event F, in sets."""
    found, truth = (
        [{p for p, e in enumerate(s) if e == n} for n in range(4)] for s in (found, truth)
    )
    ignore = ignore.union(*(event for event in truth if len(event) < 3))
    found = [event - ignore for event in found if len(event & ignore) < len(event) / 2]
    truth = [event - ignore for event in truth if event - ignore]
    matched = sum(len(a & b) > max(len(a), len(b)) / 2 for a in found for b in truth)
    return matched, len(found), len(truth)


@given(
    st.lists(st.tuples(st.integers(-1, 3), st.integers(-1, 3)), max_size=30),
    st.sets(st.integers(1, 30), max_size=8),
)
def test_events_match_as_defined(pairs, ignore):
    sides = np.array([(-1, 0), *pairs]).T
    tables = [table(" ".join(f"e{e}:{p}" for p, e in enumerate(s) if e >= 0)) for s in sides]
    events = score(*tables, ignore=map(str, ignore)).events
    counts = events.matched_events, events.found_events, events.true_events
    assert counts == event_counts(*sides, ignore)


def test_ignored_photos_count_neither_way():
    found = table("a:1 a:2 a:3 a:9 b:4 b:5 c:7 c:8 d:10")
    scores = score(found, table("x:1 x:2 x:3 y:4 y:6 y:11"), ignore=["7", "8", "9"])
    assert (scores.events.precision, scores.events.recall, scores.events.f) == (1 / 3, 0.5, 0.4)
    assert scores.clustering.precision == 4 / 6
