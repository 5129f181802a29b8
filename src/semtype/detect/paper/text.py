"""The `paper` preset's text features (the paper's section 4) and its training samples."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array, hstack, vstack

from semtype.core.arrays import TEXT, Array
from semtype.core.query import Query
from semtype.core.segments import indicator
from semtype.core.tables import Photos
from semtype.detect.outings.terms import is_short
from semtype.detect.schedule import Listing
from semtype.detect.sparse import matrix, with_values
from semtype.text.ngrams import ngrams
from semtype.text.normal import strip_accents
from semtype.text.tokens import Tokens
from semtype.text.vocabulary import lookup
from semtype.text.words import words

_STOP_WORDS = """
    about above after again all also and any are because been before being below between both but
    can cannot could did does doing down during each few for from further had has have having her
    here hers him his how into its just more most nor not now off once only other our ours out
    over own same she should some such than that the their them then there these they this those
    through too under until very was were what when where which while who whom why will with would
    you your yours
""".split()  # noqa: SIM905
_CAMERA_TERM = (
    r"^(\pN+|(img|dsc|dscn|dscf|cimg|imgp|pict|mg|dji|gopr|pxl)([a-z]?\d+)?|p[a-c]?\d{5,}|\d+mm"
    r"|f\d+|iso\d+|jpe?g|(canon|nikon|eos|pentax|lumix|powershot|coolpix|nikkor|iphone|fujifilm)"
    r"(eos)?([a-z]?\d\w*)?)$"
)
_LEAST_WORDS = 2
_SHORTEST_GRAM, _LONGEST_GRAM = 3, 7


@dataclass(frozen=True, eq=False)
class PaperText:
    """A photo's term frequencies are `counts @ tokens`, so each word is expanded only once.

    A sample speaks for an event, a venue or a whole topic; each is -1 where it does not apply.
    """

    counts: csr_array  # photos x words and users
    tokens: csr_array
    usable: Array  # which photos have enough words
    samples: csr_array  # unit rows
    event: Array
    venue: Array
    topic: Array


def read_text(
    photos: Photos, query: Query, events: list[Listing], inliers: Array, outliers: Array
) -> PaperText:
    """`inliers` has each photo's event or -1. Each event's, and the outliers, are one sample."""
    topics = [topic.name for topic in query.topics]
    venue_topic = [topics.index(venue.topic) for venue in query.venues]
    of_events = [(number, -1, venue_topic[event.venue]) for number, event in enumerate(events)]
    owners = [*of_events, (-1, -1, -1), *of_events]
    owners += [(-1, number, topic) for number, topic in enumerate(venue_topic)]
    owners += [(-1, -1, number) for number in range(len(topics))]
    texts = [event.names for event in events]
    texts += [[venue.name, *venue.aliases, *venue.terms] for venue in query.venues]
    texts += [list(topic.terms) for topic in query.topics]

    found, users = _words(photos, [" ".join(text) for text in texts])
    usable = (np.diff(found.offsets) + np.diff(users.offsets) >= _LEAST_WORDS)[: len(photos)]
    counts = hstack([found.counts(), users.counts()], "csr", float)
    grams = ngrams(found.vocabulary, _SHORTEST_GRAM, _LONGEST_GRAM).counts()
    grams.resize((counts.shape[1], grams.shape[1]))  # a user's name is not split
    whole = np.arange(counts.shape[1])
    tokens = hstack([matrix(1.0, whole, whole, (len(whole), len(whole))), grams], "csr")

    groups = np.where(usable, np.where(outliers, len(events), inliers), -1)
    merged = indicator(groups, len(events) + 1) @ counts[: len(photos)]
    distinct = with_values(merged, np.ones(merged.nnz))
    samples = vstack([distinct, counts[len(photos) :]], "csr") @ tokens
    norms = np.sqrt(samples.power(2).sum(axis=1))
    samples = with_values(samples, samples.data / np.repeat(norms, np.diff(samples.indptr)))
    event, venue, topic = np.array(owners).T
    return PaperText(counts, tokens, usable, samples, event, venue, topic)


def _words(photos: Photos, extra: list[str]) -> tuple[Tokens, Tokens]:
    """The words and the users of the photos, and then of the extra texts."""
    title = pa.concat_arrays([photos.column("title"), pa.array(extra, TEXT)])
    description, tags, user = (
        pa.concat_arrays([column, pa.nulls(len(extra), column.type)])
        for column in map(photos.column, ("description", "tags", "user"))
    )
    found = words(title, description, tags)
    plain = strip_accents(found.vocabulary)
    dropped = pc.match_substring_regex(plain, _CAMERA_TERM).to_numpy(zero_copy_only=False)
    dropped |= is_short(plain) | (lookup(plain, pa.array(_STOP_WORDS)) >= 0)
    return found.rewrite(pc.if_else(dropped, pa.scalar(None, TEXT), plain)), Tokens.of(user)
