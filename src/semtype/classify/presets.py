"""The base learners of each preset."""

from collections.abc import Collection, Sequence
from copy import deepcopy

from semtype.classify.base_learner import DIRECT, BaseLearner
from semtype.classify.learners import KEYWORDS
from semtype.classify.settings import (
    CONTEXT,
    ENCODER,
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
from semtype.corpus.corpus import Corpus, as_corpus
from semtype.features.bag_of_words import BagOfWords
from semtype.features.context import Circumstances, Photographers
from semtype.features.embeddings import EmbeddedTypes, Embedding
from semtype.features.nearest_documents import NearestDocuments
from semtype.features.nearest_events import NearbyOdds, NearestEvents
from semtype.features.type_words import TypeWords
from semtype.features.view import View
from semtype.features.weighted_text import (
    TypeNames,
    WeightedNearbyTags,
    WeightedText,
    WeightedTitles,
    WeightedWords,
    WordsPresent,
)

_IDS_AND_TIMES = {"photo_id", "event_id", "taken", "uploaded"}


def check_described(events: Events, own_views: bool) -> None:
    """Refuse events that only name their photos, unless views of the user's own may read those.

    Found events have a date beside each id, which is no description either.
    """
    columns = set(events.photos.table.column_names)
    if (
        not own_views
        and len(events.photo_rows)
        and "photo_id" in columns
        and columns <= _IDS_AND_TIMES
    ):
        raise InputError(
            "These events have only photo ids, with no text, place or user. Give their photos "
            "with --photos (in Python, read_events(..., photos=))."
        )


def open_corpus(corpus: Corpus | PathLike | None) -> Corpus | None:
    return None if corpus is None else as_corpus(corpus)


def base_learners(
    settings: Settings, corpus: Corpus | None, views: Sequence[View] = ()
) -> list[BaseLearner]:
    """The unfitted base learners for these settings, then copies of the user's views.

    A group's first is the one that its settings and `tune` concern.
    """
    bases = _built_in(settings, corpus)
    bases += own_learners(views, taken={base.view.name for base in bases})
    return [base for base in bases if base.group not in settings.without]


def own_learners(views: Sequence[View], taken: Collection[str] = ()) -> list[BaseLearner]:
    """Base learners for copies of the user's views."""
    bases, taken = [], {*VIEWS, *taken, "none"}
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
        bases.append(BaseLearner(view.name, deepcopy(view), learner, 0.5))
    return bases


def document_search(settings: Settings, corpus: Corpus) -> NearestDocuments:
    """The one way in which a model asks the corpus."""
    return NearestDocuments(
        corpus,
        settings.documents_k,
        settings.documents_sigma_km,
        settings.documents_method,
        settings.bandwidth_km,
        radius_km=_radius_km(settings.documents_radius_km, settings.documents_sigma_km),
        before=settings.before,
        after=settings.after,
        past_only=settings.past_only,
        exclude_own_users=settings.exclude_own_users,
    )


def _radius_km(radius_km: float | None, sigma_km: float | None) -> float | None:
    """A Gaussian keeps its own cut, at two sigmas."""
    return radius_km and max(radius_km, 2 * (sigma_km or 0))


def _built_in(settings: Settings, corpus: Corpus | None) -> list[BaseLearner]:
    paper = settings.preset == "paper"
    locating = settings.events_method, settings.bandwidth_km
    events = NearestEvents(
        settings.events_k,
        settings.events_sigma_km,
        *locating,
        radius_km=_radius_km(settings.events_radius_km, settings.events_sigma_km),
        merge_crowds=not paper,
    )
    text: View = BagOfWords(joined_tags=True) if paper else WeightedText()
    # An SVM's margins are several times smaller than log-odds, hence its high weight.
    text_weight = 0.7 if settings.words_learner == "bayes" else 5
    bases = [
        BaseLearner(WORDS, text, settings.words_learner, text_weight),
        BaseLearner(NEAREST_EVENTS, events, settings.events_learner, 0.2),
    ]
    if corpus is not None:
        search = document_search(settings, corpus)
        tags: View = search if paper else WeightedNearbyTags(search)
        bases.append(BaseLearner(NEAREST_DOCUMENTS, tags, settings.documents_learner, 0.4))
    if settings.encoder:
        bases.append(BaseLearner(ENCODER, Embedding(settings.encoder), "svm", 2.0))
    if paper:
        return bases
    if settings.encoder:
        bases.append(BaseLearner(ENCODER, EmbeddedTypes(settings.encoder), DIRECT, 4.0))
    same_venue = NearbyOdds(1, 0.03, *locating, name="events-at-30-m", merge_crowds=True)
    return [
        *bases,
        BaseLearner(WORDS, WeightedTitles(), "weighted-svm", 1.0),
        BaseLearner(WORDS, WeightedWords(), "bayes", 0.3),
        BaseLearner(WORDS, WordsPresent(), KEYWORDS, 0.3),
        BaseLearner(WORDS, TypeNames(), DIRECT, 2.0),
        BaseLearner(WORDS, TypeWords(), DIRECT, 1.0),
        BaseLearner(NEAREST_EVENTS, same_venue, DIRECT, 0.3),
        BaseLearner(CONTEXT, Circumstances(*locating), "weighted-svm", 0.5),
        BaseLearner(CONTEXT, Photographers(), "bayes", 0.3),
    ]
