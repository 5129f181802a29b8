import numpy as np
import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from semtype.core.arrays import TEXT
from semtype.core.threads import ordered_map, use_threads
from semtype.text.vocabulary import Interner, encode, hashes, lookup, sorted_ranks

STRINGS = st.lists(st.none() | st.text("a\0é", max_size=40), max_size=60)


@given(STRINGS)
def test_encode_matches_a_sorted_set(strings):
    ids, distinct = encode(pa.array(strings, TEXT))
    expected = sorted(set(strings) - {None})
    assert distinct.to_pylist() == expected
    assert ids.tolist() == [-1 if s is None else expected.index(s) for s in strings]
    assert lookup(pa.array(strings, TEXT), distinct).tolist() == ids.tolist()


@given(STRINGS, STRINGS)
def test_lookup_matches_a_dictionary_whichever_side_is_longer(strings, known):
    known = list(dict.fromkeys(known))
    places = {string: place for place, string in enumerate(known) if string is not None}
    found = lookup(pa.array(strings + known[:3], TEXT), pa.array(known, TEXT))
    assert found.tolist() == [places.get(string, -1) for string in strings + known[:3]]


def test_sorting_in_shares_matches_python():
    numbers = np.random.default_rng(1).zipf(1.1, 300_000)
    strings = [None if n == 2 else f"{n % 977}é{n}" * (n > 1) for n in numbers.tolist()]
    with use_threads(3):
        ranks, distinct = sorted_ranks(pa.array(strings, TEXT))
    assert distinct.to_pylist() == sorted(set(strings) - {None})
    assert distinct.take(pa.array(ranks, mask=ranks < 0)).to_pylist() == strings


def test_ids_survive_growth():
    numbers = np.random.default_rng(0).integers(0, 30_000, 100_000)
    strings = [f"{n}" * (1 + n % 40) for n in numbers]
    interner, expected = Interner(2), {}
    ids = [interner.add(pa.array(strings[i : i + 7000])) for i in range(0, len(strings), 7000)]
    assert np.concatenate(ids).tolist() == [expected.setdefault(s, len(expected)) for s in strings]
    assert interner.strings().to_pylist() == list(expected)


def test_hashes_depend_on_the_text_alone():
    strings = ["", "a", "a\0", "abcdefgh", "abcdefghi", "a"]
    together = hashes(pa.array(strings)).tolist()
    assert together == [hashes(pa.array([s]))[0] for s in strings]
    assert len(set(together)) == 5


def test_threads_that_share_an_interner_agree():
    numbers = np.random.default_rng(0).zipf(1.1, (16, 20_000))
    batches = [pa.array([f"{n}é" * (1 + n % 7) for n in row], TEXT) for row in numbers.tolist()]
    interner = Interner(2)
    with use_threads(4):
        ids = np.concatenate(list(ordered_map(interner.add_shared, batches)))
    assert interner.strings().take(ids) == pa.concat_arrays(batches)
    assert len(interner) == len(np.unique(numbers))
