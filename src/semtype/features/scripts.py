"""Words and their parts in any script, also where no spaces stand between words."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array, vstack

from semtype.core.arrays import TEXT, TEXT_LIST
from semtype.features.terms import Terms
from semtype.text.ngrams import ngrams
from semtype.text.normal import strip_accents
from semtype.text.tokens import Tokens
from semtype.text.vocabulary import encode

_HAN_AND_KANA = "\u3005-\u3007\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
_HANGUL = "\uac00-\ud7af"
_THAI_LAO_MYANMAR_KHMER = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"
# Where words are not spaced, every run of this many characters stands in for one.
_WORD_LENGTH = {_HAN_AND_KANA: 2, _THAI_LAO_MYANMAR_KHMER: 4}
# The shortest and longest n-grams, and whether a word's ends are marked. The last takes the rest.
_NGRAMS = {
    f"[{_HAN_AND_KANA}{_HANGUL}]": (1, 2, False),
    f"[{_THAI_LAO_MYANMAR_KHMER}]": (2, 3, False),
    r"[^\p{Latin}\p{Greek}\p{Cyrillic}\pM\pN]": (3, 4, True),  # scripts that write fewer vowels
    "": (4, 4, True),
}
_UNSPACED = "".join(_WORD_LENGTH)
_RUNS = re.compile("|".join([*(f"([{script}]+)" for script in _WORD_LENGTH), f"[^{_UNSPACED}]+"]))
_OPTIONAL_MARKS = "[\u0591-\u05c7\u0640\u064b-\u065f\u0670]"  # Hebrew and Arabic vowels, tatweel
_LONGEST_WORD = 40  # anything longer is a code or an address, whose parts mean nothing


def segmented(words: pa.Array) -> Tokens:
    """A row for each word: itself without optional marks, or the pieces of an unspaced run."""
    words = pc.replace_substring_regex(strip_accents(words), _OPTIONAL_MARKS, "")
    unspaced = pc.match_substring_regex(words, f"[{_UNSPACED}]").to_numpy(zero_copy_only=False)
    if not unspaced.any():
        return Tokens.of(words)
    pieces = pa.array(map(_pieces, words.filter(unspaced).to_pylist()), TEXT_LIST)
    spaced = pa.LargeListArray.from_arrays(np.arange(len(words) + 1), words)
    rows = np.where(unspaced, len(words) + np.cumsum(unspaced) - 1, np.arange(len(words)))
    return Tokens.of(pa.concat_arrays([spaced, pieces]).take(rows))


def _pieces(word: str) -> list[str]:
    pieces, lengths = [], list(_WORD_LENGTH.values())
    for match in _RUNS.finditer(word):
        run = match[0]
        length = min(lengths[match.lastindex - 1], len(run)) if match.lastindex else len(run)
        pieces += [run[start : start + length] for start in range(len(run) - length + 1)]
    return pieces


def word_parts(words: pa.Array) -> Terms:
    """A row for each word: the counts of its character n-grams, at sizes that suit its script."""
    words = pc.utf8_slice_codeunits(words.cast(TEXT), 0, _LONGEST_WORD)
    left, rows, groups = np.arange(len(words)), [], []
    for script, sizes in _NGRAMS.items():
        found = pc.match_substring_regex(words.take(left), script).to_numpy(zero_copy_only=False)
        rows.append(left[found])
        groups.append(Terms.counted(ngrams(words.take(left[found]), *sizes)))
        left = left[~found]
    if len(rows[-1]) == len(words):
        return groups[-1]
    _, vocabulary = encode(pa.concat_arrays([group.vocabulary for group in groups]))
    stacked: csr_array = vstack([group.over(vocabulary) for group in groups], format="csr")
    return Terms(stacked[np.argsort(np.concatenate(rows))], vocabulary)
