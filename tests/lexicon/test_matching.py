import pickle

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from semtype.core.arrays import TEXT
from semtype.lexicon import builtin, load_lexicon


def match(*strings, lexicon=None):
    return (lexicon or load_lexicon()).match(pa.array(strings, TEXT))


def strength(text, name, lexicon=None):
    lexicon = lexicon or load_lexicon()
    return match(text, lexicon=lexicon).types[0, lexicon.types.index(name)]


@pytest.mark.parametrize(
    ("name", "texts"),
    {
        "Music": [
            "Concerts",
            "Orgelkonzert",
            "concierto",
            "концерте",
            "夏のコンサート",
            "keikalla",
        ],
        "Sports": ["Half Marathon", "citymarathon2019", "campionato", "마라톤대회", "toernooi"],
        "Festival": ["Stadtfest", "tulipfestival2012", "feu d'artifice", "花火大会", "Karnawał"],
        "Stage": ["pièce de théâtre", "#standupcomedy", "Zirkus", "балет"],
        "Fair": ["Buchmesse", "trade-show", "博覽會", "comiccon"],
        "Conference": ["TEDxSomewhere", "Jahrestagung", "congreso", "συνέδριο"],
        "Protest": ["manifestación", "Grève", "mielenosoitus", "مظاهرة"],
        "Social": ["Ann & Bo's wedding", "Hochzeitsfeier", "casamento", "düğün", "결혼식에서"],
    }.items(),
)
def test_words_of_many_languages_name_their_type(name, texts):
    types = match(*texts).types
    assert types[:, builtin.TYPES.index(name)].min() >= 0.5


@pytest.mark.parametrize(
    "text",
    ["concerted", "paradise", "manifesto", "protestant", "fairy", "husband", "of course",
     "Festung", "golf course", "https://example.org/concert", "lastfm:event=123"],
)  # fmt: skip
def test_look_alikes_are_no_events(text):
    assert match(text).event[0] < 0.2


@pytest.mark.parametrize("word", ["live", "course", "salon", "stage", "match"])
def test_an_ambiguous_word_counts_for_less_than_a_clear_one(word):
    assert match(word).event[0] <= 0.5 * match("concert").event[0]


def test_a_phrase_settles_an_ambiguous_word():
    assert strength("live music", "Music") == strength("course à pied", "Sports") == 1
    assert strength("salon du livre", "Fair") == 1
    assert match("salon de thé").event[0] == 0
    assert strength("live, music", "Music") <= 0.5


@pytest.mark.parametrize("place", ["Festival Hall", "rue du Carnaval", "Marathon Street"])
def test_a_word_in_the_name_of_a_place_counts_for_little(place):
    found = match(place)
    assert 0 < found.event[0] <= 0.25 < found.place[0]


def test_the_collections_language_decides_a_shared_word():
    def messe(*words):
        return strength("messe", "Fair", load_lexicon().adapted_to(pa.array(words, TEXT)))

    def words_of(language):
        lists = (w for w in builtin.word_lists() if w.language == language)
        return [word for words in lists for word in words.words]

    assert messe(*words_of("de")) > 2 * messe(*words_of("fr"))


def test_everyday_subjects_noise_and_stop_words():
    found = match("Sonnenuntergang", "lumixtz10", "IMG_8152", "of the", "mgm", "")
    assert found.everyday.tolist() == [1, 0, 0, 0, 0, 0]
    assert found.noise.tolist() == [False, True, True, False, False, False]
    assert found.stop[:5].tolist() == [False, False, False, True, False]


def test_the_lexicon_is_broad():
    lists = [words for words in builtin.word_lists() if words.meaning.startswith("types.")]
    complete = [
        language
        for language in {words.language for words in lists}
        if len({w.meaning for w in lists if w.language == language and w.words}) == 8
    ]
    assert len(complete) >= 30
    assert len({word for words in lists for word in words.words}) > 5000


def test_every_word_that_names_a_type_is_found():
    for column, name in enumerate(builtin.TYPES):
        lists = (w for w in builtin.word_lists() if w[1:3] == (f"types.{name}", 1))
        words = np.array([word for listed in lists for word in listed.words])
        assert words[match(*words).types[:, column] == 0].tolist() == []


@given(
    st.lists(st.text(max_size=30) | st.sampled_from(["live music", "jazzfest", "花火"]), max_size=3)
)
def test_a_string_means_the_same_in_any_company(texts):
    together = match("concert", *texts)
    for row, text in enumerate(texts, 1):
        alone = match(text)
        assert np.array_equal(alone.types[0], together.types[row])
        assert alone.noise[0] == together.noise[row]


def test_a_pickled_lexicon_matches_alike():
    assert strength("Stadtfest", "Festival", pickle.loads(pickle.dumps(load_lexicon()))) == 1
