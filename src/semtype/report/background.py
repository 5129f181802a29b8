"""Which service draws the map's background, and whether the reader has to ask for it."""

import os
import re
from dataclasses import dataclass
from urllib.parse import urlsplit

from semtype.core.errors import InputError

_PLACEHOLDERS = {"z", "x", "y", "-y", "s", "r"}  # those that Leaflet fills in


@dataclass(frozen=True)
class Background:
    """Image tiles at a URL template or, if `vector`, the URL of a MapLibre style."""

    service: str
    url: str
    vector: bool
    credits: tuple[tuple[str, str | None], ...]  # each a text and its link
    on_request: bool


# It needs no key and allows any use. OpenStreetMap's own servers refuse pages opened from disk.
OPENFREEMAP = Background(
    service="OpenFreeMap",
    url="https://tiles.openfreemap.org/styles/positron",
    vector=True,
    credits=(
        ("OpenFreeMap", "https://openfreemap.org"),
        ("© OpenMapTiles", "https://www.openmaptiles.org/"),
        ("Data from OpenStreetMap", "https://www.openstreetmap.org/copyright"),
    ),
    on_request=True,
)


def chosen_background() -> Background | None:
    """OpenFreeMap, unless SEMTYPE_TILE_URL names a server, or is empty to have none."""
    url = os.environ.get("SEMTYPE_TILE_URL")
    if url is None:
        return OPENFREEMAP
    if not (url := url.strip()):
        return None
    placeholders = set(re.findall(r"\{([^{}]*)\}", url))
    if unknown := placeholders - _PLACEHOLDERS:
        raise InputError(
            f"SEMTYPE_TILE_URL has {{{min(unknown)}}}, which nothing fills in. "
            "Give a template such as https://tiles.example.org/{z}/{x}/{y}.png."
        )
    try:
        host = urlsplit(url).hostname
    except ValueError as error:
        raise InputError(f"SEMTYPE_TILE_URL is not a URL: {error}.") from error
    credit = os.environ.get("SEMTYPE_TILE_CREDIT")
    return Background(
        service=(host or "this site").removeprefix("{s}."),
        url=url,
        vector=not placeholders,
        credits=((credit, None),) if credit else (),
        on_request=False,
    )
