"""What a group is called: the part of its titles on which its photos agree, or else its tags."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array

from semtype.core.arrays import TEXT, Array, joined, list_parts, row_of_each
from semtype.core.segments import best_of, indicator, maxima, sums
from semtype.detect.model import Model
from semtype.detect.outings.terms import is_short
from semtype.detect.sparse import cells, entries, matrix, scaled
from semtype.lexicon import Matches
from semtype.text.normal import folded_names
from semtype.text.vocabulary import encode, lookup

_LINK = r"(https?://|www\.)\S*|\S+@\S+"
_CREDIT = r"(?i)©|\(c\)|copyright|rights reserved|\b(photo|foto|pic)\w* ?(by|par|von|de|:)"
_BREAK = r"\s+[-–—/|~*]+\s+|[\n|()\[\]{}!?;\"“”«»]|[:,]\s|\.{2,}"
_SENTENCE_END = r"(\pL{3})\.(\s|$)"
_COUNTER = r"[\s_#-]+(n°|no\.? ?|#)?(\d{1,3}|0\d+|\d{5,}|\d+/\d+)$"
_MOST_WORDS = 9
_LEAST_SCORE = 0.12


@dataclass(frozen=True, eq=False)
class Names:
    """A label for each group, and the spellings that its photographers gave to terms."""

    labels: pa.Array
    keys: pa.Array
    spellings: pa.Array

    def spell(self, terms: pa.Array) -> pa.Array:
        """Terms as people wrote them, with a capital."""
        found = lookup(terms, self.keys)
        return _capitalised(
            pc.coalesce(self.spellings.take(pa.array(found, mask=found < 0)), terms)
        )


def name_groups(model: Model, group: Array, count: int) -> Names:
    """Name the groups from 0 to `count - 1`; null where nothing fits. Other outings have -1."""
    outings, text, averaging = model.outings, model.text, model.outings.averaging(group, count)
    uses = averaging @ scaled(outings.phrases, 1 - 0.9 * outings.habits(outings.phrases))
    used = np.unique(uses.indices)
    source, rank, parts = _parts(text.phrases.vocabulary.take(used))
    key, keys = encode(pc.replace_substring_regex(folded_names(parts, ""), r"^(\D+)\d+$", r"\1"))
    is_title, length = used[source] >= text.tag_count, _word_counts(parts)
    matches = text.lexicon.match(parts)
    is_fit = (
        (key >= 0) & ~(matches.noise | matches.stop | is_short(parts)) & (length <= _MOST_WORDS)
    )
    source, rank, key, is_title, length = (
        each[is_fit] for each in (source, rank, key, is_title, length)
    )
    parts, fit = parts.filter(is_fit), np.flatnonzero(is_fit)
    merit = _merit(matches, fit, is_title, length) * 0.85 ** np.minimum(rank, 2)

    # A name's support adds up over its spellings, and the best supported title spells it.
    to_parts = matrix(1.0, used[source], np.arange(len(source)), (uses.shape[1], len(source)))
    owner, part, share = entries((uses @ to_parts).sorted_indices())
    cell, slot = np.unique((owner << 32) + key[part], return_inverse=True)
    support = np.minimum(sums(slot, share, len(cell)), 1)
    part = part[best_of(slot, share * (1 + 20 * is_title[part] * length[part]), len(cell))]
    owner, is_title = cell >> 32, is_title[part]
    term = lookup(keys, outings.vocabulary)[key[part]]
    usual = scaled(outings.telling_terms, 1 / outings.telling_terms.data)
    rate = cells(averaging @ scaled(usual, model.background.usual.word_share), owner, term)
    rate /= np.maximum(cells(averaging @ usual, owner, term), 1e-9)
    score = support * merit[part] * (1 - np.minimum(np.sqrt(2 * rate), 0.95))

    kind = matches.event[fit][part]
    best = best_of(np.where(score > _LEAST_SCORE, owner, -1), score, count)
    is_kind = (kind >= 0.5) & (length[part] <= 2)
    best_kind = best_of(np.where(is_kind, owner, -1), np.sqrt(support) * kind**2, count)
    is_whole = np.append((kind >= 0.5) | (is_title & (length[part] > 3)), False)[best]
    name, noun = (
        parts.take(pa.array(np.append(part, 0)[each], mask=each < 0))
        for each in (best, np.where(is_whole, -1, best_kind))
    )
    labels = pc.coalesce(joined(name, noun, between=" "), name, noun)
    nicest = best_of(key[part], support * (1 + 20 * is_title * length[part]), len(keys))
    return Names(
        _capitalised(labels), keys.filter(nicest >= 0), parts.take(part[nicest[nicest >= 0]])
    )


def _parts(phrases: pa.Array) -> tuple[Array, Array, pa.Array]:
    """Phrases cut at their punctuation: each part's phrase, its rank in it, and the parts."""
    phrases = pc.replace_substring_regex(phrases, _LINK, "|")
    phrases = pc.replace_substring_regex(phrases, _SENTENCE_END, r"\1|")
    offsets, parts = list_parts(pc.split_pattern_regex(phrases, _BREAK))
    parts = pc.replace_substring_regex(pc.utf8_trim(parts, " \t\r.,:'-_*#"), _COUNTER, "")
    kept = pc.invert(pc.match_substring_regex(parts, _CREDIT + "|^[^\\pL]*$|:.*="))
    source, kept = row_of_each(offsets), kept.to_numpy(zero_copy_only=False)
    rank = np.cumsum(kept) - 1 - np.append(0, np.cumsum(kept))[offsets[source]]
    return source[kept], rank[kept], parts.filter(kept).cast(TEXT)


def _merit(matches: Matches, rows: Array, is_title: Array, length: Array) -> Array:
    """How good a name each part would be if all photos had it and nobody else used it."""
    event, known = matches.event[rows], np.diff(matches.forms.indptr)[rows]
    merit = np.where(is_title, np.where(length > 1, 1.5, 1.1), 0.7)
    merit *= np.where(
        event >= 0.5, np.where(length > 1, 1.8, 0.9), 1 - 0.8 * matches.everyday[rows]
    )
    merit *= 1 - 0.6 * matches.place[rows] * (event < 0.5)
    plain = maxima(entries(matches.forms)[0], matches.forms.data, len(matches.event))[rows] == 1
    return merit * np.where(plain & (known == 1) & (length == 1) & (event < 1), 0.6, 1)


def _word_counts(text: pa.Array) -> Array:
    return pc.count_substring(text, " ").to_numpy() + 1


def _capitalised(text: pa.Array) -> pa.Array:
    first = pc.utf8_upper(pc.utf8_slice_codeunits(text, 0, 1))
    return joined(first, pc.utf8_slice_codeunits(text, 1))
