"""Everything that decides how a model is trained. Light to import, for the command line."""

import difflib
import math
import os
import tomllib
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields, replace
from numbers import Integral, Real
from pathlib import Path
from typing import Any

from semtype.core.errors import InputError
from semtype.core.outputs import PathLike, output_file

WORDS, NEAREST_EVENTS, NEAREST_DOCUMENTS = "bag-of-words", "nearest-events", "nearest-documents"
CONTEXT, ENCODER = "context", "encoder"
VIEWS = (WORDS, NEAREST_EVENTS, NEAREST_DOCUMENTS, CONTEXT, ENCODER)
LEARNERS = ("weighted-svm", "svm", "hinge-svm", "logistic", "bayes")
META_LEARNERS = ("logistic", "svm", "hinge-svm")
METHODS = ("median", "meanshift-top", "meanshift-all")

_CHOICES = {"preset": ("default", "paper"), "method": METHODS, "learner": LEARNERS}
_LEAST = {"k": 1, "folds": 2, "seed": 0, "count": 1}
_MOST = 2**31 - 1
_OPTIONAL = ("sigma_km", "radius_km", "group_by", "before", "after", "encoder")
_SWITCHES = ("past_only", "exclude_own_users", "random_folds")


@dataclass(frozen=True)
class Settings:
    """How to train. `Settings.of("paper", events_k=10)` starts from a preset.

    `preset` also picks the make-up of the stack. A `sigma_km` that is not None turns its view from
    the `k` nearest neighbours to the Gaussian weighting. Of the `k` nearest, those beyond a
    `radius_km` are no evidence.
    """

    preset: str = "default"
    without: tuple[str, ...] = ()  # views to leave out
    bandwidth_km: float = 2.5
    words_learner: str = "weighted-svm"
    events_method: str = "meanshift-all"
    events_k: int = 6
    events_sigma_km: float | None = None
    events_radius_km: float | None = 25.0
    events_learner: str = "weighted-svm"
    documents_method: str = "meanshift-all"
    documents_k: int = 16
    documents_sigma_km: float | None = None
    documents_radius_km: float | None = 5.0
    documents_learner: str = "weighted-svm"
    before: str | None = None  # only the corpus's photos with after <= taken < before count
    after: str | None = None
    past_only: bool = False  # only those taken before each event
    exclude_own_users: bool = False  # none by the event's photographers
    encoder: str | None = None  # a sentence-transformers model, by name or folder
    meta_learner: str = "logistic"  # of the paper preset's blend
    cost: float = 0.35  # LIBLINEAR's C, for every view's learner
    folds: int = 5
    random_folds: bool = False  # as the paper dealt them
    group_by: str | None = None  # "venue", "user" or a column, whose values stay in one fold
    seed: int = 0
    min_type_count: int = 1
    type_map: Mapping[str, tuple[str, ...]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for item in fields(self):
            object.__setattr__(self, item.name, _checked(item.name, getattr(self, item.name)))
        if self.before and self.after and self.before <= self.after:
            raise InputError(
                f"No photo is taken both before {self.before} and after {self.after}. Swap them?"
            )
        if self.meta_learner != "logistic" and self.preset != "paper":
            raise InputError("meta_learner is a setting of the paper preset alone.")

    @classmethod
    def of(cls, base: "Settings | PathLike | None" = None, /, **changes: Any) -> "Settings":
        """A preset's name, a settings file or other settings, with changes. None is no change.

        A `type_map` may be given as its file.
        """
        changes = {name: value for name, value in changes.items() if value is not None}
        preset = changes.pop("preset", None)
        if isinstance(changes.get("type_map"), str | os.PathLike):
            from semtype.classify.training.type_map import read_type_map

            changes["type_map"] = read_type_map(changes["type_map"])
        if isinstance(base, Settings):
            if preset not in (None, base.preset):
                raise InputError(f"The settings are of the {base.preset} preset, not {preset}.")
            return base._changed(changes)
        if not isinstance(base, str | os.PathLike | None):
            raise InputError(f"Settings are a preset's name, a file or a Settings, not {base!r}.")
        if base is None or base in PRESETS:
            return PRESETS[_checked("preset", preset or base or "default")]._changed(changes)
        try:
            stored = tomllib.loads(Path(base).read_text("utf-8-sig"))
            stored_preset = stored.pop("preset", None)
            start = cls.of(preset=preset or stored_preset)._changed(stored)
        except FileNotFoundError:
            raise InputError(f"{base} is neither a settings file nor a preset.") from None
        except ValueError as error:
            raise InputError(f"The settings file {base} cannot be used: {error}") from error
        return start._changed(changes)

    def changes(self, other: "Settings | None" = None) -> dict[str, Any]:
        """The settings that differ from the `other`'s, or else from their preset's."""
        theirs = asdict(other or PRESETS[self.preset])
        return {name: value for name, value in asdict(self).items() if value != theirs[name]}

    def to_toml(self) -> str:
        import tomli_w

        values = asdict(self).items()
        return tomli_w.dumps({name: v for name, v in values if v is not None and v not in ((), {})})

    def save(self, path: PathLike) -> None:
        """Write a file that `Settings.of` and `--settings` read."""
        with output_file(path) as file:
            file.write(self.to_toml().encode())

    def _changed(self, changes: Mapping[str, Any]) -> "Settings":
        names = [item.name for item in fields(self)]
        for name in changes:
            if name not in names:
                close = difflib.get_close_matches(name, names, 1)
                hint = f"Did you mean {close[0]}?" if close else f"There are: {', '.join(names)}."
                raise InputError(f"There is no setting {name!r}. {hint}")
        # Asking for k nearest neighbours ends an inherited Gaussian weighting.
        ended: dict[str, Any] = {
            f"{view}_sigma_km": None for view in ("events", "documents") if f"{view}_k" in changes
        }
        return replace(self, **{**ended, **changes})


def _checked(name: str, value: Any) -> Any:
    """The value in its plain form, or an error that says what would do."""
    kind = name.rpartition("_")[2]
    choices = META_LEARNERS if name == "meta_learner" else _CHOICES.get(kind)
    number = isinstance(value, Real) and not isinstance(value, bool)
    if value is None and name.endswith(_OPTIONAL):
        return None
    if choices:
        if value in choices:
            return str(value)
        wanted = f"one of {', '.join(choices)}"
    elif name in _SWITCHES:
        if value in (True, False):
            return bool(value)
        wanted = "true or false"
    elif name in ("before", "after"):
        from semtype.corpus.filters import checked_time

        return str(checked_time(name, value))
    elif kind in _LEAST:
        if number and isinstance(value, Integral) and int(value) >= _LEAST[kind]:
            return min(int(value), _MOST) if kind == "k" else int(value)  # no corpus has more
        wanted = f"a whole number of at least {_LEAST[kind]}"
    elif kind in ("km", "cost"):
        if number and 0 < value < math.inf:
            return float(value)
        wanted = "a number above 0"
    elif name == "without":
        if (views := _strings(value)) is not None and set(views) <= set(VIEWS):
            return tuple(view for view in VIEWS if view in views)
        wanted = f"a list of some of {', '.join(VIEWS)}"
    elif name == "type_map":
        if isinstance(value, Mapping):
            targets = {old: _strings(new or ()) for old, new in value.items()}
            if all(isinstance(old, str) and new is not None for old, new in targets.items()):
                return dict(sorted(targets.items()))
        wanted = "a table from each type to its new name, a list of names, or nothing"
    else:
        if isinstance(value, str | os.PathLike):
            return os.fspath(value)
        wanted = "a name or a folder" if name == "encoder" else "the name of a column"
    raise InputError(f"{name} must be {wanted}, not {value!r}.")


def _strings(value: Any) -> tuple[str, ...] | None:
    values = value if isinstance(value, list | tuple) else [value]
    return tuple(values) if all(isinstance(item, str) for item in values) else None


PRESETS = {
    "default": Settings(),
    "paper": Settings(
        preset="paper",
        words_learner="svm",
        events_radius_km=None,
        events_learner="logistic",
        documents_radius_km=None,
        documents_learner="hinge-svm",
        cost=1.0,
    ),
}
