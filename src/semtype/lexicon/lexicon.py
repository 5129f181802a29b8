"""A set of event types with their words."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import TypeAlias

import numpy as np
import pyarrow as pa

from semtype.core.arrays import Array
from semtype.core.segments import sums
from semtype.lexicon import builtin
from semtype.lexicon.definitions import Definitions, read_definitions
from semtype.lexicon.matching import Matcher, Matches
from semtype.lexicon.senses import OWN, Senses, senses_of

# Shares of the text before any is seen. Photographers everywhere tag in English.
_USUAL_SHARES = {builtin.ENGLISH: 0.3, OWN: 100.0}
_OTHER_SHARE = 0.02
_PRIOR_WORDS = 30  # a smaller collection says little about its languages


@dataclass(frozen=True, eq=False)
class Lexicon:
    """Event types, and the words of events and of everyday subjects. Made by `load_lexicon`."""

    types: tuple[str, ...]
    definitions: Definitions = field(repr=False)
    senses: Senses = field(repr=False)
    language_shares: Array = field(repr=False)

    @cached_property
    def matcher(self) -> Matcher:
        return self.senses.matcher(self.language_shares)

    def match(self, strings: pa.Array) -> Matches:
        """What each tag, word or title says. Pass each distinct string once."""
        return self.matcher.match(strings)

    def with_types(self, names: Sequence[str]) -> "Lexicon":
        """The lexicon with further types, known by their names."""
        return _lexicon_of(replace(self.definitions, names=(*self.types, *names)))

    def adapted_to(self, strings: pa.Array) -> "Lexicon":
        """The lexicon for the languages of these strings: Messe is a fair, but a mass in French.

        The languages' shares are the weights of a mixture, fitted by EM.
        """
        senses, usual = self.senses, _usual_shares(self.senses.languages)
        found = senses.forms.find(strings)[1]
        count = len(senses.forms.strings)
        uses = np.sqrt(sums(found[found >= 0], None, count))  # a habitual tag is no language
        is_own = usual > 1
        seen = senses.reading_listed & (uses[senses.reading_form] > 0)
        seen &= ~is_own[senses.reading_language]
        form, language = senses.reading_form[seen], senses.reading_language[seen]
        shares = usual
        for _ in range(10):
            chance = shares[language] / sums(form, shares[language], count)[form]
            totals = sums(language, chance * uses[form], len(usual)) + _PRIOR_WORDS * usual
            shares = totals / totals[~is_own].sum()
        floor = np.where(usual > _OTHER_SHARE, usual / 3, 0)
        return replace(self, language_shares=np.maximum(shares, floor))


TypeSource: TypeAlias = (
    "str | os.PathLike[str] | Sequence[str] | dict[str, object] | Lexicon | None"
)


def load_lexicon(types: TypeSource = None) -> Lexicon:
    """The built-in lexicon, or one for other types.

    `types` is "builtin", names ("Music,Sports" or a list), a TOML file of types with their
    words, or a dict of what such a file holds.
    """
    return types if isinstance(types, Lexicon) else _lexicon_of(read_definitions(types))


def lexicon_for_names(names: Sequence[str]) -> Lexicon:
    """The lexicon for the types of labelled events, whose names may be anything."""
    return _lexicon_of(Definitions(tuple(names)))


@lru_cache(4)
def _lexicon_of(definitions: Definitions) -> Lexicon:
    senses = senses_of(definitions.word_lists(), definitions.names)
    return Lexicon(definitions.names, definitions, senses, _usual_shares(senses.languages))


def _usual_shares(languages: Sequence[str]) -> Array:
    return np.array([_USUAL_SHARES.get(language, _OTHER_SHARE) for language in languages])
