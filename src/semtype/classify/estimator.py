"""The scikit-learn face of the model, and of the folds that `evaluate` uses."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, fields
from numbers import Real
from typing import Any, Self

import numpy as np
import pyarrow as pa
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.model_selection import BaseCrossValidator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from semtype.classify.assess.folds import evaluation_splits
from semtype.classify.model import Model
from semtype.classify.seeding import train_from_types
from semtype.classify.settings import Settings
from semtype.classify.stack import train
from semtype.classify.training.taxonomy import scored_events, typed_rows, with_types
from semtype.core.arrays import TEXT, TEXT_LIST, Array, is_list, list_array, offsets_of
from semtype.core.errors import InputError
from semtype.core.outputs import PathLike
from semtype.core.tables import Events
from semtype.corpus.corpus import Corpus
from semtype.features.labels import label_matrix
from semtype.features.memo import remembering
from semtype.features.view import View
from semtype.formats.events import read_events
from semtype.text.vocabulary import lookup


@dataclass(eq=False, repr=False)
class EventTypeClassifier(ClassifierMixin, BaseEstimator):
    """Learns the types of events, which carry their own labels: `fit(events)`.

    `settings` is a `Settings` or a settings file, and `views` are views of your own. `types`
    (names, a file of seed words, or "builtin") are learnt even from unlabelled events. Each other
    parameter is the field of `Settings` of that name, and None leaves it as they or the preset
    have it. `fit` leaves the `Model` in `model_`.
    """

    corpus: Corpus | PathLike | None = None
    preset: str | None = None
    settings: Settings | PathLike | None = None
    views: Sequence[View] = ()
    without: Sequence[str] | None = None
    bandwidth_km: float | None = None
    words_learner: str | None = None
    events_method: str | None = None
    events_k: int | None = None
    events_sigma_km: float | None = None
    events_learner: str | None = None
    documents_method: str | None = None
    documents_k: int | None = None
    documents_sigma_km: float | None = None
    documents_learner: str | None = None
    cost: float | None = None
    folds: int | None = None
    group_by: str | None = None
    seed: int | None = None
    min_type_count: int | None = None
    type_map: Mapping[str, str | Sequence[str] | None] | PathLike | None = None
    types: Any = None
    encoder: PathLike | None = None
    events_radius_km: float | None = None
    documents_radius_km: float | None = None
    before: Any = None
    after: Any = None
    past_only: bool | None = None
    exclude_own_users: bool | None = None
    meta_learner: str | None = None
    random_folds: bool | None = None

    def fit(self, X: Any, y: Any = None) -> Self:
        """Train on events. `y`, a name, list of names, integer or boolean each, replaces theirs."""
        changes = {field.name: getattr(self, field.name) for field in fields(Settings)}
        settings = Settings.of(self.settings, **changes)
        events = _labelled(X, y)
        self.model_: Model = (
            train(events, settings, self.corpus, self.views)
            if self.types is None
            else train_from_types(events, self.types, settings, self.corpus, self.views)
        )
        renamed = settings.type_map or self.types is not None
        classes = pa.array(self.model_.types)
        if y is not None and not renamed and not is_list(kind := _labels(y).type):
            classes = classes.cast(kind)
        classes = classes.to_numpy(zero_copy_only=False)
        self._columns = np.argsort(classes)  # as text, 10 comes before 2
        self.classes_ = classes[self._columns]
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False  # events, a frame or a file, but no matrix of numbers
        tags.input_tags.string = tags.input_tags.allow_nan = True
        tags.target_tags.required = False
        return tags

    def predict_proba(self, X: Any) -> Array:
        """(events x `classes_`). Rows sum to 1 if each training event had one type."""
        check_is_fitted(self)
        return self.model_.predict(X).confidences[:, self._columns]

    def predict(self, X: Any) -> Array:
        """Each event's most likely type."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def score(self, X: Any, y: Any = None) -> float:
        """Accuracy: the share of the typed events whose top type is among their types."""
        check_is_fitted(self)
        events, _ = scored_events(_labelled(X, y), self.model_.types, self.model_.settings)
        labels, names = label_matrix(events.types)
        guessed = lookup(self.model_.predict(events).table["type"].combine_chunks(), names)
        return float((labels[np.arange(len(labels)), guessed] & (guessed >= 0)).mean())

    def save(self, path: PathLike) -> None:
        """Write the model, for `load_model` and `semtype predict`."""
        check_is_fitted(self)
        self.model_.save(path)


class EventFolds(BaseCrossValidator):
    """The folds of `evaluate`, which keep duplicates (and `group_by` groups) on one side.

    Events with no type are on neither side.
    """

    def __init__(self, n_splits: int = 5, *, group_by: str | None = None, seed: int = 0) -> None:
        self.n_splits, self.group_by, self.seed = n_splits, group_by, seed

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return self.n_splits

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[tuple[Array, Array]]:
        if groups is not None:
            raise InputError("EventFolds takes its groups from the events: use group_by=COLUMN.")
        events = _labelled(X, y)
        if (count := getattr(X, "shape", events.shape)[0]) != len(events):
            raise InputError(
                f"This frame has {count:,} rows for {len(events):,} events, and scikit-learn "
                "would split it by rows. Pass semtype.read_events(frame) instead."
            )
        rows = typed_rows(events)
        settings = Settings(folds=self.n_splits, group_by=self.group_by, seed=self.seed)
        for known, held in evaluation_splits(remembering(events[rows]), settings):
            yield np.sort(rows[known]), np.sort(rows[held])


def _labels(y: Any) -> pa.Array:
    """Booleans, integers, or else lists of names. None, NaN and NA are unknown."""
    entries = y.to_pylist() if isinstance(y, pa.Array | pa.ChunkedArray) else list(y)
    if len(getattr(y, "shape", ())) < 2:
        with suppress(TypeError, ValueError, OverflowError):
            if any(isinstance(one, bool | np.bool_) for one in entries):
                return pa.array(entries, pa.bool_(), from_pandas=True)
            if any(isinstance(one, Real) and one == one for one in entries):
                return pa.array(entries, from_pandas=True).cast(pa.int64())
            lists = [[one] if isinstance(one, str) else one for one in entries]
            return pa.array(lists, TEXT_LIST, from_pandas=True)
    raise InputError("y must be one column of names, lists of names, integers or booleans.")


def _labelled(source: Any, y: Any) -> Events:
    events = read_events(source)
    if y is None:
        return events
    labels = _labels(y)
    if len(labels) != len(events):
        raise InputError(f"There are {len(events):,} events and {len(labels):,} entries in y.")
    if not is_list(labels.type):
        known = labels.is_valid().to_numpy(zero_copy_only=False)
        labels = list_array(offsets_of(known), labels.drop_null().cast(TEXT))
    return with_types(events, labels)
