"""The model-labelled collections of real photos, and the baselines that `discover` is held to."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

import semtype
from semtype.core.segments import distinct_counts, means, sums
from semtype.geo.sphere import EARTH_RADIUS_KM, unit_vectors
from semtype.measures.clustering import EventMatches
from semtype.text.normal import strip_accents
from semtype.text.vocabulary import encode, lookup
from semtype.text.words import words

FILES = {
    "Lyon": "real/lyon/photos.csv.gz",
    "Dresden": "flickr/dresden.csv",
    "Acadia": "real/acadia/photos.csv.gz",
}
_WORD_LIST = """
    concert concerts gig live band music musique musik konzert festival fete fest stadtfest party
    soiree feier wedding mariage hochzeit birthday anniversaire geburtstag match football soccer
    fussball rugby basketball hockey tennis marathon race course rennen tournament tournoi turnier
    championship championnat meisterschaft competition contest sport parade defile umzug carnival
    carnaval karneval fireworks artifice feuerwerk silvester protest demonstration demo
    manifestation manif strike greve streik rally conference congres kongress konferenz workshop
    meetup lecture keynote seminar expo salon messe convention fair foire vernissage opening
    ceremony ceremonie theatre theater dance danse tanz circus cirque zirkus spectacle show stage
    buhne performance singer chanteur guitar guitare gitarre
""".split()  # noqa: SIM905


@dataclass(frozen=True, eq=False)
class Labelled:
    """Photos, the events among them, and the ids of those that count neither way."""

    photos: semtype.Photos
    truth: pa.Table
    unclear: pa.Array

    def events_score(self, found: pa.Table) -> EventMatches:
        return semtype.score(found, self.truth, ignore=self.unclear).events

    def without(self, *columns: str) -> "Labelled":
        photos = semtype.Photos(self.photos.table.drop_columns(list(columns)))
        return Labelled(photos, self.truth, self.unclear)

    def only(self, rows: np.ndarray) -> "Labelled":
        photos = semtype.Photos(self.photos.table.filter(rows))
        truth = self.truth.filter(pc.is_in(self.truth["photo_id"], photos.column("photo_id")))
        return Labelled(photos, truth, self.unclear)


def read_labelled(data: Path, name: str) -> Labelled:
    """One of `FILES`."""
    folder = data / "real" / name.lower()
    unclear = semtype.read_photos(folder / "unclear.csv").column("photo_id")
    truth = semtype.read_assignments(folder / "truth.csv")
    return Labelled(semtype.read_photos(data / FILES[name]), truth, unclear)


def _assignments(photos: semtype.Photos, group: np.ndarray, kept: np.ndarray) -> pa.Table:
    table = pa.table({"event_id": group, "photo_id": photos.column("photo_id")})
    return table.filter((group >= 0) & kept[group])


def dbscan_events(photos: semtype.Photos) -> pa.Table:
    """Photos within 200 m and 3 hours of each other, by three or more people."""
    from sklearn.cluster import DBSCAN

    points = unit_vectors(photos.values("lat"), photos.values("lon")) * EARTH_RADIUS_KM / 0.2
    taken = photos.values("taken")
    scaled = np.column_stack([points, taken.astype(np.int64) / (3 * 3600)])
    known, group = ~np.isnan(points[:, 0]) & ~np.isnat(taken), np.full(len(photos), -1)
    group[known] = DBSCAN(eps=1, min_samples=3).fit_predict(scaled[known])
    people = distinct_counts(group, encode(photos.column("user"))[0], group.max() + 1)
    return _assignments(photos, group, people >= 3)


def word_list_events(photos: semtype.Photos) -> pa.Table:
    """The groups of `discover --all` in which a third of the photos have one of a hundred words."""
    found = semtype.discover(photos, all_photos=True)
    group = np.empty(len(photos), np.int64)
    group[found.photo_rows] = np.repeat(np.arange(len(found)), np.diff(found.offsets))
    text = words(*map(photos.column, ("title", "description", "tags")))
    is_listed = lookup(strip_accents(text.vocabulary), pa.array(_WORD_LIST)) >= 0
    share = means(group, text.counts() @ is_listed > 0, len(found))
    return _assignments(photos, group, (share >= 1 / 3) & (sums(group, None, len(found)) >= 3))
