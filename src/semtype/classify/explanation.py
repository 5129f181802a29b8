"""Why a model chose a type: what each word, tag and nearby event added to that type's log-odds."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from semtype.classify.base_learner import FittedLearner
from semtype.core.arrays import (
    TEXT,
    Array,
    frozen,
    kernel_rows,
    list_array,
    offsets_of,
    row_of_each,
)
from semtype.core.jit import kernel
from semtype.core.tables import Events
from semtype.features.terms import Terms, sparse_rows


def member_credit(member: FittedLearner, events: Events, rows: csr_array, gains: Array) -> Terms:
    """What each term of a member added. `gains` (events x types) are the blend's."""
    values = np.empty(rows.nnz, np.float32)
    _credit(*kernel_rows(rows), frozen(member.weights), frozen(gains, np.float64), values)
    credit = sparse_rows(rows.indptr, rows.indices, values, rows.shape[1])
    view = member.base.view
    if hasattr(view, "explain"):
        return view.explain(events, credit)
    names = view.column_names()
    return Terms(credit, names if isinstance(names, pa.Array) else pa.array(map(str, names), TEXT))


@kernel
def _credit(
    offsets: Array, columns: Array, values: Array, weights: Array, gains: Array, credit: Array
) -> None:
    for row in range(len(gains)):
        for at in range(offsets[row], offsets[row + 1]):
            credit[at] = 0
        for column in range(gains.shape[1]):
            if gains[row, column] != 0:
                for at in range(offsets[row], offsets[row + 1]):
                    credit[at] += values[at] * weights[columns[at], column] * gains[row, column]


def top_reasons(credit: Terms, most: int) -> tuple[Array, pa.Array, Array]:
    """For each event the terms that added most to its type, as (offsets, names, amounts)."""
    matrix = credit.matrix
    best = np.full((matrix.shape[0], min(most, np.diff(matrix.indptr).max(initial=0))), -1)
    _best(*kernel_rows(matrix), best)
    at = best[best >= 0]
    names = credit.vocabulary.take(matrix.indices[at])
    return offsets_of((best >= 0).sum(axis=1)), names, matrix.data[at]


@kernel
def _best(offsets: Array, columns: Array, values: Array, best: Array) -> None:
    """The positions of each row's greatest positive values. A tie goes to the first column."""
    for row in range(len(best)):
        for entry in range(offsets[row], offsets[row + 1]):
            at = entry if values[entry] > 0 else -1
            for place in range(best.shape[1]):
                if at < 0:
                    break
                other = best[row, place]
                if other < 0 or (values[at], columns[other]) > (values[other], columns[at]):
                    best[row, place], at = at, other


def explanation_columns(
    totals: Mapping[str, Array], credits: Mapping[str, Terms], most: int
) -> dict[str, pa.Array]:
    """`share_<view>`, whose sizes add up to 1 and whose sign is for or against; `why_<view>`."""
    size = np.abs(list(totals.values())).sum(axis=0)
    size[size == 0] = 1
    shares = {f"share_{view}": pa.array(total / size) for view, total in totals.items()}
    return shares | {f"why_{v}": list_array(*top_reasons(c, most)[:2]) for v, c in credits.items()}


def explanation_rows(
    events: Events, chosen: pa.Array, credits: Mapping[str, Terms], most: int
) -> pa.Table:
    """A row a reason: event after event, view after view, the strongest first."""
    rows, tables = [], []
    for view, credit in credits.items():
        offsets, names, amounts = top_reasons(credit, most)
        rows.append(row_of_each(offsets))
        columns = {
            "event_id": events.ids.take(rows[-1]),
            "type": chosen.take(rows[-1]),
            "view": pa.repeat(pa.scalar(view, TEXT), len(names)),
            "feature": names,
            "log_odds": amounts.astype(np.float64),
        }
        tables.append(pa.table(columns))
    return pa.concat_tables(tables).take(np.argsort(np.concatenate(rows), kind="stable"))
