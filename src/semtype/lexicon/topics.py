"""The words that a type gets from its name alone."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache

import numpy as np
import pyarrow as pa

from semtype.core.arrays import TEXT
from semtype.lexicon import builtin
from semtype.lexicon.builtin import STRENGTHS, WordList
from semtype.lexicon.matching import Matcher
from semtype.lexicon.senses import OWN, senses_of
from semtype.text.normal import name_words

_GENERIC, _CATCH_ALL = "generic", "other"
_HALF = STRENGTHS["hints"]
_CLEAR = 0.4  # the least strength at which a name counts as matched


def words_from_names(names: Sequence[str]) -> list[WordList]:
    """For each type: its name, and the words of the topics that the name stands for.

    A type gives up the words to which another has a narrower claim: beside Dance, Theatre loses
    `ballet`, though alone it takes all of Stage.
    """
    kept = builtin.TYPES if set(builtin.TYPES) <= set(names) else ()
    new = [name for name in names if name not in kept]
    topics = dict(zip(new, topics_of(new), strict=True)) if new else {}
    named = {topic for own in topics.values() for topic, share in own.items() if share == 1}
    taken = {f"types.{name}" for name in kept}.union(*(_listed(topic, "takes") for topic in named))
    by_meaning = defaultdict(list)
    for words in (*builtin.word_lists(), *builtin.topic_words()):
        by_meaning[words.meaning].append(words)
    claims = {t: {w for ws in by_meaning[t] if ws.strength == 1 for w in ws.words} for t in named}

    lists = []
    for name in names:
        meaning, own = f"types.{name}", topics.get(name, {})
        claimed = set().union(*(claims[topic] for topic in named - own.keys()))
        sources = {meaning: 1.0} if name in kept else _sources(own, taken)
        for source, share in sources.items():
            for language, _, strength, listed in by_meaning[source]:
                free = listed if source in own else tuple(w for w in listed if w not in claimed)
                lists.append(WordList(language, meaning, strength * share, free))
    lists += [words for name in new for words in name_as_words(name)]
    # A concert is an event even if Music is not asked for.
    spare = [words for source in _spare(taken) for words in by_meaning[source]]
    return lists + [words._replace(meaning="event") for words in spare]


def topics_of(names: Sequence[str]) -> list[dict[str, float]]:
    """For each name, its topics and the share of their words' strength that it gets.

    The share is a half where the type is narrower than the topic: its name is only one of the
    topic's words (Basketball), or another type has the topic and no other (Music Festival beside
    Music).
    """
    found = [dict.fromkeys(topics, 1.0) for topics in _matched(names, by_words=False)]
    distinct = {frozenset(own) for own in found}
    for own in found:
        for broader in (other for other in distinct if other < own.keys()):
            own.update(dict.fromkeys(broader, _HALF))
    if unknown := [number for number, own in enumerate(found) if not own]:
        matched = _matched([names[number] for number in unknown], by_words=True)
        for number, topics in zip(unknown, matched, strict=True):
            found[number] = dict.fromkeys(topics, _HALF)
    return found


def _matched(names: Sequence[str], by_words: bool) -> list[list[str]]:
    topics = np.array(list(builtin.topics()))
    strengths = _topic_matcher(by_words).match(pa.array(names, TEXT)).types
    strengths[:, topics == _GENERIC] = 0
    least = np.maximum(strengths.max(axis=1, keepdims=True) * 0.6, _CLEAR)
    return [topics[row].tolist() for row in strengths >= least]


@cache
def _topic_matcher(by_words: bool) -> Matcher:
    """A lexicon whose types are the topics, so that names may be inflected or compounded."""
    lists = list(builtin.topic_names())
    if by_words:
        taker = {m: t for t in reversed(builtin.topics()) for m in _listed(t, "takes")}
        lists += builtin.topic_words()
        lists += [
            words._replace(meaning=taker[words.meaning])
            for words in builtin.word_lists()
            if words.meaning in taker
        ]
    lists = [words._replace(meaning=f"types.{words.meaning}") for words in lists]
    senses = senses_of(lists, list(builtin.topics()))
    return senses.matcher(np.ones(len(senses.languages)))


def _sources(topics: dict[str, float], taken: set[str]) -> dict[str, float]:
    """The topics, and the built-in lists that they take or share, each with its share."""
    sources = dict(topics)
    for topic, share in topics.items():
        for key, part in (("shares", _HALF), ("takes", 1.0)):
            for source in _listed(topic, key):
                sources[source] = max(sources.get(source, 0), share * part)
    if _CATCH_ALL in topics:
        sources |= dict.fromkeys(_spare(taken), _HALF)
    return sources


def _spare(taken: set[str]) -> list[str]:
    return [f"types.{name}" for name in builtin.TYPES if f"types.{name}" not in taken]


def name_as_words(name: str) -> list[WordList]:
    """A type's name and its parts as the user's own words, which no other type may borrow."""
    words, meaning = name_words(name), f"types.{name}"
    parts = [word for word in words if word not in _generic_words() and not word.isdigit()]
    if len(words) > 1:
        parts = [word for word in parts if word not in _stop_words()]
    spellings = (*parts, *(word.removesuffix("s") for word in parts if len(word) > 4))
    return [
        WordList(OWN, meaning, 1.0 if len(parts) == 1 else _HALF, spellings),
        WordList(OWN, meaning, 1.0, (name,) if parts else ()),
    ]


@cache
def _generic_words() -> set[str]:
    names = (words for words in builtin.topic_names() if words.meaning in (_GENERIC, _CATCH_ALL))
    singular = {part for words in names for word in words.words for part in name_words(word)}
    return singular | {word + ending for word in singular for ending in ("s", "es", "en")}


@cache
def _stop_words() -> set[str]:
    return {w for words in builtin.word_lists() if words.meaning == "stop" for w in words.words}


def _listed(topic: str, key: str) -> list[str]:
    return builtin.topics()[topic].get(key, "").split()
