"""Where the outside services are, and how to treat them. Light enough for `--help`."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Services:
    """The base URL of each service, and what all their clients share."""

    flickr_url: str = "https://api.flickr.com/services/rest/"
    wikidata_sparql_url: str = "https://query.wikidata.org/sparql"
    wikidata_api_url: str = "https://www.wikidata.org/w/api.php"
    musicbrainz_url: str = "https://musicbrainz.org/ws/2/"
    openfootball_url: str = "https://raw.githubusercontent.com/openfootball/football.json/master/"
    flickr_calls_per_hour: int = 3600
    contact: str | None = None  # an e-mail address or URL, sent in the User-Agent
    timeout_s: float = 75  # a little over the minute that Wikidata allows a query
    cache: Path | None = None  # a file for the replies of all but Flickr
    cache_days: float = 7
