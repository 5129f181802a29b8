"""A stand-in for Flickr's API, with the paging, cap, throttling and failures that it documents."""

import datetime as dt
import random
from dataclasses import dataclass, field

KEY = "5f4dcc3b5aa765d61d8327deb882cf99"


def make_photo(number, taken="2009-05-02 20:00:00", lat=41.38, lon=2.12, event=None, **more):
    """A photo as a search gives it. Numbers come as text or not, as they do from Flickr."""
    tag = f"upcoming:event={event}" if event else ""
    return {
        "id": str(1_000_000 + number),
        "owner": f"{number % 7}@N00",
        "title": f"photo {number}",
        "description": {"_content": ""},
        "dateupload": str(1_250_000_000 + number),
        "datetaken": taken,
        "datetakengranularity": 0 if number % 2 else "0",
        "datetakenunknown": "0",
        "latitude": str(lat) if lat else 0,
        "longitude": str(lon) if lat else 0,
        "accuracy": "16" if lat else 0,
        "tags": f"barça {tag}".strip(),
        "machine_tags": tag,
        "media": "photo",
    } | more


def spread_photos(count, seed=0):
    draw, start = random.Random(seed), dt.datetime(2009, 5, 1)
    seconds = [0, 31 * 86400 - 1, *(draw.randrange(31 * 86400) for _ in range(count - 2))]
    return [make_photo(n, str(start + dt.timedelta(seconds=s))) for n, s in enumerate(seconds)]


def failure(code, message):
    return {"stat": "fail", "code": code, "message": message}


@dataclass
class Flickr:
    photos: list
    least_gap_s: float = 1.0
    unsteady: bool = False  # later pages slip, repeating some photos and passing over others
    total_factor: float = 1.0
    broken: set = field(default_factory=set)  # ids for which getInfo always fails
    throttled: int = 0
    last_call: float = -1e9

    def __call__(self, request):
        query, gap = request.query, request.at - self.last_call
        self.last_call = request.at
        if gap < self.least_gap_s - 1e-9:
            self.throttled += 1
            return 429, "<html><h1>429 Too Many Requests</h1></html>"
        if (query.get("format"), query.get("nojsoncallback")) != ("json", "1"):
            return '<rsp stat="ok"/>'
        if query.get("api_key") != KEY:
            return failure(100, f"Invalid API Key ({query.get('api_key')} has invalid format)")
        method = {"flickr.photos.search": self.search, "flickr.photos.getInfo": self.get_info}
        return method[query["method"]](query)

    def search(self, query):
        kinds = {"photos": ["photo"], "videos": ["video"], "all": ["photo", "video"]}
        found = [p for p in self.photos if p["media"] in kinds[query.get("media", "all")]]
        if "machine_tags" in query:
            tags = query["machine_tags"].split(",")
            if len(tags) > 8 or query["machine_tag_mode"] != "any":
                return failure(12, "Exceeded maximum allowable machine tags")
            found = [photo for photo in found if photo["machine_tags"] in tags]
        if "bbox" in query:
            west, south, east, north = map(float, query["bbox"].split(","))
            if west > east or "min_taken_date" not in query:
                return failure(3, "Parameterless searches have been disabled")
            slack = 0.01
            found = [p for p in found if south - slack <= float(p["latitude"]) <= north + slack]
            found = [p for p in found if west <= float(p["longitude"]) <= east]
        for name, key, kind in (("taken", "datetaken", str), ("upload", "dateupload", int)):
            if f"min_{name}_date" in query:
                low, high = kind(query[f"min_{name}_date"]), kind(query[f"max_{name}_date"])
                found = [photo for photo in found if low <= kind(photo[key]) <= high]
        size = min(int(query.get("per_page", 100)), 250 if "bbox" in query else 500)
        page, pages = int(query.get("page", 1)), -(-len(found) // size)
        start = (min(page, pages, 4000 // size) - 1) * size  # later pages repeat, with no error
        start -= 5 * (self.unsteady and page == 2)
        total = str(int(len(found) * self.total_factor))
        body = {"page": page, "pages": pages, "perpage": size, "total": total}
        unasked = set() if "media" in query.get("extras", "").split(",") else {"media"}
        photos = [
            {key: value for key, value in photo.items() if key not in unasked}
            for photo in found[max(start, 0) :][:size]
        ]
        return {"photos": body | {"photo": photos}, "stat": "ok"}

    def get_info(self, query):
        if query["photo_id"] in self.broken:
            return 500, "Internal Server Error"
        photo = next((p for p in self.photos if p["id"] == query["photo_id"]), None)
        if photo is None:
            return failure(1, f'Photo "{query["photo_id"]}" not found (invalid ID)')
        tags = [
            {"raw": t, "_content": t, "machine_tag": int("=" in t)} for t in photo["tags"].split()
        ]
        dates = {"posted": photo["dateupload"], "taken": photo["datetaken"]}
        info = {
            "id": photo["id"],
            "owner": {"nsid": photo["owner"]},
            "title": {"_content": photo["title"]},
            "description": photo["description"],
            "dates": dates | {"takengranularity": 0, "takenunknown": "0"},
            "tags": {"tag": tags},
            "media": photo["media"],
        }
        if photo["latitude"]:
            info["location"] = {key: photo[key] for key in ("latitude", "longitude", "accuracy")}
        return {"photo": info, "stat": "ok"}
