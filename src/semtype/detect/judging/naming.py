"""What a group is called: the part of its titles on which its photos agree, or else its tags."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array

from semtype.core.arrays import TEXT, Array, joined, list_parts, row_of_each
from semtype.core.segments import best_of, distinct_counts, sums
from semtype.detect.found import words_at
from semtype.detect.model import Model
from semtype.detect.outings.terms import PhotoText, is_one_form, is_short
from semtype.detect.sparse import cells, entries, matrix, scaled
from semtype.lexicon import Matches
from semtype.text.normal import folded_names
from semtype.text.vocabulary import encode, lookup

_LINK = r"(https?://|www\.)\S*|\S+@\S+"
_DATE = r"\b(\d{8}|\d{4}-\d\d-\d\d|\d\d?[/.-]\d\d?[/.-]\d{2,4})\b( \d\d\b)?"
_CREDIT = r"(?i)©|\(c\)|copyright|rights reserved|\b(photo|foto|pic)\w* ?(by|par|von|de|:)"
_NO_NAME = r"^[^\pL]*$|:.*="  # numbers and machine tags
_BREAK = r"\s+[-–—/|~*]+\s+|[\n|()\[\]{}!?;\"“”«»]|[:,]\s|\.{2,}"
_SENTENCE_END = r"(\pL{3}|\d{4})\.(\s|$)"
_COUNTER = r"(?i)[\s_#-]+(n°|no\.? ?|#)?(\d{1,3}|0\d+|\d{5,}|\d+/\d+)(\.jpe?g)?$"
_HANDLE = r"^\pL+\d{1,3}$"
_MOST_WORDS = 9
_LEAST_SCORE = 0.1
_LATER_PART = 0.85  # a name usually opens its title


@dataclass(frozen=True, eq=False)
class Parts:
    """Phrases cut at their punctuation. Parts with one `key` are spellings of one name."""

    text: pa.Array
    phrase: Array
    key: Array
    keys: pa.Array
    words: Array
    is_written: Array  # whether it is from a title or a caption, and so has capitals and spaces
    event: Array  # the strength of its words of events
    is_noun: Array  # whether it is just the lexicon's word for a kind of event
    merit: Array  # how good a name it would be if all photos had it and nobody else used it

    def spell(self, terms: pa.Array) -> pa.Array:
        """Terms as people wrote them, with a capital."""
        key, keys = encode(folded_names(self.text, ""))
        nicest = np.append(best_of(key, self.words + self.is_written, len(keys)), -1)
        return _capitalised(pc.coalesce(words_at(self.text, nicest[lookup(terms, keys)]), terms))


def parts_of(text: PhotoText, used: Array) -> Parts:
    """The parts of the phrases `used` that could be names."""
    phrases = pc.replace_substring_regex(
        text.phrases.vocabulary.take(used), f"{_LINK}|{_DATE}", "|"
    )
    phrases = pc.replace_substring_regex(phrases, _SENTENCE_END, r"\1|")
    offsets, parts = list_parts(pc.split_pattern_regex(phrases, _BREAK))
    parts = pc.replace_substring_regex(_trimmed(parts), _COUNTER, "")
    parts, source = _trimmed(parts).cast(TEXT), row_of_each(offsets)
    words, matches = pc.count_substring(parts, " ").to_numpy() + 1, text.lexicon.match(parts)
    is_unfit = pc.match_substring_regex(parts, f"{_CREDIT}|{_NO_NAME}").to_numpy(False)
    is_unfit |= matches.noise | matches.stop | is_short(parts) | (words > _MOST_WORDS)
    phrase, rank = used[source], np.arange(len(source)) - offsets[source]
    is_written, is_noun = phrase >= text.tag_count, (matches.event >= 0.5) & is_one_form(matches)
    merit = _merit(matches, words, is_written, text.is_caption[phrase])
    merit *= _LATER_PART ** np.minimum(rank, 2)
    # Of tags that are alike in all else, a long one is likelier a name, and `anna87` a person.
    merit *= np.where(is_written, 1, (pc.utf8_length(parts).to_numpy().clip(4, 14) / 9) ** 0.3)
    merit *= np.where(pc.match_substring_regex(parts, _HANDLE).to_numpy(False), 0.5, 1)

    fit, parts = np.flatnonzero(~is_unfit), parts.filter(~is_unfit)
    key, keys = encode(pc.replace_substring_regex(folded_names(parts, ""), r"^(\D+)\d+$", r"\1"))
    described = (each[fit] for each in (words, is_written, matches.event, is_noun, merit))
    return Parts(parts, phrase[fit], key, keys, *described)


def _merit(matches: Matches, words: Array, is_written: Array, is_caption: Array) -> Array:
    names_event, is_word = matches.event >= 0.5, is_one_form(matches) & (words == 1)
    merit = np.where(is_written, np.where(words > 1, 1.5, 1.1), 0.7)
    merit *= np.where(names_event, np.where(words > 1, 1.8, 1.2), 1 - 0.8 * matches.everyday)
    merit *= 1 - 0.6 * matches.place * ~names_event * (words <= 3)
    # A dictionary word is a poor name, and most of a caption is talk.
    return merit * np.where(is_word, 0.25, 1) * np.where(is_caption & ~names_event, 0.3, 1)


def name_groups(model: Model, parts: Parts, group: Array, count: int) -> pa.Array:
    """Name the groups from 0 to `count - 1`; null where nothing fits. Other outings have -1."""
    outings, averaging = model.outings, model.outings.averaging(group, count)
    size = outings.phrases.shape[1], len(parts.key)
    uses = outings.phrases @ matrix(1.0, parts.phrase, np.arange(len(parts.key)), size)

    # A name's support adds up over its spellings, and the best supported title spells it.
    owner, part, share = entries((averaging @ uses).sorted_indices())
    own_share = cells(averaging @ scaled(uses, _novelty(model, parts, uses)), owner, part)
    cell, slot = np.unique((owner << 32) + parts.key[part], return_inverse=True)
    support, own_support = (sums(slot, each, len(cell)).clip(0, 1) for each in (share, own_share))
    merit = sums(slot, share * parts.merit[part], len(cell)) / sums(slot, share, len(cell))
    part = part[best_of(slot, share * (1 + 20 * (parts.is_written * parts.words)[part]), len(cell))]
    owner, term = cell >> 32, lookup(parts.keys, outings.vocabulary)[parts.key[part]]
    usual = _usual_shares(model, averaging, owner, term)
    is_common = np.minimum(np.sqrt(3 * usual), 0.95)
    score = own_support * np.maximum(merit, parts.merit[part]) * (1 - is_common)
    best = best_of(np.where(score > _LEAST_SCORE, owner, -1), score, count)

    # A bare name gets the word for its kind of event, as in "Velvet Owls concert".
    event = parts.event[part]
    is_whole = (event >= 0.5) | (parts.is_written & (parts.words > 3))[part]
    familiarity = np.sqrt(support) * event**2 * (usual + 1e-3) ** 0.1
    noun = best_of(np.where(parts.is_noun[part], owner, -1), familiarity, count)
    noun[np.append(is_whole, False)[best]] = -1
    name, kind = (words_at(parts.text, np.append(part, -1)[each]) for each in (best, noun))
    return _capitalised(pc.coalesce(joined(name, pc.utf8_lower(kind), between=" "), name, kind))


def _novelty(model: Model, parts: Parts, uses: csr_array) -> Array:
    """For each outing's use of a part, less the more often that person uses it at other times."""
    rows, part, _ = entries(uses)
    pairs = (model.outings.person[rows] << 32) + parts.key[part]
    distinct, pair = np.unique(pairs, return_inverse=True)
    return distinct_counts(pair, model.outings.spell[rows], len(distinct))[pair] ** -0.8


def _usual_shares(model: Model, averaging: csr_array, group: Array, term: Array) -> Array:
    """For pairs of a group and a term, the share of its region's outings that usually have it."""
    terms = model.outings.telling_terms
    present = scaled(terms, 1 / terms.data)
    shares = scaled(present, model.background.usual.word_share)
    totals, counts = (cells(averaging @ each, group, term) for each in (shares, present))
    return totals / np.maximum(counts, 1e-9)


def _trimmed(text: pa.Array) -> pa.Array:
    return pc.utf8_trim(text, " \t\r\u00a0.,:'-_*#")


def _capitalised(text: pa.Array) -> pa.Array:
    first = pc.utf8_upper(pc.utf8_slice_codeunits(text, 0, 1))
    return joined(first, pc.utf8_slice_codeunits(text, 1))
