"""Found events, typed by a model and summed up."""

from typing import TYPE_CHECKING

import pyarrow as pa

from semtype.core.arrays import TEXT, row_of_each
from semtype.detect.found import FoundEvents

if TYPE_CHECKING:
    from semtype.classify.model import Model

_TYPE_COLUMNS = ("type", "confidence")


def summarise(found: FoundEvents, model: "Model | None" = None) -> pa.Table:
    """A row an event: label, start, end, place, photos, photographers and, by a model, type."""
    return summary_table(found, None if model is None else model.predict(found).table)


def summary_table(found: FoundEvents, predictions: pa.Table | None) -> pa.Table:
    """`summarise`, from predictions already made. Without them, `type` is empty."""
    table = found.table.drop_columns("types")
    if predictions is None:
        return table.append_column("type", pa.nulls(len(table), TEXT))
    for name in _TYPE_COLUMNS:
        table = table.append_column(name, predictions[name])
    return table


def typed_assignments(found: FoundEvents, predictions: pa.Table | None) -> pa.Table:
    """A row a photo, with its event's type and the confidence in it, if predicted."""
    table = found.assignments
    if predictions is not None:
        event = row_of_each(found.offsets)
        for name in _TYPE_COLUMNS:
            table = table.append_column(name, predictions[name].take(event))
    return table
