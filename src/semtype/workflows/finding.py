"""Found events, typed and summed up."""

from typing import TYPE_CHECKING

import pyarrow as pa

from semtype.core.arrays import row_of_each
from semtype.detect.found import TYPE_COLUMNS, FoundEvents

if TYPE_CHECKING:
    from semtype.classify.model import Model


def summarise(found: FoundEvents, model: "Model | None" = None) -> pa.Table:
    """A row an event: `found.table`, with the type that the model or else the lexicon gives it."""
    return summary_table(found, None if model is None else model.predict(found).table)


def summary_table(found: FoundEvents, predictions: pa.Table | None) -> pa.Table:
    """`summarise`, from predictions already made."""
    table = found.table.drop_columns("types")
    types = found.lexicon_types if predictions is None else predictions
    for name in TYPE_COLUMNS:
        table = table.append_column(name, types[name])
    return table


def typed_assignments(found: FoundEvents, predictions: pa.Table | None) -> pa.Table:
    """A row a photo, with its event's type and the confidence in it."""
    table, event = found.assignments, row_of_each(found.offsets)
    types = found.lexicon_types if predictions is None else predictions
    for name in TYPE_COLUMNS:
        table = table.append_column(name, types[name].take(event))
    return table
