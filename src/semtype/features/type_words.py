"""The view of the lexicon: how strongly an event's words speak for each type."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from semtype.core.arrays import TEXT
from semtype.core.tables import Events
from semtype.features.credit import share_out
from semtype.features.event_strings import string_shares
from semtype.features.labels import label_matrix
from semtype.features.memo import derived
from semtype.features.terms import Terms
from semtype.features.view import State
from semtype.lexicon import Lexicon, lexicon_for_names
from semtype.lexicon.matching import Forms, Matcher

_MOST_STRINGS = 20_000  # of a column, which is ample to tell its languages


@dataclass(eq=False)
class TypeWords:
    """A column a type: log(1 + evidence / `unit`), where each distinct word adds its strength.

    It needs no examples. Its state is the whole compiled lexicon, so that a stored model does not
    change with the built-in words. Without a `lexicon`, `fit` makes one from the types' names.
    """

    columns: dict[str, float] = field(
        default_factory=lambda: {"title": 1.0, "tags": 1.0, "description": 0.5}
    )
    power: float = 1.5
    unit: float = 0.15
    lexicon: Lexicon | None = field(default=None, init=False)

    name = "type-words"
    uses_labels = False  # it reads which types there are, not which event has which

    def fit(self, events: Events) -> Self:
        lexicon = self.lexicon or lexicon_for_names(label_matrix(events.types)[1].to_pylist())
        samples = []
        for column in self.columns:
            shares = derived(events, string_shares, column)
            used = np.flatnonzero(shares.event_counts())
            samples.append(shares.vocabulary.take(used[:: len(used) // _MOST_STRINGS + 1]))
        self._matcher = lexicon.adapted_to(pa.concat_arrays(samples)).matcher
        self._types = pa.array(lexicon.types, TEXT)
        return self

    def transform(self, events: Events) -> csr_array:
        return (self._forms(events) @ self._strengths() / self.unit).log1p()

    def column_names(self) -> pa.Array:
        return self._types

    def explain(self, events: Events, credit: csr_array) -> Terms:
        shares = share_out(credit, self._forms(events), self._strengths())
        return Terms(shares, self._matcher.forms.strings)

    def get_state(self) -> State:
        forms, strengths = self._matcher.forms, self._matcher.strengths
        return {
            "types": self._types,
            "forms": forms.strings,
            "reach": forms.reach,
            "noise_pattern": pa.array([forms.noise_pattern], TEXT),
            "roles": self._matcher.roles,
            "offsets": strengths.indptr,
            "columns": strengths.indices,
            "strengths": strengths.data,
        }

    def set_state(self, state: State) -> None:
        self._types = state["types"]
        forms = Forms(state["forms"], state["reach"], str(state["noise_pattern"][0]))
        parts = state["strengths"], state["columns"], state["offsets"]
        self._matcher = Matcher.checked(forms, parts, state["roles"], len(self._types))

    def _strengths(self) -> csr_array:
        return self._matcher.strengths[:, : len(self._types)].power(self.power)

    def _forms(self, events: Events) -> csr_array:
        """Events by forms. One that a quarter of the photos have counts half."""
        total = csr_array((len(events), len(self._matcher.roles)), dtype=np.float32)
        for column, weight in self.columns.items():
            shares = derived(events, string_shares, column)
            used = np.flatnonzero(shares.event_counts())
            forms = self._matcher.match(shares.vocabulary.take(used)).forms
            total += weight * (shares.matrix[:, used] @ forms).minimum(1).sqrt()
        total.sum_duplicates()  # which sorts: else a row's rounding would depend on the other rows
        return total
