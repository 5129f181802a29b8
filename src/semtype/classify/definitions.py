"""Built-in views as JSON: their class and every parameter, so that no model needs a preset.

A view is a dataclass whose fields hold each constant that shapes its rows. A change to what a
class does with them needs a new field, whose old value `migration.py` then gives to old models.
"""

from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from typing import Any

from semtype.corpus.corpus import Corpus
from semtype.features.bag_of_words import BagOfWords
from semtype.features.context import Circumstances, Photographers
from semtype.features.embeddings import EmbeddedTypes, Embedding, Summary
from semtype.features.nearest_documents import NearestDocuments
from semtype.features.nearest_events import NearbyOdds, NearestEvents
from semtype.features.type_words import TypeWords
from semtype.features.weighted_text import (
    TypeNames,
    WeightedNearbyTags,
    WeightedText,
    WeightedTitles,
    WeightedWords,
    WordsPresent,
)
from semtype.features.word_rules import WordRules

# The only classes that a file can name.
CLASSES: dict[str, type] = {
    kind.__name__: kind
    for kind in (
        BagOfWords,
        Circumstances,
        EmbeddedTypes,
        Embedding,
        NearbyOdds,
        NearestDocuments,
        NearestEvents,
        Photographers,
        Summary,
        TypeNames,
        TypeWords,
        WeightedNearbyTags,
        WeightedText,
        WeightedTitles,
        WeightedWords,
        WordRules,
        WordsPresent,
    )
}


def definition_of(value: Any) -> Any:
    """A view, or a parameter of one, as JSON. A corpus is not stored."""
    if isinstance(value, Corpus):
        return None
    if not is_dataclass(value):
        return value
    parameters = {f.name: definition_of(getattr(value, f.name)) for f in fields(value) if f.init}
    return {"class": type(value).__name__, "parameters": parameters}


def from_definition(definition: Any, given: Mapping[str, Any]) -> Any:
    """The inverse of `definition_of`. `given` replaces the parameters of its names."""
    if isinstance(definition, list):
        return tuple(from_definition(item, given) for item in definition)
    if not isinstance(definition, dict) or "class" not in definition:
        return definition
    stored = definition["parameters"].items()
    parameters = {name: given.get(name, from_definition(value, given)) for name, value in stored}
    return with_all_fields(CLASSES[definition["class"]], parameters)


def with_all_fields(kind: Any, parameters: Mapping[str, Any]) -> Any:
    """`kind(**parameters)`, where no default may stand in for what a file lacks."""
    if missing := [f.name for f in fields(kind) if f.init and f.name not in parameters]:
        raise KeyError(f"{kind.__name__}.{missing[0]}")
    return kind(**parameters)
