"""What strings say by a lexicon: tags, words or whole titles."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from semtype.core.arrays import (
    TEXT,
    Array,
    frozen,
    kernel_rows,
    offsets_of,
    text_buffers,
    unchunked,
)
from semtype.core.errors import DamagedError
from semtype.core.threads import map_ranges
from semtype.lexicon import kernels
from semtype.text.normal import strip_accents
from semtype.text.words import words

if TYPE_CHECKING:
    from scipy.sparse import csr_array

OTHER_COLUMNS = ("event", "everyday", "place")  # they follow the types

# A phrase does not run across punctuation, and a link's words are not the photographer's.
_BREAK = r"(https?://|www\.)\S*|[,;|/@()\[\]]|[.:!?] | [-–—] "
_WORDS_A_CHUNK = 1 << 16


@dataclass(frozen=True, eq=False)
class Matches:
    """A row a string. Strengths: 1 names the thing, 0.5 suggests it, 0.25 is weak or ambiguous."""

    types: Array  # a column a type
    event: Array  # the best of the types and of words for events of no particular type
    everyday: Array
    place: Array
    noise: Array  # nothing but camera terms, group tags, links, numbers and stop words
    stop: Array  # nothing but stop words
    forms: "csr_array"  # strings by the lexicon's forms: how far each counts, from 0 to 1
    form_strengths: "csr_array"  # forms by types and OTHER_COLUMNS


@dataclass(frozen=True, eq=False)
class Forms:
    """Distinct folded words and phrases, and where each may stand in a longer word."""

    strings: pa.Array
    reach: Array
    noise_pattern: str

    def __reduce__(self) -> tuple[Any, ...]:  # the trie is quicker to build than to send
        return Forms, (self.strings, self.reach, self.noise_pattern)

    @cached_property
    def _trie(self) -> tuple[Array, Array]:
        offsets, data = text_buffers(self.strings)
        size = 1 << int(1.2 * (offsets[-1] - offsets[0]) + 1).bit_length()
        edges, form_at = np.zeros(size, np.int64), np.full(size, kernels.UNKNOWN, np.int32)
        kernels.build_trie(offsets, data, edges, form_at)
        return frozen(edges), frozen(form_at)

    def find(self, strings: pa.Array) -> tuple[Array, Array, Array]:
        """The forms in each string, in order: offsets, forms, and how far each counts."""
        strings = unchunked(strings).cast(TEXT)
        rows = words(pc.replace_substring_regex(strings, _BREAK, " 0 "))
        vocabulary = strip_accents(rows.vocabulary)
        offsets, data = text_buffers(vocabulary)
        edges, form_at = self._trie
        pieces, counts = np.empty(len(data), np.int32), np.empty(len(vocabulary), np.int32)
        nodes = np.empty(len(vocabulary), np.int32)

        def split(start: int, stop: int) -> None:
            some, own = offsets[start : stop + 1], counts[start:stop]
            scratch = np.empty((6, np.diff(some).max() + 1), np.int64)
            kernels.split_words(
                some, data, edges, form_at, frozen(self.reach), scratch, pieces, own
            )
            kernels.start_nodes(some, data, edges, nodes[start:stop])
            noise = pc.match_substring_regex(vocabulary[start:stop], self.noise_pattern)
            noise = np.flatnonzero(noise.to_numpy(zero_copy_only=False))
            listed = pc.is_in(vocabulary.take(start + noise), self.strings)
            noise = noise[~listed.to_numpy(zero_copy_only=False)]
            pieces[some[noise]], own[noise] = kernels.NUMBER, 1

        map_ranges(split, len(vocabulary), _WORDS_A_CHUNK, "Matching the lexicon")
        most = int(counts[rows.ids].sum(dtype=np.int64))
        read, shares = np.empty(most, np.int32), np.empty(most, np.float32)
        lengths = np.empty(len(rows), np.int64)
        kernels.read_rows(
            frozen(rows.offsets, np.int64), frozen(rows.ids, np.int32), offsets, data, edges,
            form_at, nodes, pieces, counts, read, shares, lengths,
        )  # fmt: skip
        return offsets_of(lengths), read[: lengths.sum()], shares[: lengths.sum()]


@dataclass(frozen=True, eq=False)
class Matcher:
    """Forms and what they mean: all that an answer depends on, so a model can store it."""

    forms: Forms
    strengths: "csr_array"  # forms by types and OTHER_COLUMNS
    roles: Array

    @classmethod
    def checked(
        cls, forms: Forms, strengths: tuple[Array, ...], roles: Array, types: int
    ) -> "Matcher":
        """From the arrays of a file. Kernels do not check bounds."""
        from scipy.sparse import csr_array

        count = len(forms.strings)
        try:
            matrix = csr_array(strengths, shape=(count, types + len(OTHER_COLUMNS)))
            matrix.check_format()
            forms.strings.validate(full=True)
            pc.match_substring_regex(forms.strings[:1], forms.noise_pattern)
            return cls(
                replace(forms, reach=forms.reach.reshape(count)), matrix, roles.reshape(count)
            )
        except ValueError as error:
            raise DamagedError(f"The lexicon's arrays contradict each other: {error}") from error

    def match(self, strings: pa.Array) -> Matches:
        """What each string says. Pass each distinct string once."""
        from scipy.sparse import csr_array

        types = self.strengths.shape[1] - len(OTHER_COLUMNS)
        strengths = np.zeros((len(strings), self.strengths.shape[1]), np.float32)
        roles = np.empty(len(strings), np.uint8)
        offsets, read, shares = self.forms.find(strings)
        kernels.weigh_rows(
            offsets, read, shares, frozen(self.roles), *kernel_rows(self.strengths), types + 1,
            strengths, roles,
        )  # fmt: skip
        known = read >= 0
        parts = shares[known], read[known], offsets_of(known)[offsets]
        forms = csr_array(parts, shape=(len(strings), len(self.roles)))
        return Matches(
            types=strengths[:, :types],
            event=strengths[:, : types + 1].max(axis=1),
            everyday=strengths[:, types + 1],
            place=strengths[:, types + 2],
            noise=roles == kernels.NOISE,
            stop=roles == kernels.STOP,
            forms=forms,
            form_strengths=self.strengths,
        )
