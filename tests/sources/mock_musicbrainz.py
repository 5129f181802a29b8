"""A stand-in for MusicBrainz, which pages, and throttles with 503."""

import re
from dataclasses import dataclass

PARADISO = "11111111-2222-3333-4444-555555555555"
AWKWARD = 'The "A:B" \\ OR * (Club)'
PLACES = [
    {
        "id": PARADISO,
        "name": "Paradiso",
        "type": "Venue",
        "area": {"name": "Amsterdam"},
        "coordinates": {"latitude": "52.362200", "longitude": "4.8839"},
    },
    {"id": "2" * 8 + PARADISO[8:], "name": "Paradiso", "area": {"name": "Lugano"}},
    {"id": "3" * 8 + PARADISO[8:], "name": "Paradiso Noord", "area": {"name": "Amsterdam"}},
    {"id": "4" * 8 + PARADISO[8:], "name": AWKWARD, "area": None, "coordinates": None},
]
_PHRASE = r'"((?:[^"\\]|\\.)*)"'
_QUERY = re.compile(
    rf"\(place:{_PHRASE} OR alias:{_PHRASE}\)(?: AND \(area:{_PHRASE} OR address:{_PHRASE}\))?"
)


def make_show(name, begin, *artists, end=None, time="", cancelled=False):
    roles = [("main performer", artist) for artist in artists] + [("engineer", "Not On Stage")]
    return {
        "id": f"{name} {begin}",
        "name": name,
        "time": time,
        "cancelled": cancelled,
        "life-span": {"begin": begin, "end": end or begin, "ended": True},
        "relations": [
            {"target-type": "artist", "type": role, "artist": {"name": artist}}
            for role, artist in roles
        ],
    }


@dataclass
class MusicBrainz:
    shows: list
    throttled: int = 0
    last_call: float = -1e9

    def __call__(self, request):
        query, gap = request.query, request.at - self.last_call
        self.last_call = request.at
        if gap < 1:
            self.throttled += 1
            return 503, {"error": "Your requests are exceeding the allowable rate limit."}
        if query.get("fmt") != "json":
            return "<metadata/>"
        if request.path == "/event":
            shows = self.shows if query["place"] == PARADISO else []
            offset, limit = int(query["offset"]), min(int(query.get("limit", 25)), 100)
            page = shows[offset : offset + limit]
            return {"event-count": len(shows), "event-offset": offset, "events": page}
        if request.path == "/place":
            if not (match := _QUERY.fullmatch(query["query"])):
                return 400, {"error": "Invalid query", "help": "See the documentation."}
            name, _, city, _ = (re.sub(r"\\(.)", r"\1", text) for text in match.groups(""))
            named = [place for place in PLACES if name.lower() in place["name"].lower()]
            return {"places": [p for p in named if not city or p["area"] == {"name": city}]}
        known = (place for place in PLACES if request.path == f"/place/{place['id']}")
        return next(known, (404, {"error": "Not Found"}))
