import os
import re
from collections import Counter

import numpy as np
import pytest

import semtype
from semtype.corpus import duplicates

PHOTOS = """photo_id,user,lat,lon,accuracy,tags
1,ann,48.85,2.35,16,"New York,jazz,JAZZ"
2,ann,48.86,2.35,16,"jazz,newyork"
3,bob,48.87,2.35,15,"jazz,newyork"
4,bob,48.87,2.35,14,coarse
5,bob,,,16,nowhere
6,bob,95,2.35,16,offglobe
7,bob,48.87,2.35,16,
8,bob,48.87,2.35,16,"upcoming:event=1,!!"
9,,48.88,2.35,,दिल्ली
10,,48.88,2.35,,दिल्ली
"""


@pytest.fixture
def photos(tmp_path):
    (tmp_path / "photos.csv").write_text(PHOTOS)
    return tmp_path / "photos.csv"


def kept_ids(corpus):
    return set(corpus.neighbours(0, 0, k=len(corpus)).photo_ids[0])


def test_each_rule_is_applied_and_counted(photos, tmp_path):
    corpus = semtype.Corpus.build(photos, tmp_path / "corpus.h5")
    assert corpus.cleaning.dropped == {
        "no valid coordinates": 2,
        "geotag accuracy under 15": 1,
        "no tags": 2,
        "same user and tags as another": 1,
    }
    assert kept_ids(corpus) in ({"1", "3", "9", "10"}, {"2", "3", "9", "10"})
    assert corpus.vocabulary.to_pylist() == ["jazz", "newyork", "दिल्ली"]
    assert len(corpus.arrays["tags/values"]) == 6


def test_flags_change_the_rules(cli, photos, tmp_path):
    output = tmp_path / "corpus.h5"
    result = cli("index", photos, "-o", output, "--min-accuracy", 0, "--keep-duplicates")
    assert "Kept 6 of 10 photos" in result.stderr
    assert kept_ids(semtype.Corpus.open(output)) == {"1", "2", "3", "4", "9", "10"}
    assert "dropped, no tags: 2" in cli("info", output).stdout


def test_rules_that_lack_their_column_are_named(build):
    summary = "\n".join(build([1.0], [2.0], [["a"]]).cleaning.lines())
    assert "no photo has an accuracy" in summary
    assert "no photo has a user" in summary


def test_nothing_left_is_an_error_that_says_why(build):
    with pytest.raises(semtype.InputError, match=r"(?s)No photo is left.*no tags: 1"):
        build([1.0], [2.0], [["?"]])


def test_an_input_is_not_overwritten(cli, photos):
    assert "also an input" in cli("index", photos, "-o", photos, status=1).stderr
    for output in (photos, "-", os.devnull):
        assert "ends in .h5" in cli("index", "other.csv", "-o", output, status=1).stderr
    assert photos.read_text() == PHOTOS


@pytest.mark.parametrize("row_bits", [9, 61])
def test_repeats_match_a_dictionary_even_when_hashes_collide(row_bits):
    random = np.random.default_rng(row_bits)
    users, sets = random.integers(12, size=(2, 500), dtype=np.uint64)
    keys = random.permutation(500).astype(np.uint64)
    first, packed = np.ones(500, bool), np.empty(500, np.uint64)
    packed = packed[: duplicates._pack(users, sets, 0, 1, np.uint64(row_bits), packed)]
    table = np.zeros(501, np.uint64)
    duplicates._mark_repeats(packed, np.uint64(row_bits), users, sets, keys, keys, table, first)
    least = {(users[row], sets[row]): row for row in np.argsort(keys)[::-1]}
    assert set(np.flatnonzero(first)) == {*least.values(), *np.flatnonzero(users == 0)}


def test_cleaning_matches_sets_in_python(build):
    random, words = np.random.default_rng(0), ["a", "A", "b", "ab", "x:y=z", "a long tag, this"]
    users = random.choice(["ann", "bob", None], 2000).tolist()
    tags = [random.choice(words, size).tolist() for size in random.integers(4, size=1999)]
    tags.append([f"t{n % 400}" for n in range(900, 0, -1)])
    corpus = build(*random.random((2, 2000)), tags, user=users)
    sets = [sorted({re.sub(r"\W", "", t.lower()) for t in row if "=" not in t}) for row in tags]
    groups = [(users[row] or row, *sets[row]) for row in range(2000)]
    kept = corpus.photos(range(len(corpus))).to_pydict()
    rows = list(map(int, kept["photo_id"]))
    assert kept["tags"] == [sets[row] for row in rows]
    assert Counter(groups[row] for row in rows) == {g: 1 for g in groups if len(g) > 1}
    assert corpus.cleaning.dropped["no tags"] == sets.count([])
    assert corpus.cleaning.duplicates == 2000 - sets.count([]) - len(corpus)
