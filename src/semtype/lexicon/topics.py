"""The words that a type gets from its name alone."""

from collections.abc import Sequence
from functools import cache

from semtype.lexicon import builtin
from semtype.lexicon.builtin import ENGLISH, STRENGTHS, WordList
from semtype.text.normal import name_words

_LONGEST_NAME = 4  # words, as in "arts and crafts"
_CATCH_ALL = "other"
_EMPTY_WORDS = {"event", "events", "activity", "activities", "program", "programs", _CATCH_ALL}


def borrowed_words(names: Sequence[str], built_in: Sequence[WordList]) -> list[WordList]:
    """For each type that is not built in: its name, and the words of the topics that it names.

    A type gives up the words to which another has a narrower claim: beside Dance, Theatre loses
    `ballet`, though alone it takes all of Stage.
    """
    stop = (words for words in built_in if words[:2] == (ENGLISH, "stop"))
    empty = _EMPTY_WORDS.union(*(words.words for words in stop))
    named = {topic for name in names for topic in topics_of(name)}
    taken = {meaning for topic in named for meaning in _listed(topic, "takes")}
    lists = []
    for name in (name for name in names if name not in builtin.TYPES):
        meaning, own = f"types.{name}", topics_of(name)
        parts = [word for word in name_words(name) if word not in empty and not word.isdigit()]
        spellings = (*parts, *(word.removesuffix("s") for word in parts if len(word) > 4))
        lists.append(WordList(ENGLISH, meaning, 1.0 if len(parts) == 1 else 0.5, spellings))
        lists.append(WordList(ENGLISH, meaning, 1.0, (name,) if parts else ()))
        shares = {source: 0.5 for topic in own for source in _listed(topic, "shares")}
        shares |= {source: 1.0 for topic in own for source in _listed(topic, "takes")}
        if _CATCH_ALL in own:
            shares |= {f"types.{t}": 0.5 for t in builtin.TYPES if f"types.{t}" not in taken}
        lists += [
            WordList(ENGLISH, meaning, strength, _listed(topic, grade))
            for topic in own
            for grade, strength in STRENGTHS.items()
        ]
        claimed = {word for topic in named - set(own) for word in _listed(topic, "words")}
        for language, source, strength, words in built_in:
            if source in shares:
                kept = tuple(word for word in words if word not in claimed)
                lists.append(WordList(language, meaning, strength * shares[source], kept))
    return lists


def topics_of(name: str) -> list[str]:
    """The topics that the longest runs of words in a name stand for."""
    words, found, start = name_words(name), set(), 0
    while start < len(words):
        for stop in range(min(start + _LONGEST_NAME, len(words)), start, -1):
            run = words[start:stop]
            singular = (*run[:-1], run[-1].removesuffix("s"))
            if topic := _topic_by_name().get(run) or _topic_by_name().get(singular):
                found.add(topic)
                break
        start = stop
    return sorted(found)


@cache
def _topic_by_name() -> dict[tuple[str, ...], str]:
    return {
        tuple(name.split("-")): topic
        for topic in builtin.topics()
        for name in _listed(topic, "names")
    }


def _listed(topic: str, key: str) -> tuple[str, ...]:
    return tuple(builtin.topics()[topic].get(key, "").split())
