"""Where events took place, from their geotagged photos (section 3.1 of the paper)."""

import pyarrow as pa

from semtype.core.arrays import row_of_each
from semtype.core.tables import Events
from semtype.geo.locations import Locations, locate_groups


def locate(events: Events, method: str = "meanshift-all", bandwidth_km: float = 2.5) -> Locations:
    """Each event's locations by `median`, `meanshift-top` or `meanshift-all`.

    An event with no geotagged photo has none.
    """
    lat, lon = events.photo_values("lat"), events.photo_values("lon")
    return locate_groups(lat, lon, events.offsets, method=method, bandwidth_km=bandwidth_km)


def locations_table(events: Events, locations: Locations) -> pa.Table:
    """A row for each location: `event_id, lat, lon, weight, photos`."""
    columns = {name: getattr(locations, name) for name in ("lat", "lon", "weight", "photos")}
    return pa.table({"event_id": events.ids.take(row_of_each(locations.offsets)), **columns})
