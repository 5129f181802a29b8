"""The interface of a view: one way of describing events as rows of numbers."""

from collections.abc import Mapping
from typing import Any, Protocol

import pyarrow as pa

from semtype.core.arrays import Array
from semtype.core.tables import Events

State = Mapping[str, Array | pa.Array]


class View(Protocol):
    """What a model needs of a view. Any object with these members will do.

    A view may also have `fit_transform(events)`, which then makes the training rows (a view
    that uses labels can leave each event's own out there), and `learner`, the name of the
    learner that suits it.
    """

    name: str
    uses_labels: bool  # if so, it is fitted again on each fold's training events

    def fit(self, events: Events) -> object:
        """Learn the columns, and whatever else `transform` needs, from known events."""

    def transform(self, events: Events) -> Any:
        """A dense or sparse row for each event. A row of zeros means no evidence."""

    def column_names(self) -> Any:
        """A string for each column."""

    def get_state(self) -> State:
        """What `fit` learnt, as NumPy arrays of numbers or strings, or Arrow strings."""

    def set_state(self, state: State) -> None:
        """Take back the result of `get_state`."""
