"""A trained model: plain arrays that predict, explain and save, without scikit-learn."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, fields
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa

from semtype.classify.base_learner import BaseLearner, FittedLearner, Scores, has_evidence
from semtype.classify.blends import BLENDS, Blend
from semtype.classify.coverage import check_corpus_for_prediction, search_of
from semtype.classify.definitions import definition_of, from_definition, with_all_fields
from semtype.classify.description import model_summary
from semtype.classify.explanation import explanation_columns, explanation_rows, member_credit
from semtype.classify.model_file import read_model_file, write_model_file
from semtype.classify.predictions import Predictions, kept_column, prediction_columns
from semtype.classify.presets import check_described, open_corpus, own_learners
from semtype.classify.settings import ENCODER, NEAREST_DOCUMENTS, VIEWS, Settings
from semtype.classify.thresholds import DEFAULT_THRESHOLD, chosen_types
from semtype.core import progress
from semtype.core.arrays import TEXT, Array, ranges_by_cost
from semtype.core.errors import DamagedError, InputError
from semtype.core.hdf5 import damaged
from semtype.core.outputs import PathLike
from semtype.core.tables import Events, Photos
from semtype.core.threads import ordered_map
from semtype.corpus.corpus import Corpus
from semtype.features.encoder import load_encoder
from semtype.features.locations import locate
from semtype.features.memo import derived, in_one_chunk, remembering
from semtype.features.terms import Terms
from semtype.features.view import View
from semtype.formats.events import read_events

Result = TypeVar("Result")

_BATCH_COST = 120_000  # a photo costs 1, and an event as much as it has scores
_REASONS = 5


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """What `EventTypeClassifier.fit` and `load_model` give.

    Wherever it takes events, it also takes whatever `read_events` does.
    """

    settings: Settings
    types: list[str]
    type_counts: Array
    training_events: int
    prior: Array
    members: list[FittedLearner]
    blend: Blend
    notes: list[str]
    thresholds: Array | float = DEFAULT_THRESHOLD  # a type above its own is among `types`
    single_label: bool = False  # whether events have one type each, so that confidences sum to 1

    def __repr__(self) -> str:
        return f"<Model: {len(self.types)} types, from {', '.join(self.views)}>"

    @property
    def views(self) -> list[str]:
        return list(dict.fromkeys(member.base.group for member in self.members))

    def predict(
        self,
        events: Any,
        *,
        explain: bool = False,
        min_confidence: float = 0.0,
        keep: Sequence[str] = (),
    ) -> Predictions:
        """Each event's type and every type's probability.

        An event whose best type is under `min_confidence` gets only a `suggestion`. `explain` adds
        each view's share and its strongest reasons; `keep` copies columns of the events.
        """
        batches = self.predict_batches(
            events, explain=explain, min_confidence=min_confidence, keep=keep
        )
        return Predictions.joined(list(batches))

    def predict_batches(
        self,
        events: Any,
        *,
        explain: bool = False,
        min_confidence: float = 0.0,
        keep: Sequence[str] = (),
    ) -> Iterator[Predictions]:
        """`predict`, some thousand events at a time."""
        if not 0 <= min_confidence <= 1:
            raise InputError(f"min_confidence must lie between 0 and 1, not {min_confidence}.")

        search = search_of(self._bases)

        def answer(batch: Events) -> Predictions:
            kept = dict(kept_column(batch, n) for n in ([keep] if isinstance(keep, str) else keep))
            rows, member_scores = self._rows_and_scores(batch)
            confidences = self.combine(member_scores)
            places = derived(batch, locate, self.settings.events_method, self.settings.bandwidth_km)
            evidence = {v: has_evidence(of) for v, of in self._by_view(member_scores).items()}
            columns = prediction_columns(
                batch, self.types, confidences, self.thresholds, places, evidence, min_confidence
            )
            if explain:
                reasons = self._reasons(batch, rows, member_scores, confidences.argmax(axis=1))
                columns |= explanation_columns(*reasons, _REASONS)
            kept.pop("event_id", None)
            columns |= {f"given_{n}" if n in columns else n: column for n, column in kept.items()}
            return Predictions(
                pa.table(columns), self.types, search.coverage(batch) if search else None
            )

        return self._in_batches(answer, events)

    def explain(self, events: Any, most: int = _REASONS) -> pa.Table:
        """The `most` words, tags or events of each view that added most to an event's top type.

        The columns are `event_id, type, view, feature, log_odds`.
        """
        if most < 1:
            raise InputError(f"most must be at least 1, not {most}.")

        def answer(batch: Events) -> pa.Table:
            rows, member_scores = self._rows_and_scores(batch)
            chosen = self.combine(member_scores).argmax(axis=1)
            _, credits = self._reasons(batch, rows, member_scores, chosen)
            return explanation_rows(batch, pa.array(self.types, TEXT).take(chosen), credits, most)

        return pa.concat_tables(self._in_batches(answer, events))

    def combine(self, member_scores: list[Scores]) -> Array:
        """(events x types) probabilities from the members' scores."""
        blended = self.blend.probabilities(self._bases, member_scores)
        if self.single_label:
            blended = np.maximum(blended, np.finfo(np.float64).tiny)
            blended /= blended.sum(axis=1, keepdims=True)
        return np.where(has_evidence(member_scores)[:, None], blended, self.prior)

    def chosen_types(self, confidences: Array) -> Array:
        """(events x types), bool: the `types` that these confidences lead to."""
        return chosen_types(confidences, self.thresholds)

    def describe(self) -> list[str]:
        """The model in plain words."""
        return model_summary(self._facts())

    def save(self, path: PathLike) -> None:
        """Write an HDF5 file of plain arrays and names, for `load_model`."""
        groups = {"blend": {f.name: getattr(self.blend, f.name) for f in fields(self.blend)}}
        for number, member in enumerate(self.members):
            groups[f"learner{number}"] = {"weights": member.weights, "intercept": member.intercept}
            groups[f"view{number}"] = dict(member.base.view.get_state())
        write_model_file(path, self._facts(), groups)

    @property
    def _bases(self) -> list[BaseLearner]:
        return [member.base for member in self.members]

    def _facts(self) -> dict[str, Any]:
        return {
            "settings": asdict(self.settings),
            "types": self.types,
            "type_counts": self.type_counts.tolist(),
            "training_events": self.training_events,
            "prior": self.prior.tolist(),
            "thresholds": np.broadcast_to(self.thresholds, len(self.types)).tolist(),
            "single_label": self.single_label,
            "blend": type(self.blend).__name__,
            "members": [
                {
                    "name": member.base.view.name,
                    "view": member.base.group,
                    "learner": member.base.learner,
                    "definition": definition_of(member.base.view)
                    if member.base.group in VIEWS
                    else None,
                    "prior_weight": member.base.prior_weight,
                    "power": member.power,
                    "columns": len(member.weights),
                }
                for member in self.members
            ],
            "notes": self.notes,
        }

    def _rows_and_scores(self, events: Events) -> tuple[list[Any], list[Scores]]:
        rows = [member.base.rows(events) for member in self.members]
        return rows, list(map(FittedLearner.scores, self.members, rows))

    def _by_view(self, results: Sequence[Result]) -> dict[str, list[Result]]:
        pairs = list(zip(self.members, results, strict=True))
        return {view: [r for m, r in pairs if m.base.group == view] for view in self.views}

    def _reasons(
        self, events: Events, rows: list[Any], member_scores: list[Scores], chosen: Array
    ) -> tuple[dict[str, Array], dict[str, Terms]]:
        """By view: all that it added to the chosen types' log-odds, and the same term by term."""
        totals, credits = [], []
        for number, (member, scores) in enumerate(zip(self.members, member_scores, strict=True)):
            gains = self.blend.gains(number, member.base, scores, chosen)
            totals.append((gains * scores.evidence).sum(axis=1))
            credits.append(
                member_credit(member, events, rows[number], gains * member.slopes(scores))
            )
        return (
            {view: np.sum(of, axis=0) for view, of in self._by_view(totals).items()},
            {view: Terms.summed(of) for view, of in self._by_view(credits).items()},
        )

    def _in_batches(self, answer: Callable[[Events], Result], source: Any) -> Iterator[Result]:
        """Answer on all threads, so that memory holds only a few batches' features."""
        events = read_events(source)
        check_described(events, not set(self.views) <= set(VIEWS))
        check_corpus_for_prediction(self._bases, events)
        table, photos = events.table.combine_chunks(), in_one_chunk(events.photos).table
        costs = events.offsets + np.arange(len(events) + 1) * max(len(self.types), 20)

        def run(span: tuple[int, int]) -> Result:
            start, stop = span
            offsets = events.offsets[start : stop + 1]
            own = Photos(photos.take(events.photo_rows[offsets[0] : offsets[-1]]))
            batch = Events(table[start:stop], own, offsets - offsets[0], np.arange(len(own)))
            result = answer(remembering(batch))
            advance(stop - start)
            return result

        with progress.task("Typing events", len(events)) as advance:
            yield from ordered_map(run, ranges_by_cost(costs, _BATCH_COST) or [(0, 0)])


def load_model(
    path: PathLike,
    corpus: Corpus | PathLike | None = None,
    views: Sequence[View] = (),
    *,
    encoder: PathLike | None = None,
) -> Model:
    """Read a saved model. Pass a corpus, and an instance of each own view, if it used them.

    `encoder` says where to find the model's sentence encoder, and allows its download.
    """
    facts, groups = read_model_file(path)
    used = {stored["view"] for stored in facts["members"]}
    if corpus is None and NEAREST_DOCUMENTS in used:
        raise InputError(
            f"The model {path} was trained with a corpus, and needs one to find the tags near "
            "events. Pass it with --corpus (in Python, corpus=)."
        )
    given: dict[str, Any] = {"corpus": open_corpus(corpus)}
    if encoder:
        if ENCODER not in used:
            raise InputError(f"The model {path} was trained without an encoder, and takes none.")
        given["encoder"] = load_encoder(encoder).name
    own = {base.group: base.view for base in own_learners(views)}
    try:
        settings = with_all_fields(Settings, facts["settings"])
        blend = with_all_fields(BLENDS[facts["blend"]], groups["blend"])
        found = [
            from_definition(stored["definition"], given) or own.get(stored["name"])
            for stored in facts["members"]
        ]
    except (KeyError, TypeError) as error:
        raise damaged(path, f"it does not define {error} as its format requires") from error
    members = []
    for number, (stored, view) in enumerate(zip(facts["members"], found, strict=True)):
        if view is None:
            raise InputError(
                f"The model {path} uses a view of your own, {stored['name']!r}. "
                "Load it in Python with load_model(path, views=[...])."
            )
        try:
            view.set_state(groups[f"view{number}"])
        except DamagedError as error:
            raise damaged(path, f"the view {stored['name']!r} is not whole") from error
        if len(view.column_names()) != stored["columns"]:
            raise InputError(
                f"The view {stored['name']!r} has {len(view.column_names())} columns, "
                f"and had {stored['columns']} when {path} was trained."
            )
        base = BaseLearner(stored["view"], view, stored["learner"], stored["prior_weight"])
        members.append(FittedLearner(base, **groups[f"learner{number}"], power=stored["power"]))
    return Model(
        settings=settings,
        types=facts["types"],
        type_counts=np.array(facts["type_counts"]),
        training_events=facts["training_events"],
        prior=np.array(facts["prior"]),
        members=members,
        blend=blend,
        notes=facts["notes"],
        thresholds=np.array(facts["thresholds"]),
        single_label=facts["single_label"],
    )


def describe_model(path: PathLike) -> list[str]:
    """`Model.describe` for a file, without the corpus or views that using it would take."""
    return model_summary(read_model_file(path)[0])
