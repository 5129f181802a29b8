"""What `--types` says: names, or a TOML file of types with their words."""

import os
import re
import tomllib
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from semtype.core.errors import InputError
from semtype.lexicon import builtin
from semtype.lexicon.builtin import STRENGTHS, WordList
from semtype.lexicon.senses import OWN
from semtype.lexicon.topics import name_as_words, words_from_names
from semtype.text.normal import name_words

MOST_TYPES = 1000
MOST_FILE_BYTES = 1 << 22

_SWITCHES = ("extend", "builtin")
_UNTYPED = {"event": "event", "everyday": "everyday.own", "ignore": "plain"}
_SEPARATORS = r"[,;|\n，、]"


@dataclass(frozen=True)
class Definitions:
    """The types' names and the user's own words."""

    names: tuple[str, ...]
    own: tuple[WordList, ...] = ()
    use_builtin: bool = True

    def word_lists(self) -> list[WordList]:
        """The user's lists, and the built-in ones as far as they apply."""
        left_out = ("types.",) if self.use_builtin else ("types.", "event")
        lists = [
            *self.own,
            *(w for w in builtin.word_lists() if not w.meaning.startswith(left_out)),
        ]
        if self.use_builtin:
            return lists + words_from_names(self.names)
        return lists + [words for name in self.names for words in name_as_words(name)]

    def examples(self, most: int) -> dict[str, list[str]]:
        """For each meaning, its first and strongest words, the user's before the English ones."""
        lists = [words for words in self.word_lists() if words.language in (OWN, builtin.ENGLISH)]
        found: dict[str, dict[str, None]] = {}
        for words in sorted(lists, key=lambda w: (w.language != OWN, -w.strength, len(w.words))):
            spelt = (word.replace("-", " ").strip("*") for word in words.words)
            found.setdefault(words.meaning, {}).update(dict.fromkeys(spelt))
        return {meaning: list(words)[:most] for meaning, words in found.items()}


def read_definitions(source: Any) -> Definitions:
    if source is None or (isinstance(source, str) and source.strip().lower() == "builtin"):
        return Definitions(builtin.TYPES)
    if isinstance(source, Mapping):
        return _from_table(source)
    if isinstance(source, os.PathLike) or (isinstance(source, str) and _is_file_name(source)):
        return _from_file(Path(source))
    if not isinstance(source, Iterable):
        raise InputError(f"Types are names, a TOML file or 'builtin', not {source!r}.")
    return Definitions(_checked_names(_items(source, "The list of types")))


def _is_file_name(text: str) -> bool:
    has_ending = re.search(r"^[^,]*\.(toml|txt|csv|json|ya?ml)$", text, re.IGNORECASE)
    # Unlike Path.is_file, this takes a list of names that is too long for a path.
    return bool(has_ending) or os.path.isfile(text) or text.startswith(("/", "./", "../"))  # noqa: PTH113


def _from_file(path: Path) -> Definitions:
    try:
        with path.open("rb") as file:
            content = file.read(MOST_FILE_BYTES + 1)
        if len(content) > MOST_FILE_BYTES:
            raise InputError(f"It is larger than {MOST_FILE_BYTES >> 20} MiB.")
        return _from_table(tomllib.loads(content.decode("utf-8-sig")))
    except OSError as error:
        raise InputError(f"The types file {path} cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError(f"The types file {path} is not UTF-8. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f"The types file {path} is not TOML: {error}. A line looks like "
            'Regatta = ["regatta", "boat race"], and a name with spaces or accents needs quotes.'
        ) from None
    except InputError as error:
        raise InputError(f"The types file {path} cannot be used. {error}") from None


def _from_table(table: Mapping[str, Any]) -> Definitions:
    """Types stand at the top or under `[types]`."""
    top = dict(table)
    nested = top.pop("types", {})
    if not isinstance(nested, Mapping):
        nested = dict.fromkeys(_items(nested, "`types`"), ())
    entries = [*top.items(), *nested.items()]
    switches = {key: value for key, value in entries if key in _SWITCHES}
    for key, value in switches.items():
        if not isinstance(value, bool):
            raise InputError(f"`{key}` must be true or false, without quotes, not {value!r}.")
    extend, use_builtin = switches.get("extend", False), switches.get("builtin", True)
    if extend and not use_builtin:
        raise InputError("`extend = true` and `builtin = false` contradict each other.")

    spelling = {name.lower(): name for name in builtin.TYPES if extend}
    names, own = [], []
    for key, value in entries:
        if key in _UNTYPED:
            own += _own_words(key, _UNTYPED[key], value)
        elif key not in _SWITCHES:
            name = spelling.get(str(key).strip().lower(), str(key).strip())
            names.append(name)
            own += _own_words(name, f"types.{name}", value)
    kept = [name for name in spelling.values() if name not in names]
    return Definitions(_checked_names(kept + names), tuple(own), use_builtin)


def _own_words(name: str, meaning: str, value: Any) -> list[WordList]:
    grades = value if isinstance(value, Mapping) else {"words": value}
    lists = []
    for grade, listed in grades.items():
        if grade not in STRENGTHS:
            advice = " Move it above the first [table]." if grade in (*_SWITCHES, *_UNTYPED) else ""
            raise InputError(f"{name} has `{grade}`, but takes only words, hints and weak.{advice}")
        words = tuple(_items(listed, name))
        if empty := [word for word in words if not name_words(word)]:
            raise InputError(f"{name} has the word {empty[0]!r}, which has no letter or digit.")
        lists.append(WordList(OWN, meaning, STRENGTHS[grade], words))
    return lists


def _items(value: Any, owner: str) -> list[str]:
    """A list of strings, or one string with commas."""
    if isinstance(value, str):
        value = re.split(_SEPARATORS, value)
    elif isinstance(value, Mapping) or not isinstance(value, Iterable):
        raise InputError(f'{owner} must be a list of words such as ["a", "b c"], not {value!r}.')
    items = list(value)
    if others := [item for item in items if not isinstance(item, str)]:
        raise InputError(f"{owner} holds {others[0]!r}, which is not text in quotes.")
    return [item.strip() for item in items if item.strip()]


def _checked_names(names: list[str]) -> tuple[str, ...]:
    if not 0 < len(names) <= MOST_TYPES:
        raise InputError(f"Name between 1 and {MOST_TYPES:,} types, not {len(names):,}.")
    for name in names:
        if "|" in name or not name_words(name):
            raise InputError(f"{name!r} cannot name a type: it needs a letter or digit, and no |.")
    if twice := [name for name, n in Counter(map(str.casefold, names)).items() if n > 1]:
        raise InputError(f"The type {twice[0]!r} is named twice.")
    return tuple(names)
