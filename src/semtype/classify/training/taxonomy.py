"""From a publisher's raw categories to the types that a model learns."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain

import pyarrow as pa

from semtype.classify.settings import Settings
from semtype.classify.training.duplicates import content_order
from semtype.core.arrays import TEXT_LIST, Array, list_array
from semtype.core.errors import InputError
from semtype.core.tables import Events
from semtype.features.memo import remembering
from semtype.formats.event_types import type_counts, type_key, unified_types
from semtype.text.tokens import Tokens

MOST_TYPES = 1000


def with_types(events: Events, types: pa.Array, spellings: Iterable[str] = ()) -> Events:
    """The events with these lists of types, sorted, without repeats and spelt one way."""
    position = events.table.column_names.index("types")
    table = events.table.set_column(position, "types", unified_types(types, spellings)[0])
    return Events(table, events.photos, events.offsets, events.photo_rows, events.readings)


def _renamed(
    events: Events, new_names: Mapping[str, Sequence[str]], types: Iterable[str] = ()
) -> Events:
    """Each type replaced by its new names, if it has an entry, and spelt as in `types`."""
    tokens = Tokens.of(events.types)
    by_key = {type_key(old): new for old, new in new_names.items()}
    new = [list(by_key.get(type_key(name), [name])) for name in tokens.vocabulary.to_pylist()]
    tokens = tokens.rewrite(pa.array(new, TEXT_LIST))
    renamed = list_array(tokens.offsets, tokens.vocabulary.take(tokens.ids))
    return with_types(events, renamed, [*chain(*new_names.values()), *types])


def typed_rows(events: Events) -> Array:
    """The positions of the events that have a type, in content order."""
    order = content_order(events)
    return order[events.types.value_lengths().fill_null(0).to_numpy()[order] > 0]


def _typed(events: Events, role: str, notes: list[str]) -> Events:
    rows = typed_rows(events)
    if not len(rows):
        raise InputError(
            f"None of the {len(events):,} {role} events has a type. Types come from the column "
            "`types` (or --column types=NAME), less what --type-map and --min-type-count drop."
            + " Without labels, name the types with --types (in Python, types=)."
            * (role == "training")
        )
    if len(rows) < len(events):
        notes.append(
            f"{role.capitalize()} events left out for having no type: {len(events) - len(rows):,}"
        )
    return remembering(events[rows])


def training_events(events: Events, settings: Settings) -> tuple[Events, list[str]]:
    """The events to learn from, with their final types and in content order, and what was done."""
    events, notes = mapped_types(events, settings)
    return _typed(events, "training", notes), notes


def mapped_types(events: Events, settings: Settings) -> tuple[Events, list[str]]:
    """All the events with their final types, and what was done."""
    notes = []
    present = set(map(type_key, type_counts(events.types)))
    if unused := [name for name in settings.type_map if type_key(name) not in present]:
        notes.append(f"Entries of the type map that no training event has: {listed(unused)}")
    events = _renamed(events, settings.type_map)
    counts = type_counts(events.types)
    if rare := [name for name, count in counts.items() if count < settings.min_type_count]:
        notes.append(f"Types dropped for under {settings.min_type_count} events: {listed(rare)}")
        events = _renamed(events, dict.fromkeys(rare, ()))
    if len(counts) - len(rare) > MOST_TYPES:
        raise InputError(
            f"The events have {len(counts) - len(rare):,} types, and the limit is {MOST_TYPES:,}. "
            "Merge them with --type-map, or drop rare ones with --min-type-count."
        )
    return events, notes


def scored_events(events: Events, types: list[str], settings: Settings) -> tuple[Events, list[str]]:
    """Test events, with their types mapped, cut and spelt as a model's `types` were."""
    notes = []
    events = _renamed(events, settings.type_map, types)
    if unknown := sorted(type_counts(events.types).keys() - set(types)):
        if settings.min_type_count > 1:
            events = _renamed(events, dict.fromkeys(unknown, ()))
        else:
            notes.append(
                f"Test types that no training event has, so never right: {listed(unknown)}"
            )
    return _typed(events, "test", notes), notes


def listed(names: Sequence[str], most: int = 12) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more
