"""Word lists to forms: folded, inflected, and with every language's reading of each."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from semtype.core.arrays import TEXT, Array, joined
from semtype.core.segments import sums
from semtype.lexicon import builtin, kernels
from semtype.lexicon.builtin import WordList
from semtype.lexicon.matching import OTHER_COLUMNS, Forms, Matcher
from semtype.text.normal import folded_names
from semtype.text.scripts import HANGUL, UNSPACED
from semtype.text.vocabulary import Interner

OWN = "own"  # the language of a user's words, which overrule the built-in ones

_ROLES = {
    "stop": kernels.STOP,
    "noise": kernels.NOISE,
    "places.before_name": kernels.BEFORE_NAME,
    "places.after_name": kernels.AFTER_NAME,
}
_INFLECTED = 0.1  # a listed word is a likelier reading than another word's inflection
_PRESENT = 0.01  # below this share of a collection, a language's short words are doubted
_SHORT_BYTES = 7
_HALF = np.uint8(kernels.HALF)


@dataclass(frozen=True, eq=False)
class Senses:
    """A row for each meaning of a form in a language. A reading is a form in a language."""

    forms: Forms
    languages: tuple[str, ...]
    reading_form: Array
    reading_language: Array
    reading_listed: Array  # and not only an inflection
    reading: Array
    column: Array  # of the types, OTHER_COLUMNS and the roles
    strength: Array
    types: int

    def matcher(self, language_shares: Array) -> Matcher:
        """Each form means what its languages say, weighed by their shares of the text."""
        from scipy.sparse import csr_array

        count = len(self.forms.strings)
        shares = language_shares[self.reading_language]
        odds = np.sqrt(shares) * np.where(self.reading_listed, 1, _INFLECTED)
        chance = odds / sums(self.reading_form, odds, count)[self.reading_form]
        short = pc.binary_length(self.forms.strings).to_numpy() <= _SHORT_BYTES
        short &= pc.string_is_ascii(self.forms.strings).to_numpy(zero_copy_only=False)
        chance *= np.where(short[self.reading_form], np.minimum(shares / _PRESENT, 1), 1)

        values = (self.strength * chance[self.reading]).astype(np.float32)
        first_role = self.types + len(OTHER_COLUMNS)
        cells = self.reading_form[self.reading], self.column
        table = csr_array((values, cells), shape=(count, first_role + len(_ROLES)))
        roles = (table[:, first_role:] > 0.4) @ np.array(list(_ROLES.values()), np.uint8)
        return Matcher(self.forms, table[:, :first_role], roles.astype(np.uint8))


def senses_of(lists: Sequence[WordList], types: Sequence[str]) -> Senses:
    languages = tuple(sorted({words.language for words in lists}))
    names = [*(f"types.{name}" for name in types), *OTHER_COLUMNS, *_ROLES]
    meanings = [(words, c) for words in lists for c in _columns(words.meaning, names)]
    sizes = [len(words.words) for words, _ in meanings]
    written = pa.array([word for words, _ in meanings for word in words.words], TEXT)
    language = np.repeat([languages.index(words.language) for words, _ in meanings], sizes)
    column = np.repeat([column for _, column in meanings], sizes)
    strength = np.repeat([words.strength for words, _ in meanings], sizes)

    listed = pc.utf8_trim(folded_names(written, " "), " ")
    listed = pc.replace_substring_regex(listed, " +", " ")
    is_stop = column == names.index("stop")
    reach = _reach(written, listed, strength) * ~is_stop
    inflects = ~is_stop & (column != names.index("noise"))
    strings, entry = _inflect(listed, language, inflects, languages)
    is_listed = np.arange(len(entry)) < len(listed)
    # A phrase is also a tag, in which its words run together.
    phrases = np.flatnonzero(_where(pc.match_substring(strings, " ")))
    strings = pa.concat_arrays([strings, pc.replace_substring(strings.take(phrases), " ", "")])
    entry, is_listed = np.append(entry, entry[phrases]), np.append(is_listed, is_listed[phrases])

    interner = Interner(len(strings))
    form = interner.add(strings).astype(np.int64)
    form_reach = np.zeros(len(interner), np.uint8)
    np.bitwise_or.at(form_reach, form, np.where(is_listed, reach[entry], reach[entry] & ~_HALF))
    readings, reading = np.unique(form * len(languages) + language[entry], return_inverse=True)
    reading_listed = sums(reading, is_listed, len(readings)) > 0
    # Within a language, a listed word hides the inflections that are spelt like it.
    kept = (is_listed | ~reading_listed[reading]) & (column[entry] >= 0)
    cells, cell = np.unique((reading * len(names) + column[entry])[kept], return_inverse=True)
    strongest = np.zeros(len(cells), np.float32)
    np.maximum.at(strongest, cell, strength[entry][kept].astype(np.float32))
    return Senses(
        Forms(interner.strings(), form_reach, builtin.noise_pattern()),
        languages,
        *np.divmod(readings, len(languages)),
        reading_listed,
        *np.divmod(cells, len(names)),
        strongest,
        len(types),
    )


def _columns(meaning: str, names: list[str]) -> list[int]:
    """A plain word has none, and only keeps other readings out."""
    general = {"everyday": "everyday", "places": "place"}.get(meaning.partition(".")[0])
    return [names.index(name) for name in (general, meaning) if name in names] or [-1]


def _where(mask: pa.Array) -> Array:
    return mask.to_numpy(zero_copy_only=False)


def _reach(written: pa.Array, listed: pa.Array, strength: Array) -> Array:
    """Short and weak words turn up inside others by chance, so they need a `*` to count there."""
    letters = pc.utf8_length(pc.replace_substring(listed, " ", "")).to_numpy()
    unspaced = _where(pc.match_substring_regex(listed, f"[{UNSPACED}{HANGUL}]"))
    anywhere = unspaced & (letters >= 2)
    at_edge = anywhere | (letters >= np.where(strength < 1, 7, 6))
    return (
        kernels.AT_START * (at_edge | _where(pc.ends_with(written, "*")))
        + kernels.AT_END * (at_edge | _where(pc.starts_with(written, "*")))
        + kernels.INSIDE * (anywhere | (letters >= np.where(strength < 1, 9, 7)))
        + kernels.HALF * (letters >= 4)
        + kernels.UNSPACED * unspaced
    ).astype(np.uint8)


def _inflect(
    listed: pa.Array, language: Array, inflects: Array, languages: Sequence[str]
) -> tuple[pa.Array, Array]:
    """The listed words and then their inflections, and which listed word each one comes from."""
    letters = pc.utf8_length(listed).to_numpy()
    strings, sources = [listed], [np.arange(len(listed))]
    for index, name in enumerate(languages):
        rows = np.flatnonzero((language == index) & inflects & (letters >= 3))
        stems = listed.take(rows)
        rules = builtin.endings(builtin.ENGLISH if name == OWN else name)
        for cut, added in rules:
            fits = _where(pc.ends_with(stems, cut)) & ((letters[rows] > 3) | (added == "s"))
            fitting = stems.filter(fits)
            fitting = pc.utf8_slice_codeunits(fitting, 0, -len(cut)) if cut else fitting
            strings.append(joined(fitting, added))
            sources.append(rows[fits])
    return pa.concat_arrays(strings), np.concatenate(sources)
