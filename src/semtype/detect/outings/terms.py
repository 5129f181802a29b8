"""The text of photos, as phrases for the lexicon and as terms that outings can share.

A phrase is a tag, a title or a caption as it was written. Terms are spelled so that `Camp Nou`,
`campnou` and `#CampNou2009` meet.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from semtype.core.arrays import TEXT, Array, frozen, offsets_of, text_buffers
from semtype.core.jit import device, kernel
from semtype.core.tables import Photos
from semtype.lexicon import Lexicon, Matches
from semtype.text.ngrams import ngrams
from semtype.text.normal import folded_names, is_alphabetic, strip_accents
from semtype.text.scripts import HANGUL, UNSPACED
from semtype.text.tokens import Tokens
from semtype.text.vocabulary import encode, lookup, mix
from semtype.text.words import words

_CAPTION_CHARACTERS = 200  # later text is mostly a licence, a signature or an encyclopedia's
_YEAR = r"^(19|20)\d\d|(19|20)?[0-3]\d$"
_LONGEST_NAME_WORDS = 7
_SHORTEST_AFFIX = 5  # so that Roma is not found in Romania
_LONGEST_INNER_TAG, _LONGEST_INNER_NAME = 8, 24  # characters
_BATCH_WORDS = 1 << 15
_LANGUAGE_SAMPLE = 3000  # phrases, which are enough to tell the languages


@dataclass(frozen=True, eq=False)
class PhotoText:
    """The first `tag_count` of the distinct phrases are tags; the rest are titles and captions."""

    phrases: Tokens  # a row a photo
    tag_count: int
    is_caption: Array  # which phrases begin a description, and are nobody's title
    terms: Tokens  # a row a phrase
    phrase_matches: Matches
    term_matches: Matches
    lexicon: Lexicon  # adapted to the collection's languages


def as_terms(names: Sequence[str]) -> pa.Array:
    """Each name as the one term that stands for it; null where it has no letter or digit."""
    return folded_names(pa.array(names, TEXT), "")


def is_short(vocabulary: pa.Array) -> Array:
    """Which words have under three letters of an alphabet."""
    return (pc.utf8_length(vocabulary).to_numpy() < 3) & is_alphabetic(vocabulary)


def is_one_form(matches: Matches) -> Array:
    """Which strings are just a word of the lexicon, as `stadium` is and `rowanstadium` is not."""
    return (np.diff(matches.forms.indptr) == 1) & (matches.forms.sum(axis=1) == 1)


def read_text(photos: Photos, lexicon: Lexicon, names: Sequence[str] = ()) -> PhotoText:
    """The photos' phrases and their terms. The vocabulary has a term for each of `names`."""
    tags, descriptions = Tokens.of(photos.column("tags")), Tokens.of(photos.column("description"))
    titles = Tokens.of(photos.column("title"))
    captions = pc.utf8_slice_codeunits(descriptions.vocabulary, 0, _CAPTION_CHARACTERS)
    sentence, sentences = encode(pa.concat_arrays([titles.vocabulary, captions]))
    tag_count, title_count = len(tags.vocabulary), len(titles.vocabulary)
    sentence += tag_count
    ids = [tags.ids, sentence[titles.ids], sentence[title_count:][descriptions.ids]]
    lengths = np.concatenate([np.diff(each.offsets) for each in (tags, titles, descriptions)])
    vocabulary = pa.concat_arrays([tags.vocabulary, sentences])
    by_column = Tokens(offsets_of(lengths), np.concatenate(ids), vocabulary)
    by_photo = np.arange(len(by_column), dtype=np.int32).reshape(3, -1).T.ravel()
    phrases = by_column.gather(np.arange(0, len(by_column) + 1, 3), by_photo)

    sample = np.arange(0, len(vocabulary), len(vocabulary) // _LANGUAGE_SAMPLE + 1)
    lexicon = lexicon.adapted_to(vocabulary.take(sample))
    terms, term_matches = _terms(tags.vocabulary, sentences, names, lexicon)
    is_caption = np.arange(len(vocabulary)) >= tag_count
    is_caption[sentence[:title_count]] = False
    return PhotoText(
        phrases, tag_count, is_caption, terms, lexicon.match(vocabulary), term_matches, lexicon
    )


def _terms(
    tags: pa.Array, sentences: pa.Array, names: Sequence[str], lexicon: Lexicon
) -> tuple[Tokens, Matches]:
    """A row for each tag, then each sentence, and what the lexicon makes of the terms.

    Words that spell a tag or a name become that term.
    """
    text, wanted = words(sentences), pc.unique(as_terms(names).drop_null())
    parts = [folded_names(tags, ""), strip_accents(text.vocabulary), wanted]
    ids, vocabulary = encode(pa.concat_arrays(parts))
    tag_ids, text_ids, wanted_ids = np.split(ids, np.cumsum([len(part) for part in parts[:2]]))
    is_name = np.zeros(len(vocabulary), bool)
    is_name[tag_ids[tag_ids >= 0]] = is_name[wanted_ids] = True

    slots = np.full(4 << int(is_name.sum()).bit_length(), -1, np.int32)
    offsets, joined = text.offsets.astype(np.int64), text_ids[text.ids]
    _join_names(*text_buffers(vocabulary), frozen(is_name), slots, offsets, joined)
    both = Tokens(
        offsets_of(np.append(tag_ids >= 0, np.diff(offsets))),
        np.append(tag_ids[tag_ids >= 0], joined[: offsets[-1]]),
        vocabulary,
    )
    known = lexicon.match(vocabulary)
    kept = ~(is_short(vocabulary) | known.noise | known.stop)
    kept[wanted_ids] = True
    by_term = ("types", "event", "everyday", "place", "noise", "stop", "forms")
    matches = replace(
        known, **{name: getattr(known, name)[np.flatnonzero(kept)] for name in by_term}
    )
    return both.rewrite(_readings(vocabulary, kept, is_name, wanted_ids)), matches


def _readings(vocabulary: pa.Array, kept: Array, is_name: Array, wanted_ids: Array) -> Tokens:
    """For each word that is kept: itself, and the names that stand inside it."""
    outer, inner = [np.flatnonzero(kept)], [np.flatnonzero(kept)]
    searched = kept.copy()
    searched[wanted_ids] = False  # a band called Madrid Maya does not name Madrid
    wanted = vocabulary.take(wanted_ids)
    lengths = pc.utf8_length(wanted).to_numpy()

    rows = np.flatnonzero(searched)
    candidates = vocabulary.take(rows)
    found = lookup(pc.replace_substring_regex(candidates, _YEAR, ""), vocabulary)
    is_found = (found >= 0) & kept[found]
    outer.append(rows[is_found])
    inner.append(found[is_found])
    for length in np.unique(lengths[lengths >= _SHORTEST_AFFIX]).tolist():
        for start, stop in ((0, length), (-length, None)):
            found = lookup(pc.utf8_slice_codeunits(candidates, start, stop), wanted)
            outer.append(rows[found >= 0])
            inner.append(wanted_ids[found[found >= 0]])

    unspaced = pc.match_substring_regex(vocabulary, f"[{UNSPACED}{HANGUL}]").to_numpy(False)
    rows, names = np.flatnonzero(searched & unspaced), np.flatnonzero(is_name & kept & unspaced)
    longest = int(np.clip(lengths.max(initial=0), _LONGEST_INNER_TAG, _LONGEST_INNER_NAME))
    for start in range(0, len(rows), _BATCH_WORDS):
        batch = rows[start : start + _BATCH_WORDS]
        inside = ngrams(vocabulary.take(batch), 2, longest).over(vocabulary.take(names))
        outer.append(np.repeat(batch, np.diff(inside.offsets)))
        inner.append(names[inside.ids])

    size = max(len(vocabulary), 1)
    word, term = np.divmod(np.unique(np.concatenate(outer) * size + np.concatenate(inner)), size)
    offsets = offsets_of(np.bincount(word, minlength=len(vocabulary)))
    return Tokens(offsets, (np.cumsum(kept) - 1)[term].astype(np.int32), vocabulary.filter(kept))


@device
def _extend(key: np.uint64, spans: Array, data: Array, word: int) -> np.uint64:
    """The FNV hash of some text followed by a word."""
    for position in range(spans[word], spans[word + 1]):
        key = (key ^ np.uint64(data[position])) * np.uint64(0x100000001B3)
    return key


@kernel
def _join_names(
    spans: Array, data: Array, is_name: Array, slots: Array, offsets: Array, ids: Array
) -> None:
    """In place, replace the longest run of words that spells a name by that name."""
    mask, seed = len(slots) - 1, np.uint64(0xCBF29CE484222325)
    keys = np.empty(len(is_name), np.uint64)
    for word in range(len(is_name)):
        keys[word] = _extend(seed, spans, data, word)
        if is_name[word]:
            slot = np.int64(mix(keys[word])) & mask
            while slots[slot] >= 0:
                slot = (slot + 1) & mask
            slots[slot] = word
    read = written = 0
    for row in range(1, len(offsets)):
        while read < offsets[row]:
            term, after, key = ids[read], read + 1, keys[ids[read]]
            for last in range(read + 1, min(read + _LONGEST_NAME_WORDS, offsets[row])):
                key = _extend(key, spans, data, ids[last])
                slot = np.int64(mix(key)) & mask
                while slots[slot] >= 0 and keys[slots[slot]] != key:
                    slot = (slot + 1) & mask
                if slots[slot] >= 0:
                    term, after = slots[slot], last + 1
            ids[written] = term
            read, written = after, written + 1
        offsets[row] = written
