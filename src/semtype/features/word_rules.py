"""Words and their n-grams in any script, also where no spaces stand between words."""

import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from semtype.core.arrays import TEXT, TEXT_LIST, Array
from semtype.features.terms import Terms
from semtype.text.ngrams import ngrams
from semtype.text.normal import strip_accents
from semtype.text.scripts import HAN_AND_KANA, HANGUL, THAI_LAO_MYANMAR_KHMER
from semtype.text.tokens import Tokens


@dataclass(frozen=True)
class WordRules:
    """How the default preset cuts text into words, and words into n-grams."""

    joined_tags: bool = True  # see `word_counts`
    # Hebrew and Arabic vowel marks, and the tatweel.
    optional_marks: str = "\u0591-\u05c7\u0640\u064b-\u065f\u0670"
    # Where words are not spaced, every run of this many characters stands in for one.
    run_lengths: tuple[tuple[str, int], ...] = ((HAN_AND_KANA, 2), (THAI_LAO_MYANMAR_KHMER, 4))
    # By the first pattern that a word matches: the least and greatest n, and if ends are marked.
    ngram_sizes: tuple[tuple[str, int, int, bool], ...] = (
        (f"[{HAN_AND_KANA}{HANGUL}]", 1, 2, False),
        (f"[{THAI_LAO_MYANMAR_KHMER}]", 2, 3, False),
        (r"[^\p{Latin}\p{Greek}\p{Cyrillic}\pM\pN]", 3, 4, True),  # these write fewer vowels
        ("", 4, 4, True),
    )
    longest_word: int = 40  # anything longer is a code or an address, whose n-grams mean nothing

    def segmented(self, words: pa.Array) -> Tokens:
        """A row for each word: itself without optional marks, or the pieces of an unspaced run."""
        words, marks = strip_accents(words), f"[{self.optional_marks}]"
        if _matching(words, marks).any():
            words = pc.replace_substring_regex(words, marks, "")
        scripts, lengths = zip(*self.run_lengths, strict=True)
        any_script = "".join(scripts)
        unspaced = _matching(words, f"[{any_script}]")
        if not unspaced.any():
            return Tokens.of(words)
        runs = re.compile("".join(f"([{script}]+)|" for script in scripts) + f"[^{any_script}]+")
        pieces = [_pieces(word, runs, lengths) for word in words.filter(unspaced).to_pylist()]
        spaced = pa.LargeListArray.from_arrays(np.arange(len(words) + 1), words)
        rows = np.where(unspaced, len(words) + np.cumsum(unspaced) - 1, np.arange(len(words)))
        return Tokens.of(pa.concat_arrays([spaced, pa.array(pieces, TEXT_LIST)]).take(rows))

    def ngrams(self, words: pa.Array) -> Terms:
        """A row for each word: the counts of its character n-grams."""
        words = pc.utf8_slice_codeunits(words.cast(TEXT), 0, self.longest_word)
        left, rows, groups = np.arange(len(words)), [], []
        for pattern, shortest, longest, pad in self.ngram_sizes:
            found = _matching(words, pattern)[left] if pattern else np.ones(len(left), bool)
            rows.append(left[found])
            groups.append(Terms.counted(ngrams(words.take(left[found]), shortest, longest, pad)))
            left = left[~found]
        if len(rows[-1]) == len(words):
            return groups[-1]
        return Terms.stacked(groups).take(np.argsort(np.concatenate(rows)))


def _matching(words: pa.Array, pattern: str) -> Array:
    """Which words match a pattern of other scripts. Most are ASCII, which is quicker to tell."""
    found = ~pc.string_is_ascii(words).to_numpy(zero_copy_only=False)
    found[found] = pc.match_substring_regex(words.filter(found), pattern)
    return found


def _pieces(word: str, runs: re.Pattern[str], lengths: tuple[int, ...]) -> list[str]:
    pieces = []
    for match in runs.finditer(word):
        run = match[0]
        length = min(lengths[match.lastindex - 1], len(run)) if match.lastindex else len(run)
        pieces += [run[start : start + length] for start in range(len(run) - length + 1)]
    return pieces
