"""`discover`: the events in a collection, with no query."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
from scipy.special import expit

from semtype.core import progress
from semtype.core.segments import maxima
from semtype.core.tables import Photos
from semtype.detect.found import Findings, FoundEvents, Placed, text
from semtype.detect.judging.describing import blank_rows, describe_groups
from semtype.detect.judging.reasons import place_outings
from semtype.detect.model import Model
from semtype.detect.outings.cutting import cut_outings
from semtype.detect.outings.regions import find_regions
from semtype.detect.outings.terms import read_text
from semtype.detect.pieces.running import Scheduler, search_in_pieces
from semtype.detect.priors import LEAST_PHOTOS, MIN_PROBABILITY, WEIGHTS, Weights
from semtype.detect.search import Search
from semtype.formats.inputs import Source
from semtype.formats.options import ReadOptions
from semtype.lexicon import TypeSource

if TYPE_CHECKING:
    from semtype.features.encoder import Encoder


def discover(
    photos: Source,
    *,
    all_photos: bool = False,
    min_probability: float = MIN_PROBABILITY,
    min_photographers: int = 1,
    types: TypeSource = None,
    encoder: "str | Encoder | None" = None,
    scheduler: Scheduler = None,
    options: ReadOptions | None = None,
) -> FoundEvents:
    """Find events from who took photos, when, where and with which words.

    A large collection is searched in pieces by place and time, which wait in the temporary folder.

    Args:
        photos: whatever `read_photos` takes, or its result.
        all_photos: put every photo in a group. The column `is_event` then marks the events.
        min_probability: how likely a group must be to count as an event.
        min_photographers: how many people must have photographed it.
        types: the types and their words, as `load_lexicon` takes them; else the built-in ones.
        encoder: a sentence-transformers model, by hub name or folder, as further evidence.
        scheduler: a Dask client or a scheduler's address, to search the pieces on its cluster.
        options: how to read the photos.
    """
    search = Search.of(min_probability, min_photographers, types, encoder)
    find = partial(find_events, search=search, all_photos=all_photos)
    found = search_in_pieces(photos, options, search, find, scheduler)
    if all_photos:
        events = {"groups that are events": found.table["is_event"].to_numpy().sum().item()}
        return replace(found, counts={**found.counts, **events})
    return found


def fit_model(photos: Photos, search: Search, weights: Weights = WEIGHTS) -> Model:
    """The model of a collection, with no query."""
    photo_text = read_text(photos, search.lexicon)
    outings = cut_outings(photos, photo_text)
    return Model(photo_text, outings, find_regions(outings), search.encoder, weights)


def find_events(photos: Photos, search: Search, all_photos: bool) -> Findings:
    """The events among photos that fit in memory."""
    if not len(photos):
        events = blank_rows(0)
        if all_photos:
            events = events.append_column("is_event", pa.array([], pa.bool_()))
        return Findings(Placed.nothing(), events, None)
    model = fit_model(photos, search)
    verdicts, grouping = model.verdicts, model.verdicts.grouping
    has_photos = grouping.total(model.outings.sizes) >= LEAST_PHOTOS
    probability = expit(verdicts.log_odds)
    is_event = has_photos & (probability >= search.min_probability)
    is_event &= verdicts.people >= search.min_photographers
    likeliest = probability[has_photos].max().item() if has_photos.any() else None

    with progress.task("Describing events"):
        at_event, chance = is_event[grouping.group], probability[grouping.group]
        if all_photos:
            grouping = model.with_leftovers()
        chosen = at_event | all_photos
        numbers, group = np.unique(grouping.group[chosen], return_inverse=True)
        row = np.full(len(chosen), -1)
        row[chosen] = group
        probability = maxima(row, chance, len(numbers))
        events, more = describe_groups(model, row, probability), []
        if all_photos:
            is_event = maxima(row, at_event, len(numbers)) > 0
            events = events.append_column("is_event", pa.array(is_event))
            more = [text("no sign of an event", where=~is_event[row])]
        score = grouping.belonging * np.append(probability, 0)[row]
        return Findings(place_outings(model, row, len(numbers), score, *more), events, likeliest)
