"""Comparing the names that different services give one club or place."""

from collections.abc import Iterable

from semtype.text.normal import name_words


def is_among(name: str, names: Iterable[str]) -> bool:
    return name_words(name) in map(name_words, names)


def distinct(names: Iterable[str], without: str = "") -> tuple[str, ...]:
    """The first spelling of each name, leaving out empty ones and any spelling of `without`."""
    first: dict[tuple[str, ...], str] = {(): "", name_words(without): ""}
    for name in names:
        first.setdefault(name_words(name), name)
    return tuple(filter(None, first.values()))
