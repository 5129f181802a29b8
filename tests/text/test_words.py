import re
from collections import Counter

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import CountVectorizer

from semtype.core.arrays import TEXT, TEXT_LIST
from semtype.text import normal
from semtype.text.ngrams import ngrams
from semtype.text.normal import folded_names, is_alphabetic, name_words, strip_accents
from semtype.text.words import joined_phrases, tags, words


def spelled(tokens):
    vocabulary = tokens.vocabulary.to_pylist()
    rows = np.split(tokens.ids, tokens.offsets[1:-1]) if len(tokens) else []
    return [[vocabulary[word] for word in row] for row in rows]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Hello, World! hello", ["hello", "world", "hello"]),
        ("दिल्ली में", ["दिल्ली", "में"]),
        ("東京、大阪", ["東京", "大阪"]),
        ("Straße STRASSE İstanbul", ["strasse", "strasse", "istanbul"]),
        ("cafe\u0301 CAFÉ ＡＢＣ", ["café", "café", "abc"]),
        ("gig upcoming:event=123 geo:lat=1.5", ["gig"]),
        ("love❤️ Nike™ fes\u00adtival\u00a0day", ["love", "nike", "festival", "day"]),
        ("", []),
        (None, []),
    ],
)
def test_known_words(text, expected):
    assert spelled(words(pa.array([text], TEXT))) == [expected]


LINES = st.none() | st.text("abcXYZé東 ,.\t\n1", max_size=30)


@given(st.lists(st.tuples(LINES, st.none() | st.lists(LINES, max_size=3)), max_size=12))
def test_words_match_a_regular_expression(rows):
    titles, lists = pa.array([r[0] for r in rows], TEXT), pa.array([r[1] for r in rows], TEXT_LIST)
    texts = [" ".join(filter(None, [title, *(more or [])])) for title, more in rows]
    tokens = words(titles, lists)
    expected = [re.findall(r"\w+", text.lower()) for text in texts]
    assert spelled(tokens) == expected
    assert tokens.vocabulary.to_pylist() == sorted({word for row in expected for word in row})
    for row, counts in zip(expected, tokens.counts().toarray(), strict=True):
        assert Counter(dict(zip(tokens.vocabulary.to_pylist(), counts, strict=True))) == Counter(
            row
        )


def test_words_of_a_slice_longer_than_a_batch():
    column = pa.array([f"w{i} " * 50 for i in range(9000)], TEXT)[3:]
    assert spelled(words(column)) == [[f"w{i}"] * 50 for i in range(3, 9000)]


def test_tags_take_flickrs_normal_form():
    column = pa.array([["New York", "rock'n'roll", "geo:city=New York", "!!", "Köln"], None, []])
    assert spelled(tags(column)) == [["newyork", "rocknroll", "köln"], [], []]
    assert spelled(words(column)) == [["new", "york", "rock", "n", "roll", "köln"], [], []]


def test_accent_and_length_rules_spare_other_scripts():
    vocabulary = pa.array(["málaga", "αθήνα", "ёлка", "łódź", "दिल्ली", "ガ", "서울", "ab"], TEXT)
    bare = ["malaga", "αθηνα", "елка", "lodz", "दिल्ली", "ガ", "서울", "ab"]
    assert strip_accents(vocabulary).to_pylist() == bare
    assert is_alphabetic(vocabulary).tolist() == [True] * 4 + [False] * 3 + [True]


def test_the_quick_paths_for_common_letters_agree_with_the_general_ones(monkeypatch):
    letters = [chr(code) for code in [*range(0x80, 0x3100), 0x4E00, 0x9FA5, 0xAC00, 0xD7A3]]
    strings = pa.array([f"A{letter} é{letter}" for letter in letters], TEXT)
    quick = normal.folded(strings, " "), folded_names(strings, "")
    for pattern in ("_PLAIN", "_ACCENTED_LATIN"):
        monkeypatch.setattr(normal, pattern, "^$")
    assert quick == (normal.folded(strings, " "), folded_names(strings, ""))


def test_only_tags_of_several_words_are_joined():
    column = pa.array(
        [["Port Macquarie", "jazz", " Köln!", "geo:city=New York"], None, ["hip-hop"]]
    )
    assert spelled(joined_phrases(column)) == [["portmacquarie"], [], ["hiphop"]]


def test_spellings_of_a_name_fold_alike():
    names = pa.array(["Brøndby I.F.", "BRONDBY IF", "?", None], TEXT)
    assert folded_names(names, "").to_pylist() == ["brondbyif", "brondbyif", None, None]
    assert name_words("Brøndby I.F.") == name_words("brondby-IF") == ("brondby", "if")
    assert name_words("?") == ()


def test_rewrite_and_over():
    tokens = words(pa.array(["a b c", "c a"]))
    assert spelled(tokens.rewrite(pa.array([["x", "y"], None, ["x"]]))) == [
        list("xyx"),
        list("xxy"),
    ]
    assert spelled(tokens.rewrite(pa.array(["z", None, "c"]))) == [["z", "c"], ["c", "z"]]
    assert tokens.over(pa.array(["c", "q", "a"])).ids.tolist() == [2, 0, 0, 2]


@given(st.lists(st.text("abé東🎵", min_size=3, max_size=9), min_size=1, max_size=8))
def test_ngrams_match_scikit_learn(vocabulary):
    analyse = CountVectorizer(analyzer="char_wb", ngram_range=(2, 5)).build_analyzer()
    rows = spelled(ngrams(pa.array(vocabulary), 2, 5, pad=True))
    assert [sorted(row) for row in rows] == [sorted(analyse(word)) for word in vocabulary]
