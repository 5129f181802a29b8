"""Other programs' exports, each a table of the names that it gives to semtype's columns."""

from collections.abc import Sequence

from semtype.formats.values.columns import Export, columns_called

EXPORTS = (
    Export(
        "exiftool",
        signs="SourceFile",
        names={
            "photo_id": "SourceFile",
            "user": "Artist Creator By-line OwnerName",
            "taken": "DateTimeOriginal SubSecDateTimeOriginal CreationDate CreateDate DateCreated",
            "lat": "GPSLatitude",
            "lon": "GPSLongitude",
            "title": "Title ObjectName Headline XPTitle",
            "description": "Description Caption-Abstract ImageDescription",
            "tags": "Keywords Subject",
        },
        false_friends="Type Label Category Categories Class Event Name Text Time Date TimeStamp",
        separator=",",
    ),
    Export(
        "Google Takeout",
        signs="photoTakenTime.timestamp",
        names={
            "photo_id": "file url title",
            "taken": "photoTakenTime.timestamp",
            "uploaded": "creationTime.timestamp",
            "lat": "geoData.latitude geoDataExif.latitude",
            "lon": "geoData.longitude geoDataExif.longitude",
        },
        sidecar_key=b'"photoTakenTime"',
    ),
    Export(
        "Flickr's account export",
        signs="date_imported date_taken",
        names={
            "uploaded": "date_imported",
            "lat": "geo.latitude",
            "lon": "geo.longitude",
            "accuracy": "geo.accuracy",
            "tags": "tags.tag",
        },
        millionths=True,
        sidecar_key=b'"date_imported"',
    ),
    Export(
        "iNaturalist",
        signs="observed_on",
        names={
            "photo_id": "id observation_uuid",
            "user": "user_id user_login user.id observer_id",
            "taken": "observed_on_string time_observed_at observed_on",
            "title": "common_name species_guess scientific_name",
        },
        separator=",",
    ),
    Export(
        "Darwin Core",
        signs="decimalLatitude",
        names={
            "photo_id": "id gbifID occurrenceID catalogNumber",
            "user": "recordedBy",
            "taken": "eventDate+eventTime eventDate year+month+day",
            "lat": "decimalLatitude",
            "lon": "decimalLongitude",
            "title": "vernacularName scientificName",
            "description": "occurrenceRemarks",
        },
        false_friends="type class eventType",
    ),
    # Its `geo` looks like GeoJSON, but has the latitude first.
    Export("Twitter", "geo.coordinates coordinates.coordinates", {}, "geo.coordinates"),
)


def export_of(header: Sequence[str]) -> Export:
    """The export that a header shows, or one with no names."""
    shown = (e for e in EXPORTS if all(columns_called(header, sign) for sign in e.signs.split()))
    return next(shown, Export("", "", {}))
