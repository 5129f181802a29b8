import pytest

from semtype.core.errors import InputError
from semtype.lexicon import builtin, load_lexicon
from semtype.lexicon.topics import topics_of
from tests.lexicon.test_matching import match, strength


def best(lexicon, *texts):
    types = match(*texts, lexicon=lexicon).types
    clear = (types == types.max(axis=1, keepdims=True)).sum(axis=1) == 1
    return [lexicon.types[t] if c else None for t, c in zip(types.argmax(1), clear, strict=True)]


@pytest.fixture
def from_file(tmp_path):
    def load(text, encoding="utf-8"):
        (tmp_path / "types.toml").write_text(text, encoding)
        return load_lexicon(str(tmp_path / "types.toml"))

    return load


@pytest.mark.parametrize("names", ["Music,Sports", " Music ; Sports,", ["Music", "Sports"]])
def test_names_replace_the_built_in_types(names):
    lexicon = load_lexicon(names)
    assert lexicon.types == ("Music", "Sports")
    assert best(lexicon, "Konzert", "marathon", "wedding") == ["Music", "Sports", None]
    assert match("wedding", lexicon=lexicon).event[0] == 1


def test_builtin_is_the_default():
    assert load_lexicon("builtin").types == load_lexicon().types == builtin.TYPES


@pytest.mark.parametrize(
    ("name", "topics"),
    [
        ("Concerts", {"music": 1}),
        ("Food & Drink", {"food": 1}),
        ("Kinderveranstaltungen", {"family": 1}),
        ("Exposiciones", {"exhibition": 1}),
        ("Выставки", {"exhibition": 1}),
        ("교육/체험", {"education": 1}),
        ("Basketball", {"sports": 0.5}),
        ("Special Events", {}),
        ("T17", {}),
    ],
)
def test_a_name_stands_for_its_topics(name, topics):
    assert topics_of([name]) == [topics]


def test_a_name_in_one_language_brings_the_words_of_others():
    lexicon = load_lexicon("Cinéma,Führungen")
    assert best(lexicon, "documentary", "映画", "visita guiada") == ["Cinéma"] * 2 + ["Führungen"]


@pytest.mark.parametrize(
    ("names", "texts"),
    [
        ("Dance,Theatre", ["ballet", "pantomime"]),
        ("Yoga,Fitness", ["yoga", "workout"]),
        ("Basketball,Sports", ["basketball", "marathon"]),
        ("Music Festival,Music", ["music festival", "concert"]),
    ],
)
def test_the_narrower_type_keeps_its_words(names, texts):
    assert best(load_lexicon(names), *texts) == names.split(",")


def test_other_takes_the_types_that_no_name_does():
    assert best(load_lexicon("Music,Other"), "concert", "wedding") == ["Music", "Other"]


def test_topic_files_name_only_topics_and_lists_that_exist():
    assert {words.meaning for words in builtin.topic_words()} == set(builtin.topics())
    borrowed = {
        meaning
        for keys in builtin.topics().values()
        for meaning in f"{keys.get('takes', '')} {keys.get('shares', '')}".split()
    }
    assert borrowed <= {words.meaning for words in builtin.word_lists()}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_a_file_gives_types_with_graded_words(from_file, encoding):
    lexicon = from_file(
        'Zorb = ["zorbing", "hamster ball"]\n[Quux]\nwords = "quuxing"\nhints = ["frob"]', encoding
    )
    assert lexicon.types == ("Zorb", "Quux")
    assert strength("#HamsterBalls", "Zorb", lexicon) == 1
    assert strength("frob", "Quux", lexicon) == 0.5


def test_a_file_extends_the_built_in_types(from_file):
    lexicon = from_file('extend = true\nmusic = ["shindig"]\nBoats = ["regatta"]\nignore = ["gig"]')
    assert set(lexicon.types) == {*builtin.TYPES, "Boats"}
    assert best(lexicon, "shindig", "Konzert", "regatta") == ["Music", "Music", "Boats"]
    assert match("gig", lexicon=lexicon).event[0] < 0.2


def test_a_file_can_do_without_the_built_in_words(from_file):
    lexicon = from_file('builtin = false\nMusic = ["shindig"]\n"Arts/Exhibits" = []')
    assert best(lexicon, "shindig", "exhibit") == ["Music", "Arts/Exhibits"]
    assert match("concert", lexicon=lexicon).event[0] == 0


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Music: concert", "is not TOML"),
        ("", "between 1 and"),
        ("Music = 3", "must be a list of words"),
        ("Music = [3]", "not text in quotes"),
        ('Music = ["?!"]', "no letter or digit"),
        ('Music = ["a"]\nmusic = ["b"]', "named twice"),
        ('"A|B" = ["a"]', "cannot name a type"),
        ('extend = "yes"', "true or false"),
        ("extend = true\nbuiltin = false", "contradict"),
        ('[Music]\nwords = ["a"]\nextend = true', "above the first"),
    ],
)
def test_a_bad_file_is_refused_with_the_cause(from_file, text, cause):
    with pytest.raises(InputError, match=cause):
        from_file(text)


def test_a_missing_file_is_not_taken_for_a_name():
    with pytest.raises(InputError, match="cannot be read"):
        load_lexicon("tpyes.toml")
