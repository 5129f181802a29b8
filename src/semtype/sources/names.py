"""Comparing the names that different services give one club or place."""

import re
import unicodedata
from collections.abc import Iterable


def name_words(name: str) -> tuple[str, ...]:
    """A name's words, without case, accents or the dots of "F.C."."""
    decomposed = unicodedata.normalize("NFKD", name.replace(".", "")).casefold()
    plain = re.sub("[\u0300-\u036f]", "", decomposed)
    kept = (c if unicodedata.category(c)[0] in "LMN" else " " for c in plain)
    return tuple("".join(kept).split())


def is_among(name: str, names: Iterable[str]) -> bool:
    return name_words(name) in map(name_words, names)


def distinct(names: Iterable[str], but: str = "") -> tuple[str, ...]:
    """The first spelling of each name, leaving out empty ones and `but`."""
    first: dict[tuple[str, ...], str] = {(): "", name_words(but): ""}
    for name in names:
        first.setdefault(name_words(name), name)
    return tuple(filter(None, first.values()))
