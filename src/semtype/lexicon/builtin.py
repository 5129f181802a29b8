"""The built-in word lists, read from the TOML files beside this one."""

import tomllib
from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

TYPES = ("Music", "Sports", "Festival", "Stage", "Fair", "Conference", "Protest", "Social")
STRENGTHS = {"words": 1.0, "hints": 0.5, "weak": 0.25}
ENGLISH = "en"


class WordList(NamedTuple):
    """Words or phrases of one language that mean one thing."""

    language: str
    meaning: str  # a key of the language files, such as `types.Music`, `everyday.food` or `stop`
    strength: float
    words: tuple[str, ...]


def _read(path: Any) -> dict[str, Any]:
    return tomllib.loads(path.read_text("utf-8"))


@cache
def _languages() -> dict[str, dict[str, Any]]:
    paths = sorted((files(__package__) / "languages").iterdir(), key=lambda path: path.name)
    return {p.name.removesuffix(".toml"): _read(p) for p in paths if p.name.endswith(".toml")}


@cache
def _noise() -> dict[str, Any]:
    return _read(files(__package__) / "noise.toml")


@cache
def topics() -> dict[str, dict[str, str]]:
    """Further subjects by which people name their types, such as Film or Volunteering."""
    return _read(files(__package__) / "topics.toml")


def endings(language: str) -> list[tuple[str, str]]:
    """A language's inflections, as what to cut from the end of a word and what to add."""
    rules = _languages().get(language, {}).get("endings", "").split()
    return [(rule.rpartition(">")[0], rule.rpartition(">")[2]) for rule in rules]


def noise_pattern() -> str:
    return f"^({'|'.join(_noise()['patterns'])})$"


def word_lists() -> Iterator[WordList]:
    yield WordList(ENGLISH, "noise", 1.0, tuple(_noise()["words"].split()))
    for language, keys in _languages().items():
        for meaning in ("stop", "plain"):
            yield WordList(language, meaning, 1.0, tuple(keys.get(meaning, "").split()))
        graded = {f"types.{name}": lists for name, lists in keys["types"].items()}
        for meaning, lists in {**graded, "event": keys["event"]}.items():
            for grade, text in lists.items():
                yield WordList(language, meaning, STRENGTHS[grade], tuple(text.split()))
        for section in ("everyday", "places"):
            for key, text in keys[section].items():
                strength = STRENGTHS.get(key, 1.0)
                yield WordList(language, f"{section}.{key}", strength, tuple(text.split()))


def topic_names() -> Iterator[WordList]:
    """The words by which a type may be called. A list's meaning is its topic."""
    for topic, keys in topics().items():
        yield WordList(ENGLISH, topic, 1.0, tuple(keys["names"].split()))
    yield from _translated_topics("names", 1.0)


def topic_words() -> Iterator[WordList]:
    """The words that speak for a topic. In other languages than English, so do its names."""
    for topic, keys in topics().items():
        for grade, strength in STRENGTHS.items():
            yield WordList(ENGLISH, topic, strength, tuple(keys.get(grade, "").split()))
    yield from (words for words in _translated_topics("names", 1.0) if words.meaning != "other")
    yield from _translated_topics("hints", STRENGTHS["hints"])


def _translated_topics(key: str, strength: float) -> Iterator[WordList]:
    for language, keys in _languages().items():
        for topic, text in keys.get("topics", {}).get(key, {}).items():
            yield WordList(language, topic, strength, tuple(text.split()))
