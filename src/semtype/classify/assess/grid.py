"""The values that `tune` tries. Light to import, for the command line."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields, replace
from typing import Any

from semtype.classify.settings import LEARNERS, META_LEARNERS, METHODS, Settings
from semtype.core.errors import InputError

MOST_VALUES = 200
# The settings by which these are checked. The others are settings themselves.
_CHECKED_AS = {"method": "events_method", "learner": "words_learner"}


@dataclass(frozen=True)
class Grid:
    """The defaults hold every optimum of the paper's Table 4, and the turns of its Figure 2."""

    events_k: tuple[int, ...] = (1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 16, 20, 24, 32)
    events_sigma_km: tuple[float, ...] = (0.01, 0.03, 0.05, 0.1, 0.2, 0.3, 0.37, 0.44, 0.6, 1.0)
    documents_k: tuple[int, ...] = (1, 2, 3, 4, 5, 8, 12, 16, 20, 32, 64)
    documents_sigma_km: tuple[float, ...] = (0.005, 0.01, 0.025, 0.038, 0.039, 0.047, 0.1)
    method: tuple[str, ...] = METHODS
    learner: tuple[str, ...] = LEARNERS
    meta_learner: tuple[str, ...] = META_LEARNERS

    @classmethod
    def of(cls, settings: Settings, given: Mapping[str, Any] | None = None) -> "Grid":
        """The default lists, with the settings' own values, but for those that are `given`."""
        grid, lists = cls(), {}
        for name in (field.name for field in fields(cls) if field.name.endswith(("_k", "_km"))):
            lists[name] = tuple(sorted({*getattr(grid, name), getattr(settings, name)} - {None}))
        if not isinstance(given, Mapping | None):
            raise InputError('grid must map names to lists, as in {"events_k": [1, 5, 10]}.')
        lists |= {name: _checked(name, values) for name, values in (given or {}).items()}
        return replace(grid, **lists)


def _checked(name: str, given: Any) -> tuple[Any, ...]:
    if name not in (names := [field.name for field in fields(Grid)]):
        raise InputError(f"The grid has no {name!r}. It has: {', '.join(names)}.")
    several = isinstance(given, Iterable) and not isinstance(given, str)
    setting, values = _CHECKED_AS.get(name, name), set()
    for value in given if several else [given]:
        try:
            values.add(getattr(Settings(**{"preset": "paper", setting: value}), setting))
        except InputError as error:
            raise InputError(f"In the grid, {str(error).replace(setting, name, 1)}") from None
        if len(values) > MOST_VALUES:
            raise InputError(f"The grid takes at most {MOST_VALUES} values of {name}.")
    if name.endswith(("_k", "_km")):
        return tuple(sorted(values - {None}))
    if not values:
        raise InputError(f"The grid needs at least one {name}.")
    return tuple(choice for choice in getattr(Grid, name) if choice in values)


def parsed_entries(entries: Iterable[str]) -> dict[str, list[Any]]:
    """Entries such as `events_k=1..8,16` and `method=median`, as lists by name."""
    lists: dict[str, list[Any]] = {}
    for entry in entries:
        name, equals, text = entry.partition("=")
        if not equals:
            raise InputError(f"Write the grid as NAME=VALUE,VALUE, not {entry!r}.")
        values = lists.setdefault(name.strip().replace("-", "_"), [])
        for item in text.replace(",", " ").split():
            first, _, last = item.partition("..")
            if first.isdecimal() and last.isdecimal() and int(first) <= int(last):
                values += range(int(first), int(last) + 1)[: MOST_VALUES + 1]
            else:
                values.append(_number_or_text(item))
    return lists


def _number_or_text(item: str) -> Any:
    try:
        return int(item) if item.isdecimal() else float(item)
    except ValueError:
        return item
