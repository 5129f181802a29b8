import numpy as np
import pyarrow as pa
import pytest
from scipy.sparse import csr_array
from sklearn.feature_extraction.text import TfidfVectorizer

import semtype
from semtype.features import bag_of_words, tfidf
from semtype.features.context import Circumstances, Photographers
from semtype.features.credit import share_out
from semtype.features.memo import derived, remembering
from semtype.features.weighted_text import TypeNames, WeightedText, WeightedWords
from semtype.features.word_rules import WordRules
from tests.brute_force import haversine_km
from tests.event_samples import events_of, listings


def named(matrix, names):
    """Each row as {column name: value}."""
    names = names.to_pylist()
    return [{n: v for n, v in zip(names, row, strict=True) if v} for row in matrix.toarray()]


def unit(values):
    length = np.linalg.norm(list(values.values()))
    return pytest.approx({name: value / length for name, value in values.items()}, rel=1e-5)


def test_bag_of_words_counts_all_text_over_the_known_dictionary():
    known = events_of(
        event_id=["a", "a", "b"],
        title=["Jazz night", "JAZZ", "derby"],
        tags=[["jazz", "upcoming:event=1"], [], ["goal"]],
    )
    view = semtype.BagOfWords()
    rows = named(view.fit_transform(known), view.column_names())
    assert rows == [unit({"jazz": 3, "night": 1}), unit({"derby": 1, "goal": 1})]
    new = events_of(description=["goal goal night unheard", "unheard"])
    assert named(view.transform(new), view.column_names()) == [unit({"goal": 2, "night": 1}), {}]


def test_word_counts_do_not_depend_on_how_threads_share_the_events(monkeypatch):
    columns = listings(40)
    events = events_of(**columns, tags=[[venue, "jazz"] for venue in columns["venue"]])
    whole = bag_of_words.word_counts(events, joined_tags=True)
    monkeypatch.setattr(bag_of_words, "_LEAST_PHOTOS_A_THREAD", 1)
    with semtype.use_threads(3):
        shared = bag_of_words.word_counts(events, joined_tags=True)
    assert shared.vocabulary == whole.vocabulary
    assert "hall7" in whole.vocabulary.to_pylist()
    for part in ("indptr", "indices", "data"):
        np.testing.assert_array_equal(getattr(shared.matrix, part), getattr(whole.matrix, part))


def test_nearest_events_leave_out_the_event_itself_but_not_its_spot():
    events = events_of(
        types=[["a"], ["b", "c"], ["d"], ["a"], []],
        lat=[50, 50, 50.01, None, 50],
        lon=[4, 4, 4, None, 4],
    )
    view, far = semtype.NearestEvents(k=2), 1 / (1 + haversine_km(50, 4, 50.01, 4))
    rows = named(view.fit_transform(events), view.column_names())
    assert rows[0] == unit({"b": 1, "c": 1, "d": far})
    assert rows[1] == unit({"a": 1, "d": far})
    assert rows[3] == {}
    assert rows[4] == unit({"a": 1, "b": 1, "c": 1})


def test_nearest_documents_are_scaled_after_the_cut_and_known_by_text(tmp_path):
    def corpus(name, tags):
        photos = {"lat": [50, 50.001, 10][: len(tags)], "lon": [4.0] * len(tags), "tags": tags}
        return semtype.Corpus.build(pa.table(photos), tmp_path / name)

    first, second = events_of(lat=[50.0], lon=[4.0]), events_of(lat=[50.001], lon=[4.0])
    view = semtype.NearestDocuments(corpus("a.h5", [["park", "tree"], ["park", "pub"]]), k=1)
    assert named(view.transform(second), view.column_names()) == [unit({"park": 1, "pub": 1})]
    assert view.fit(first).column_names().to_pylist() == ["park", "tree"]
    view.corpus = corpus("b.h5", [["park", "tree"], ["park", "pub"], ["aardvark"]])
    assert named(view.transform(second), view.column_names()) == [{"park": 1}]


def test_weighted_text_is_scikit_learns_tfidf():
    titles = [f"{title} {title.split()[-1]}s café" for title in listings(60)["title"]]
    view = WeightedText()
    blocks = view.split(view.fit_transform(events_of(title=titles)))
    analyzers = [{}, {"analyzer": "char_wb", "ngram_range": (4, 4)}, {}]
    for block, length, analyzer in zip(blocks, view.lengths.values(), analyzers, strict=True):
        peer = TfidfVectorizer(sublinear_tf=True, strip_accents="unicode", **analyzer)
        expected = peer.fit_transform(titles).toarray() * length
        assert block.vocabulary.to_pylist() == peer.get_feature_names_out().tolist()
        np.testing.assert_allclose(block.matrix.toarray(), expected, rtol=1e-5)


def test_a_large_vocabulary_loses_its_rarest_terms(monkeypatch):
    monkeypatch.setattr(tfidf, "_MOST_TERMS", 3)
    view = WeightedWords().fit(events_of(title=["a b c", "a b d", "a e"]))
    assert view.column_names().to_pylist() == ["a", "b"]


@pytest.mark.parametrize(
    ("word", "pieces"),
    [
        ("東京の祭2024", ["東京", "京の", "の祭", "2024"]),
        ("ดนตรีสด", ["ดนตร", "นตรี", "ตรีส", "รีสด"]),
        ("祭", ["祭"]),
        ("दिल्ली", ["दिल्ली"]),
        ("حَفْلَة", ["حفلة"]),
        ("fête", ["fete"]),
    ],
)
def test_unspaced_scripts_are_cut_and_optional_marks_dropped(word, pieces):
    tokens = WordRules().segmented(pa.array(["first", word], pa.large_string())).take(np.array([1]))
    assert tokens.vocabulary.take(tokens.ids).to_pylist() == pieces


def test_ngram_sizes_follow_the_script():
    parts = WordRules().ngrams(pa.array(["jazz", "音楽", "فن"]))
    assert [set(row) for row in named(parts.matrix, parts.vocabulary)] == [
        {" jaz", "jazz", "azz "},
        {"音", "楽", "音楽"},
        {" فن", "فن ", " فن "},
    ]


def test_type_names_match_inflected_words_in_any_script():
    view = TypeNames().fit(events_of(types=[["Concerts"], ["演劇"]], title=["x", "y"]))
    rows = view.transform(events_of(title=["a concert", "今夜の演劇公演", "concrete"])).toarray()
    assert (rows > 0.4).tolist() == [[True, False], [False, True], [False, False]]


def test_circumstances_name_times_sizes_and_places():
    events = events_of(
        event_id=["a", "a", "b", "c"],
        taken=["2024-05-11 20:30", "2024-05-11 23:50", "1969-12-01", None],
        lat=[50, 50.004, None, None],
        lon=[4, 4, None, None],
        user=["ann", "ann", "bo", None],
    )
    view = Circumstances()
    long, dated, bare = map(set, named(view.fit_transform(events), view.column_names()))
    times = {"Saturday", "month 5", "hour 20", "hour 23", "hours 20-24"}
    assert long == times | {"photos 2+", "lasts 3+ h", "spans 200+ m", "at 50.002 4"}
    assert (dated, bare) == ({"Monday", "month 12"}, set())
    view = Photographers()
    assert named(view.fit_transform(events), view.column_names()) == [
        {"by ann": 1},
        {"by bo": 1},
        {},
    ]


def test_credit_goes_to_items_in_proportion():
    credit = csr_array(np.array([[6.0, 1.0], [0.0, 2.0]]))
    items, makeup = csr_array(np.array([[1.0, 2.0], [5.0, 1.0]])), csr_array([[1.0, 0], [1, 1]])
    assert share_out(credit, items, makeup).toarray().tolist() == [[2, 5], [0, 2]]


def test_subsets_of_remembering_events_compute_nothing_again():
    calls = []

    def latitudes(events):
        calls.append(len(events))
        return events.photo_values("lat")

    columns = listings(10)
    events = remembering(events_of(**columns))
    assert derived(events[2:][[1, 3]], latitudes).tolist() == columns["lat"][[3, 5]].tolist()
    derived(events, latitudes)
    assert calls == [10]
