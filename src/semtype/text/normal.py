"""The normal form of words and tags. These run on distinct strings, not on every occurrence."""

import unicodedata
from collections.abc import Callable
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from semtype.core.arrays import TEXT, Array, frozen, text_array, text_buffers
from semtype.core.intrinsics import element, put
from semtype.core.jit import kernel
from semtype.core.threads import map_ranges

_MACHINE_TAG = r"""^\s*["'(\[]?[A-Za-z]\w*:[A-Za-z]\w*="""
_STRINGS_A_CHUNK = 1 << 17
_ALPHABETS = r"\p{Latin}\p{Greek}\p{Cyrillic}"
# Joiners, soft hyphens, direction marks and variation selectors change only how a word looks.
_INVISIBLE = r"[\x{AD}\x{200C}-\x{200F}\x{202A}-\x{202E}\x{2060}\x{FE00}-\x{FE0F}\x{FEFF}]"
_NOT_A_WORD = r"[^\pL\pM\pN]+\pM*"
# Common letters that folding only lower-cases, which Arrow does without a call to Python for each.
_PLAIN = r"^[\x00-\x7FÀ-ÖØ-Þà-öø-įĴ-ľŁ-ňŊ-žЀ-џぁ-ゖァ-ヺー一-龥가-힣]*$"
_ACCENTED_LATIN = r"^[ 0-9a-zà-öù-ďē-ĥĩ-įĵ-ľń-ťũ-ž]*$"  # none with a stroke
_WITHOUT_STROKES = str.maketrans("øłđħıŧ", "oldhit")  # Unicode does not decompose these


def _byte_table(other: int) -> Array:
    """Lower-cases ASCII letters, keeps digits and non-ASCII, and turns the rest into `other`."""
    return frozen(
        [b if b > 127 else ord(chr(b).lower()) if chr(b).isalnum() else other for b in range(256)],
        np.uint8,
    )


_TABLE_OF_GAP = {" ": _byte_table(ord(" ")), "": _byte_table(0)}
_EQUALS_SIGN = frozen(np.arange(256) == ord("="), np.uint8)
_NOT_ASCII = frozen(np.arange(256) > 127, np.uint8)
_NOT_ALPHANUMERIC = frozen([b > 127 or not chr(b).isalnum() for b in range(256)], np.uint8)


@kernel
def _has_byte(offsets: Array, data: Array, wanted: Array, found: Array) -> None:
    """One loop over all bytes, since a loop a string would mispredict its end."""
    row = 0
    for at in range(offsets[0], offsets[-1]):
        if element(wanted, element(data, at)):
            while element(offsets, row + 1) <= at:
                row += 1
            found[row] = True


@kernel
def _translate(offsets: Array, data: Array, table: Array, ends: Array, text: Array) -> None:
    """Map each byte through `table`, deleting those that become 0."""
    row, skipped = 0, offsets[0]
    for at in range(offsets[0], offsets[-1]):
        byte = element(table, element(data, at))
        put(text, at - skipped, byte)
        if byte == 0:
            while element(offsets, row + 1) <= at:
                ends[row], row = element(offsets, row + 1) - skipped, row + 1
            skipped += 1
    for rest in range(row, len(ends)):
        put(ends, rest, element(offsets, rest + 1) - skipped)


def _having(strings: pa.Array, wanted: Array) -> Array:
    found = np.zeros(len(strings), bool)
    _has_byte(*text_buffers(strings), wanted, found)
    return found


def _changed(strings: pa.Array, which: Array, change: Callable[[pa.Array], pa.Array]) -> pa.Array:
    if not which.any():
        return strings
    return pc.replace_with_mask(strings.cast(TEXT), which, change(strings.filter(which)))


def _matching(strings: pa.Array, pattern: str) -> Array:
    return np.asarray(pc.match_substring_regex(strings, pattern).to_numpy(zero_copy_only=False))


def _each(strings: pa.Array, change: Callable[[str], str]) -> pa.Array:
    return pa.array(map(change, strings.to_pylist()), TEXT, size=len(strings))


def _fold_case(text: str) -> str:
    folded = unicodedata.normalize("NFKC", text).casefold().replace("i\u0307", "i")
    return unicodedata.normalize("NFC", folded)


def is_machine_tag(strings: pa.Array) -> Array:
    """Which strings are machine tags, such as `upcoming:event=123`."""
    found = _having(strings, _EQUALS_SIGN)
    if found.any():
        found[found] = _matching(strings.filter(found), _MACHINE_TAG)
    return found


def may_be_phrase(strings: pa.Array) -> Array:
    """Which strings have more than ASCII letters and digits, and so may hold several words."""
    return _having(strings, _NOT_ALPHANUMERIC)


def folded(strings: pa.Array, gap: str) -> pa.Array:
    """Case-folded NFKC, with `gap` (" " or "") for all but letters, marks and digits.

    Machine tags, which name the answer, and strings of which nothing is left become null.
    """
    if len(strings) > _STRINGS_A_CHUNK:
        parts = map_ranges(
            lambda a, b: folded(strings[a:b], gap), len(strings), _STRINGS_A_CHUNK, "Folding case"
        )
        return pa.concat_arrays(parts)

    def fold(special: pa.Array) -> pa.Array:
        plain = _matching(special, _PLAIN)
        return _changed(_changed(special, plain, pc.utf8_lower), ~plain, fold_in_full)

    def fold_in_full(special: pa.Array) -> pa.Array:
        # Symbols go before NFKC too, which would otherwise spell ™ out as letters.
        special = pc.replace_substring_regex(special, _INVISIBLE, "")
        special = _each(pc.replace_substring_regex(special, _NOT_A_WORD, gap), _fold_case)
        return pc.replace_substring_regex(special, _NOT_A_WORD, gap)

    offsets, data = text_buffers(_changed(strings, _having(strings, _NOT_ASCII), fold))
    new_offsets = np.zeros(len(offsets), np.int64)
    text = np.empty(offsets[-1] - offsets[0], np.uint8)
    _translate(offsets, data, _TABLE_OF_GAP[gap], new_offsets[1:], text)
    result = text_array(new_offsets, text)
    dropped = is_machine_tag(strings) | (np.diff(new_offsets) == 0)
    return pc.if_else(dropped, pa.scalar(None, TEXT), result) if dropped.any() else result


def strip_accents(words: pa.Array) -> pa.Array:
    """Folded words without the accents of Latin, Greek and Cyrillic. Other marks are letters."""

    def strip(special: pa.Array) -> pa.Array:
        latin = _matching(special, _ACCENTED_LATIN)
        return _changed(_changed(special, latin, strip_latin), ~latin, strip_any)

    def strip_latin(special: pa.Array) -> pa.Array:
        return pc.replace_substring_regex(pc.utf8_normalize(special, "NFD"), r"\pM", "")

    def strip_any(special: pa.Array) -> pa.Array:
        apart = _each(
            special, lambda w: unicodedata.normalize("NFD", w).translate(_WITHOUT_STROKES)
        )
        bare = pc.replace_substring_regex(apart, rf"([{_ALPHABETS}])\pM+", r"\1")
        return _each(bare, lambda word: unicodedata.normalize("NFC", word))

    return _changed(words, _having(words, _NOT_ASCII), strip)


def folded_names(names: pa.Array, gap: str) -> pa.Array:
    """What all spellings of a name share: `folded`, without accents. Brøndby IF is `brondbyif`."""
    return strip_accents(folded(names, gap))


@lru_cache(1 << 16)
def name_words(name: str) -> tuple[str, ...]:
    """The words of one name in the form of `folded_names`, with "F.C." as one."""
    words = folded_names(pa.array([name.replace(".", "")], TEXT), " ")[0].as_py()
    return tuple((words or "").split())


def is_alphabetic(words: pa.Array) -> Array:
    """Which words have only Latin, Greek or Cyrillic letters, so that rules on length apply."""
    special = _having(words, _NOT_ASCII)
    alphabetic = ~special
    if special.any():
        alphabetic[special] = _matching(words.filter(special), rf"^[{_ALPHABETS}\pM\pN]*$")
    return alphabetic
