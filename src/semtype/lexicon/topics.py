"""The words that a type gets from its name alone."""

from collections.abc import Sequence

from semtype.lexicon import builtin
from semtype.lexicon.builtin import STRENGTHS, WordList
from semtype.text.normal import name_words

_LONGEST_NAME = 3  # words, as in "arts and crafts"


def borrowed_words(name: str, names: Sequence[str], built_in: Sequence[WordList]) -> list[WordList]:
    """A type's name, the words in it, and the words of the topics that it names.

    Where another of `names` has a narrower claim to a word, this type gives it up: with Dance
    and Theatre, `ballet` is Dance, though Theatre alone would take all of Stage.
    """
    meaning = f"types.{name}"
    stop = {word for words in built_in if words.meaning == "stop" for word in words.words}
    parts = tuple(w for w in name_words(name) if w not in stop and w not in _EMPTY_WORDS)
    lists = [WordList(builtin.ENGLISH, meaning, 1.0, (name,))]
    lists.append(WordList(builtin.ENGLISH, meaning, 0.5 if len(parts) > 1 else 1.0, parts))
    own = _topics_of(name)
    others = {topic for other in names if other != name for topic in _topics_of(other)}
    claimed = {word for topic in others - own for word in _topic(topic, "words")}
    for topic in sorted(own):
        for grade, strength in STRENGTHS.items():
            lists.append(WordList(builtin.ENGLISH, meaning, strength, _topic(topic, grade)))
        for words in built_in:
            for key, share in (("takes", 1.0), ("shares", 0.5)):
                if words.meaning in _topic(topic, key):
                    kept = tuple(word for word in words.words if word not in claimed)
                    lists.append(WordList(words.language, meaning, words.strength * share, kept))
    return lists


_EMPTY_WORDS = {"event", "events", "activity", "activities", "program", "programs", "other"}


def _topic(topic: str, key: str) -> tuple[str, ...]:
    return tuple(builtin.topics()[topic].get(key, "").split())


def _topics_of(name: str) -> set[str]:
    """The topics that the longest runs of words in a name stand for."""
    by_name = {
        name_words(alias): topic for topic in builtin.topics() for alias in _topic(topic, "names")
    }
    words, found, start = name_words(name), set(), 0
    while start < len(words):
        for stop in range(min(start + _LONGEST_NAME, len(words)), start, -1):
            run = words[start:stop]
            singular = (*run[:-1], run[-1].removesuffix("s"))
            if topic := by_name.get(run) or by_name.get(singular):
                found.add(topic)
                break
        start = stop
    return found
