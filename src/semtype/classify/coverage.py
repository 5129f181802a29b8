"""Whether a corpus has photos where the events are."""

from collections.abc import Iterable

import numpy as np

from semtype.classify.base_learner import BaseLearner
from semtype.core.errors import InputError
from semtype.core.tables import Events
from semtype.features.event_search import Coverage, Limits, coverage_of
from semtype.features.locations import locate
from semtype.features.memo import derived
from semtype.features.nearest_documents import NearestDocuments
from semtype.features.nearest_events import NearestEvents
from semtype.geo.locations import Locations

_SAMPLE_EVENTS = 256


def search_of(bases: Iterable[BaseLearner]) -> NearestDocuments | None:
    """The view by which these base learners ask the corpus, if they do."""
    views = (getattr(base.view, "search", base.view) for base in bases)
    return next((view for view in views if isinstance(view, NearestDocuments)), None)


def require_coverage(search: NearestDocuments, events: Events) -> None:
    """Refuse a corpus that has no photo near any of the located events."""
    found = _coverage(search, derived(events, locate, search.method, search.bandwidth_km))
    if found.located and not found.covered:
        raise InputError(
            f"The corpus {search.corpus.path} covers none of the {found.located:,} events that "
            "have a location: it has no photo near any. Give a corpus of their region, or train "
            "without one."
        )


def check_corpus_for_prediction(bases: list[BaseLearner], events: Events) -> None:
    """`require_coverage`, unless the corpus covers most of the model's training events.

    That is the right corpus, and events outside its region are typed from their other evidence.
    """
    if (search := search_of(bases)) is None:
        return
    if views := [base.view for base in bases if isinstance(base.view, NearestEvents)]:
        known = views[0].known_locations
        sample = known.take(np.arange(0, len(known), len(known) // _SAMPLE_EVENTS + 1))
        if 2 * _coverage(search, sample).covered > len(sample):
            return
    require_coverage(search, events)


def _coverage(search: NearestDocuments, places: Locations) -> Coverage:
    return coverage_of(search.corpus, places, Limits(radius_km=search.radius_km), own_photos=0)
