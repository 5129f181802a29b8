"""A model's answers as a table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from semtype.classify.thresholds import chosen_types
from semtype.core.arrays import TEXT, Array, list_array, list_parts, offsets_of
from semtype.core.errors import InputError
from semtype.core.tables import Events
from semtype.features.event_search import Coverage
from semtype.geo.locations import Locations

NO_EVIDENCE = "none"


@dataclass(frozen=True, eq=False, repr=False)
class Predictions:
    """A row an event, in the order given. `types` names the columns of `confidences`."""

    table: pa.Table
    types: list[str]
    coverage: Coverage | None = None  # of the events by the corpus, if the model asks one

    @classmethod
    def joined(cls, batches: Sequence["Predictions"]) -> "Predictions":
        coverage = reduce(_added, (batch.coverage for batch in batches))
        return cls(pa.concat_tables(batch.table for batch in batches), batches[0].types, coverage)

    def __len__(self) -> int:
        return self.table.num_rows

    def __repr__(self) -> str:
        return f"<Predictions: {len(self):,} events, {len(self.types)} types>"

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.table.__arrow_c_stream__(requested_schema)

    @property
    def confidences(self) -> Array:
        """(events x types) probabilities."""
        return np.column_stack([self.table[f"conf_{name}"].to_numpy() for name in self.types])

    def lines(self) -> list[str]:
        """A summary in plain words."""
        tally = Tally()
        tally.add(self)
        return tally.lines()


@dataclass
class Tally:
    """The counts of a summary, kept while batches of predictions pass."""

    events: int = 0
    untyped: int = 0
    no_evidence: int = 0
    coverage: Coverage | None = None

    def add(self, batch: Predictions) -> Predictions:
        self.events += len(batch)
        self.untyped += batch.table["type"].null_count
        _, views = list_parts(batch.table["evidence"])
        self.no_evidence += pc.equal(views, NO_EVIDENCE).true_count
        self.coverage = _added(self.coverage, batch.coverage)
        return batch

    def lines(self) -> list[str]:
        lines = [f"Typed {self.events - self.untyped:,} of {self.events:,} events."]
        if self.untyped:
            lines.append(f"  left untyped for too little confidence: {self.untyped:,}")
        if self.no_evidence:
            lines.append(f"  with no usable evidence, so given the prior: {self.no_evidence:,}")
        return lines + [f"  {line}" for line in (self.coverage.lines() if self.coverage else ())]


def _added(first: Coverage | None, second: Coverage | None) -> Coverage | None:
    if first is None or second is None:
        return first or second
    counts = "events", "located", "covered", "own_photos"
    return first._replace(**{name: getattr(first, name) + getattr(second, name) for name in counts})


def prediction_columns(
    events: Events,
    types: Sequence[str],
    confidences: Array,
    thresholds: Array | float,
    places: Locations,
    evidence: Mapping[str, Array],
    min_confidence: float,
) -> dict[str, pa.Array]:
    """The columns of every prediction. `evidence` says for which events each view had any."""
    names, highest = pa.array(types, TEXT), confidences.max(axis=1)
    doubtful = highest < min_confidence
    ranked = np.argsort(-confidences, axis=1, kind="stable")
    published = chosen_types(confidences, thresholds) & ~doubtful[:, None]
    likely = np.take_along_axis(published, ranked, axis=1)
    suggestion = names.take(pa.array(ranked[:, 0], mask=~doubtful))
    main_place = pa.array(places.offsets[:-1], mask=np.diff(places.offsets) == 0)
    listed = np.column_stack([*evidence.values(), ~np.any(list(evidence.values()), axis=0)])
    views = pa.array([*evidence, NO_EVIDENCE], TEXT)
    return {
        "event_id": events.ids,
        "type": names.take(pa.array(ranked[:, 0], mask=doubtful)),
        "confidence": pa.array(highest),
        "types": list_array(offsets_of(likely.sum(axis=1)), names.take(ranked[likely])),
        **({"suggestion": suggestion} if min_confidence else {}),
        "lat": pa.array(places.lat).take(main_place),
        "lon": pa.array(places.lon).take(main_place),
        **{f"conf_{name}": pa.array(row) for name, row in zip(types, confidences.T, strict=True)},
        "evidence": list_array(offsets_of(listed.sum(axis=1)), views.take(listed.nonzero()[1])),
    }


def kept_column(events: Events, name: str) -> tuple[str, pa.Array | pa.ChunkedArray]:
    """A column of the events, or else of each one's first photo, found in any letter case."""
    own = {column.casefold(): column for column in events.table.column_names}
    if name.casefold() in own:
        return own[name.casefold()], events.table[own[name.casefold()]]
    if name.casefold() in events.photos.table.column_names:
        firsts = pa.array(events.offsets[:-1], mask=np.diff(events.offsets) == 0)
        return name.casefold(), events.photo_column(name.casefold()).take(firsts)
    known = ", ".join(dict.fromkeys([*own.values(), *events.photos.table.column_names]))
    raise InputError(f"There is no column {name!r} to keep. These events have: {known}.")
