"""A trained model: plain arrays that predict, explain and save, without scikit-learn."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa

from semtype.classify.base_learner import FittedLearner, Scores, has_evidence
from semtype.classify.blends import BLENDS, Blend
from semtype.classify.description import described
from semtype.classify.explanation import explanation_columns, explanation_rows, member_credit
from semtype.classify.model_file import read_model_file, write_model_file
from semtype.classify.predictions import Predictions, kept_column, prediction_columns
from semtype.classify.presets import base_learners, check_described, open_corpus
from semtype.classify.settings import NEAREST_DOCUMENTS, VIEWS, Settings
from semtype.core import progress
from semtype.core.arrays import TEXT, Array, ranges_by_cost
from semtype.core.errors import InputError
from semtype.core.outputs import PathLike
from semtype.core.tables import Events, Photos
from semtype.core.threads import ordered_map
from semtype.corpus.corpus import Corpus
from semtype.features.locations import locate
from semtype.features.memo import derived, remembering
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

        An event whose best type is under `min_confidence` gets none. `explain` adds each view's
        share and its strongest reasons; `keep` copies columns of the events.
        """
        batches = self.predict_batches(
            events, explain=explain, min_confidence=min_confidence, keep=keep
        )
        return Predictions(pa.concat_tables(batch.table for batch in batches), self.types)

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

        def answer(batch: Events) -> Predictions:
            kept = dict(kept_column(batch, n) for n in ([keep] if isinstance(keep, str) else keep))
            rows, member_scores = self._rows_and_scores(batch)
            confidences = self.combine(member_scores)
            places = derived(batch, locate, self.settings.events_method, self.settings.bandwidth_km)
            spoke = {view: has_evidence(of) for view, of in self._by_view(member_scores).items()}
            columns = prediction_columns(
                batch, self.types, confidences, places, spoke, min_confidence
            )
            if explain:
                reasons = self._reasons(batch, rows, member_scores, confidences.argmax(axis=1))
                columns |= explanation_columns(*reasons, _REASONS)
            kept.pop("event_id", None)
            columns |= {f"given_{n}" if n in columns else n: column for n, column in kept.items()}
            return Predictions(pa.table(columns), self.types)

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
        blended = self.blend.probabilities([member.base for member in self.members], member_scores)
        return np.where(has_evidence(member_scores)[:, None], blended, self.prior)

    def describe(self) -> list[str]:
        """The model in plain words."""
        return described(self._facts())

    def save(self, path: PathLike) -> None:
        """Write an HDF5 file of plain arrays and names, for `load_model`."""
        groups = {"blend": {f.name: getattr(self.blend, f.name) for f in fields(self.blend)}}
        for number, member in enumerate(self.members):
            groups[f"learner{number}"] = {"weights": member.weights, "intercept": member.intercept}
            groups[f"view{number}"] = dict(member.base.view.get_state())
        write_model_file(path, self._facts(), groups)

    def _facts(self) -> dict[str, Any]:
        return {
            "settings": {"preset": self.settings.preset, **self.settings.changes()},
            "types": self.types,
            "type_counts": self.type_counts.tolist(),
            "training_events": self.training_events,
            "prior": self.prior.tolist(),
            "members": [
                {
                    "name": member.base.view.name,
                    "view": member.base.group,
                    "learner": member.base.learner,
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
        table, photos = events.table.combine_chunks(), events.photos.table.combine_chunks()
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
    path: PathLike, corpus: Corpus | PathLike | None = None, views: Sequence[View] = ()
) -> Model:
    """Read a saved model. Pass a corpus, and an instance of each own view, if it used them."""
    facts, groups = read_model_file(path)
    settings = Settings.of(**facts["settings"])
    bases = {base.view.name: base for base in base_learners(settings, open_corpus(corpus), views)}
    members = []
    for number, stored in enumerate(facts["members"]):
        if stored["view"] == NEAREST_DOCUMENTS and corpus is None:
            raise InputError(
                f"The model {path} was trained with a corpus, and needs one to find the tags near "
                "events. Pass it with --corpus (in Python, corpus=)."
            )
        if stored["name"] not in bases:
            raise InputError(
                f"The model {path} uses a view of your own, {stored['name']!r}. "
                "Load it in Python with load_model(path, views=[...])."
            )
        base = replace(bases[stored["name"]], learner=stored["learner"])
        base.view.set_state(groups[f"view{number}"])
        if len(base.view.column_names()) != stored["columns"]:
            raise InputError(
                f"The view {stored['name']!r} has {len(base.view.column_names())} columns, "
                f"and had {stored['columns']} when {path} was trained."
            )
        members.append(FittedLearner(base, **groups[f"learner{number}"]))
    counts, prior = np.array(facts["type_counts"]), np.array(facts["prior"])
    blend = BLENDS[settings.preset](**groups["blend"])
    events, notes = facts["training_events"], facts["notes"]
    return Model(settings, facts["types"], counts, events, prior, members, blend, notes)


def describe_model(path: PathLike) -> list[str]:
    """`Model.describe` for a file, without the corpus or views that using it would take."""
    return described(read_model_file(path)[0])
