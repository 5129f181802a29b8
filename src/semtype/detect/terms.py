"""The terms of photos, spelled so that `Camp Nou`, `campnou` and `#CampNou2009` can meet."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from semtype.core.arrays import TEXT, Array, frozen, offsets_of, text_buffers
from semtype.core.jit import device, kernel
from semtype.core.tables import Photos
from semtype.core.threads import ordered_map
from semtype.text.ngrams import ngrams
from semtype.text.normal import folded, is_alphabetic, strip_accents
from semtype.text.tokens import Tokens
from semtype.text.vocabulary import encode, lookup, mix
from semtype.text.words import tags, words

_CAMERA_TERM = (
    r"^(\pN+|(img|dsc|dscn|dscf|cimg|imgp|pict|mg|dji|gopr|pxl)[a-z]?\d*|p[a-c]?\d{5,}|\d+mm"
    r"|f\d+|iso\d+|jpe?g|(canon|nikon|eos|pentax|lumix|powershot|coolpix|nikkor|iphone|fujifilm)"
    r"(eos)?[a-z]?(\d\w*)?)$"
)
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Hangul}]"
_LONGEST_PHRASE_WORDS = 7
_SHORTEST_AFFIX = 5  # so that Roma is not found in Romania
_LONGEST_INNER_TAG, _LONGEST_INNER_PHRASE = 8, 24  # characters
_BATCH_WORDS = 1 << 15


def is_noise(vocabulary: pa.Array) -> Array:
    """Which words are numbers, camera terms, file names, or under three letters of an alphabet."""
    short = (pc.utf8_length(vocabulary).to_numpy() < 3) & is_alphabetic(vocabulary)
    return short | _matches(vocabulary, _CAMERA_TERM)


def as_terms(phrases: Sequence[str]) -> pa.Array:
    """Each phrase as the one term that stands for it; null where it has no letter or digit."""
    return strip_accents(folded(pa.array(phrases, TEXT), ""))


def photo_terms(photos: Photos, phrases: Sequence[str] = ()) -> Tokens:
    """A row of terms for each photo. The vocabulary has a term for each of `phrases`.

    Words of a title or description that together spell a tag or phrase become that one term.
    """
    text, tagged = ordered_map(
        lambda make: make(),
        [
            lambda: words(photos.column("title"), photos.column("description")),
            lambda: tags(photos.column("tags")),
        ],
    )
    wanted = pc.unique(as_terms(phrases).drop_null())
    parts = [strip_accents(text.vocabulary), strip_accents(tagged.vocabulary), wanted]
    ids, vocabulary = encode(pa.concat_arrays(parts))
    text_ids, tag_ids, wanted_ids = np.split(ids, np.cumsum([len(part) for part in parts[:2]]))
    is_name = np.zeros(len(vocabulary), bool)
    is_name[tag_ids] = is_name[wanted_ids] = True

    slots = np.full(4 << int(is_name.sum()).bit_length(), -1, np.int32)
    offsets, joined = text.offsets.astype(np.int64), text_ids[text.ids]
    _join_phrases(*text_buffers(vocabulary), frozen(is_name), slots, offsets, joined)
    both = Tokens(
        np.concatenate([offsets, offsets[-1] + tagged.offsets[1:]]),
        np.concatenate([joined[: offsets[-1]], tag_ids[tagged.ids]]),
        vocabulary,
    )
    row_by_row = np.arange(len(both), dtype=np.int32).reshape(2, -1).T.ravel()
    both = both.gather(np.arange(0, len(both) + 1, 2), row_by_row)
    return both.rewrite(_readings(vocabulary, is_name, wanted_ids))


def _readings(vocabulary: pa.Array, is_name: Array, wanted_ids: Array) -> Tokens:
    """For each word: itself unless it is noise, and the names that stand inside it."""
    kept = ~is_noise(vocabulary)
    kept[wanted_ids] = True
    outer, inner = [np.flatnonzero(kept)], [np.flatnonzero(kept)]
    searched = kept.copy()
    searched[wanted_ids] = False  # a band called Madrid Maya does not name Madrid
    wanted = vocabulary.take(wanted_ids)
    lengths = pc.utf8_length(wanted).to_numpy()

    rows = np.flatnonzero(searched)
    candidates = vocabulary.take(rows)
    for length in np.unique(lengths[lengths >= _SHORTEST_AFFIX]).tolist():
        for start, stop in ((0, length), (-length, None)):
            found = lookup(pc.utf8_slice_codeunits(candidates, start, stop), wanted)
            outer.append(rows[found >= 0])
            inner.append(wanted_ids[found[found >= 0]])

    unspaced = _matches(vocabulary, _UNSPACED)
    rows, names = np.flatnonzero(searched & unspaced), np.flatnonzero(is_name & kept & unspaced)
    longest = int(np.clip(lengths.max(initial=0), _LONGEST_INNER_TAG, _LONGEST_INNER_PHRASE))
    for start in range(0, len(rows), _BATCH_WORDS):
        batch = rows[start : start + _BATCH_WORDS]
        inside = ngrams(vocabulary.take(batch), 2, longest).over(vocabulary.take(names))
        outer.append(np.repeat(batch, np.diff(inside.offsets)))
        inner.append(names[inside.ids])

    size = max(len(vocabulary), 1)
    word, term = np.divmod(np.unique(np.concatenate(outer) * size + np.concatenate(inner)), size)
    offsets = offsets_of(np.bincount(word, minlength=len(vocabulary)))
    return Tokens(offsets, (np.cumsum(kept) - 1)[term].astype(np.int32), vocabulary.filter(kept))


def _matches(strings: pa.Array, pattern: str) -> Array:
    return pc.match_substring_regex(strings, pattern).to_numpy(zero_copy_only=False)


@device
def _extend(key: np.uint64, spans: Array, data: Array, word: int) -> np.uint64:
    """The FNV hash of some text followed by a word."""
    for position in range(spans[word], spans[word + 1]):
        key = (key ^ np.uint64(data[position])) * np.uint64(0x100000001B3)
    return key


@kernel
def _join_phrases(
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
            for last in range(read + 1, min(read + _LONGEST_PHRASE_WORDS, offsets[row])):
                key = _extend(key, spans, data, ids[last])
                slot = np.int64(mix(key)) & mask
                while slots[slot] >= 0 and keys[slots[slot]] != key:
                    slot = (slot + 1) & mask
                if slots[slot] >= 0:
                    term, after = slots[slot], last + 1
            ids[written] = term
            read, written = after, written + 1
        offsets[row] = written
