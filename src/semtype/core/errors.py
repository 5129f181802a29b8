"""The errors that a user can mend. The command line prints them without a traceback."""

from importlib.util import find_spec

_MODULES_OF_EXTRA = {
    "report": ("jinja2", "maplibre", "plotly", "xstatic"),
    "fetch": ("httpx", "icalendar", "recurring_ical_events", "tzfpy"),
    "xlsx": ("python_calamine",),
    "dask": ("distributed",),
    "encoder": ("sentence_transformers",),
}


class SemtypeError(Exception):
    """An expected failure, whose message names the cause and the way out."""


class InputError(SemtypeError, ValueError):
    """A file, table or argument that cannot be used as it is."""


class DamagedError(InputError):
    """Stored arrays that contradict each other. Whoever opened the file adds its name."""


class ServiceError(SemtypeError):
    """An outside service refused or kept failing."""


def require_extra(extra: str, purpose: str) -> None:
    """Stop before any work starts if the optional dependencies for `purpose` are missing."""
    missing = [module for module in _MODULES_OF_EXTRA[extra] if find_spec(module) is None]
    if missing:
        raise SemtypeError(
            f"{purpose} needs the '{extra}' extra ({', '.join(missing)} not installed). "
            f"In a clone of semtype, run: pip install '.[{extra}]'"
        )
