"""The view of a sentence encoder: what an event's text means, and which type's name it is like."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from semtype.core.arrays import TEXT, Array
from semtype.core.errors import InputError
from semtype.core.tables import Events
from semtype.features.encoder import Encoder, load_encoder
from semtype.features.event_strings import summaries
from semtype.features.labels import label_matrix
from semtype.features.memo import derived
from semtype.features.terms import Terms
from semtype.features.view import State
from semtype.lexicon import Lexicon, lexicon_for_names

_EXAMPLE_WORDS = 12
_SAME_ENCODER = 0.999  # the cosine of two fingerprints


@dataclass(frozen=True)
class Summary:
    """How much of an event's text is encoded."""

    titles: int = 3
    tags: int = 20
    characters: int = 300
    description_weight: float = 1.3  # against the titles and tags


@dataclass(frozen=True, eq=False)
class _Rows:
    values: Array

    def take(self, rows: Array) -> "_Rows":
        return _Rows(self.values[rows])


def embed_events(events: Events, encoder: Encoder, summary: Summary | None = None) -> Array:
    """A unit row for each event, or zeros if it has no text."""
    return derived(events, _embedded, encoder, summary or Summary()).values


def _embedded(events: Events, encoder: Encoder, summary: Summary) -> _Rows:
    headings, descriptions = summaries(events, summary.titles, summary.tags, summary.characters)
    first, second = np.split(encoder.embed(headings + descriptions), 2)
    return _Rows(_unit(first + summary.description_weight * second))


def type_prototypes(encoder: Encoder, lexicon: Lexicon) -> Array:
    """A row a type, from its name alone and with its first words, less the mean of all types."""
    examples = lexicon.definitions.examples(_EXAMPLE_WORDS)
    described = [f"{t}: {', '.join(examples.get(f'types.{t}', ()))}" for t in lexicon.types]
    prototypes = _unit(encoder.embed(lexicon.types) + encoder.embed(described))
    return prototypes - prototypes.mean(axis=0)


def cosines(rows: Array, prototypes: Array) -> Array:
    """Not by BLAS, whose last digits would depend on the other rows."""
    return np.einsum("ed,td->et", rows, prototypes)


def _unit(rows: Array) -> Array:
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-12)


@dataclass(eq=False)
class _EncoderView:
    """Only `fit` may download the encoder. A stored model looks for it on this machine."""

    encoder: str
    summary: Summary = field(default_factory=Summary)

    uses_labels = False

    def _load(self, fingerprint: Array | Sequence[float] | None = None) -> None:
        self._encoder = load_encoder(self.encoder, download=fingerprint is None)
        own = self._encoder.fingerprint
        if fingerprint is not None and (
            np.shape(fingerprint) != own.shape or own @ fingerprint < _SAME_ENCODER
        ):
            raise InputError(
                f"{self.encoder} is not the encoder that this model was trained with: it gives "
                "other embeddings. `semtype info` on the model names the one that it needs."
            )

    def explain(self, events: Events, credit: csr_array) -> Terms:
        """The dimensions mean nothing one by one."""
        return Terms(csr_array(credit.sum(axis=1)[:, None]), pa.array(["(the whole text)"], TEXT))


class Embedding(_EncoderView):
    """The embedding of an event's text, less the mean of the known events', as a unit row."""

    name = "embedding"

    def fit(self, events: Events) -> Self:
        self._load()
        rows = embed_events(events, self._encoder, self.summary)
        # One more in the divisor, so that a lone text is not centred away.
        self._mean = rows.sum(axis=0) / np.float32(rows.any(axis=1).sum() + 1)
        return self

    def transform(self, events: Events) -> Array:
        rows = embed_events(events, self._encoder, self.summary)
        return _unit(rows - self._mean) * rows.any(axis=1, keepdims=True)

    def column_names(self) -> list[str]:
        return [f"dimension {number}" for number in range(len(self._mean))]

    def get_state(self) -> State:
        return {"mean": self._mean, "fingerprint": self._encoder.fingerprint}

    def set_state(self, state: State) -> None:
        self._load(state["fingerprint"])
        self._mean = state["mean"]


@dataclass(eq=False)
class EmbeddedTypes(_EncoderView):
    """A column a type: how like its name and words an event's text is. It needs no examples."""

    lexicon: Lexicon | None = field(default=None, init=False)

    name = "embedded-types"

    def fit(self, events: Events) -> Self:
        self._load()
        lexicon = self.lexicon or lexicon_for_names(label_matrix(events.types)[1].to_pylist())
        self._types = pa.array(lexicon.types, TEXT)
        self._prototypes = type_prototypes(self._encoder, lexicon)
        return self

    def transform(self, events: Events) -> Array:
        return cosines(embed_events(events, self._encoder, self.summary), self._prototypes)

    def column_names(self) -> pa.Array:
        return self._types

    def get_state(self) -> State:
        fingerprint = self._encoder.fingerprint
        return {"types": self._types, "prototypes": self._prototypes, "fingerprint": fingerprint}

    def set_state(self, state: State) -> None:
        self._load(state["fingerprint"])
        self._types, self._prototypes = state["types"], state["prototypes"]
