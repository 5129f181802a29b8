"""What each preset's stack is made of."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from semtype.classify.learners import KEYWORDS
from semtype.classify.settings import (
    CONTEXT,
    LEARNERS,
    NEAREST_DOCUMENTS,
    NEAREST_EVENTS,
    VIEWS,
    WORDS,
    Settings,
)
from semtype.core.errors import InputError
from semtype.core.outputs import PathLike
from semtype.core.tables import Events
from semtype.corpus.corpus import Corpus
from semtype.features.bag_of_words import BagOfWords
from semtype.features.context import Circumstances, Photographers
from semtype.features.nearest_documents import NearestDocuments
from semtype.features.nearest_events import NearbyOdds, NearestEvents
from semtype.features.terms import TermView, sparse_rows
from semtype.features.view import View
from semtype.features.weighted_text import (
    TypeNames,
    WeightedNearbyTags,
    WeightedText,
    WeightedWords,
    WordsPresent,
)

_LARGEST = 1e12  # whose squares still add up in float32
_BARE = {"photo_id", "event_id", "taken", "uploaded"}
DIRECT = "direct"  # no learner: the view's columns are the types, and its values their scores


@dataclass(frozen=True)
class Part:
    """One view and its learner. Parts that read the same evidence are reported as one `group`.

    `trust` is the weight that the stack gives it until the data say otherwise.
    """

    group: str
    view: View
    learner: str
    trust: float

    def rows(self, events: Events, fit: bool = False) -> csr_array:
        """The view's rows, checked, since kernels will trust their shape."""
        view: Any = self.view
        if fit and hasattr(view, "fit_transform"):
            values = view.fit_transform(events)
        else:
            if fit:
                view.fit(events)
            values = view.transform(events)
        shape = len(events), len(view.column_names())
        if np.shape(values) != shape:
            raise InputError(
                f"The view {view.name!r} gave an array of shape {np.shape(values)} "
                f"for {shape[0]} events and {shape[1]} column names."
            )
        try:
            with np.errstate(over="ignore"):
                matrix = csr_array(values, dtype=np.float32)
        except (TypeError, ValueError) as error:
            raise InputError(f"The view {view.name!r} must give numbers: {error}") from error
        least, most = matrix.data.min(initial=0), matrix.data.max(initial=0)
        if not -_LARGEST < least <= most < _LARGEST:
            raise InputError(
                f"The view {view.name!r} gave NaN or infinity, or a value beyond {_LARGEST:g}. "
                "Use 0 for unknown, and scale the rest to about 1."
            )
        if least < 0 and self.learner == "bayes":
            raise InputError(
                f"The view {view.name!r} gave a negative value, which bayes cannot count."
            )
        if not matrix.data.all():
            matrix = matrix.copy()
            matrix.eliminate_zeros()
        return sparse_rows(matrix.indptr, matrix.indices, matrix.data, shape[1])


def check_described(events: Events, own_views: bool) -> None:
    """Refuse events that only name their photos, unless views of the user's own may read those.

    Found events have a date beside each id, which is no description either.
    """
    columns = set(events.photos.table.column_names)
    if not own_views and len(events.photo_rows) and "photo_id" in columns and columns <= _BARE:
        raise InputError(
            "These events have only photo ids, with no text, place or user. Give their photos "
            "with --photos (in Python, read_events(..., photos=))."
        )


def open_corpus(corpus: Corpus | PathLike | None) -> Corpus | None:
    return corpus if corpus is None or isinstance(corpus, Corpus) else Corpus.open(corpus)


def recipe(settings: Settings, corpus: Corpus | None, views: Sequence[View] = ()) -> list[Part]:
    """The unfitted parts for these settings, then copies of the user's views.

    A group's first part is the one that its settings and `tune` concern.
    """
    parts = _built_in(settings, corpus)
    taken = {*VIEWS, *(part.view.name for part in parts), "none"}
    if not isinstance(views, Sequence) or any(isinstance(view, type) for view in views):
        raise InputError("views must be a list of instances, as in views=[MyView()].")
    for view in views:
        needed = "name", "uses_labels", "fit", "transform", "column_names", "get_state", "set_state"
        if missing := [member for member in needed if not hasattr(view, member)]:
            raise InputError(f"The view {view!r} lacks {', '.join(missing)}.")
        if view.name in taken:
            raise InputError(f"The name {view.name!r} is taken. Give the view another.")
        if (learner := getattr(view, "learner", "logistic")) not in LEARNERS:
            raise InputError(f"The learner of {view.name!r} must be one of {', '.join(LEARNERS)}.")
        taken.add(view.name)
        parts.append(Part(view.name, deepcopy(view), learner, 0.5))
    return [part for part in parts if part.group not in settings.without]


def tags_view(settings: Settings, search: TermView) -> View:
    """The preset's weighting of the nearby tags that `search` finds."""
    return search if settings.preset == "paper" else WeightedNearbyTags(search)


def _built_in(settings: Settings, corpus: Corpus | None) -> list[Part]:
    paper = settings.preset == "paper"
    locating = settings.events_method, settings.bandwidth_km
    events = NearestEvents(settings.events_k, settings.events_sigma_km, *locating)
    text: View = BagOfWords() if paper else WeightedText()
    parts = [  # an SVM's margins are several times smaller than log-odds, hence its high trust
        Part(WORDS, text, settings.words_learner, 0.7 if settings.words_learner == "bayes" else 5),
        Part(NEAREST_EVENTS, events, settings.events_learner, 0.2),
    ]
    if corpus is not None:
        reach = settings.documents_k, settings.documents_sigma_km
        search = NearestDocuments(corpus, *reach, settings.documents_method, settings.bandwidth_km)
        tags = tags_view(settings, search)
        parts.append(Part(NEAREST_DOCUMENTS, tags, settings.documents_learner, 0.4))
    if paper:
        return parts
    return [
        *parts,
        Part(WORDS, WeightedWords(), "bayes", 0.3),
        Part(WORDS, WordsPresent(), KEYWORDS, 0.3),
        Part(WORDS, TypeNames(), DIRECT, 2.0),
        Part(NEAREST_EVENTS, NearbyOdds(1, 0.03, *locating, name="events-at-30-m"), DIRECT, 0.3),
        Part(CONTEXT, Circumstances(), "weighted-svm", 0.5),
        Part(CONTEXT, Photographers(), "bayes", 0.3),
    ]
