"""What a sentence encoder makes of groups' text: whether it is of an event, and of which type."""

from typing import TYPE_CHECKING

import numpy as np
from scipy.sparse import csr_array

from semtype.core.arrays import Array
from semtype.detect.outings.terms import PhotoText
from semtype.detect.sparse import with_values
from semtype.features.embeddings import cosines, type_prototypes
from semtype.features.event_strings import commonest
from semtype.features.terms import Terms
from semtype.lexicon import Lexicon

if TYPE_CHECKING:
    from semtype.features.encoder import Encoder

_PHRASES, _CHARACTERS = 12, 200
_EXAMPLE_WORDS = 12
_SHARPNESS = 10.0  # of the soft maximum over cosines
_EVEN_LIKENESS = -0.5  # midway between the means of real events and of other groups
_TYPE_LOG_ODDS = 6.0  # for a cosine of 1


def embed_groups(encoder: "Encoder", text: PhotoText, shares: csr_array) -> Array:
    """A row a group, from the share of its photos with each phrase; zeros if it has no words."""
    is_said = ~(text.phrase_matches.noise | text.phrase_matches.stop)
    said = with_values(shares, shares.data * is_said[shares.indices])
    lists = commonest(Terms(said, text.phrases.vocabulary), _PHRASES).to_pylist()
    return encoder.embed([", ".join(phrases)[:_CHARACTERS] for phrases in lists])


def event_likeness(encoder: "Encoder", lexicon: Lexicon, rows: Array) -> Array:
    """How much closer each row is to the lexicon's events than to its everyday subjects."""
    examples = lexicon.definitions.examples(_EXAMPLE_WORDS)

    def closest(*sections: str) -> Array:
        texts = [", ".join(words) for key, words in examples.items() if key.startswith(sections)]
        closeness = np.exp(_SHARPNESS * cosines(rows, encoder.embed(texts)))
        return np.log(closeness.mean(axis=1))

    likeness = closest("types.", "event") - closest("everyday.", "places.") - _EVEN_LIKENESS
    return likeness * rows.any(axis=1)


def type_log_odds(encoder: "Encoder", lexicon: Lexicon, rows: Array) -> Array:
    """A column for each of the lexicon's types."""
    return _TYPE_LOG_ODDS * cosines(rows, type_prototypes(encoder, lexicon))
