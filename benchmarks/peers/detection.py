"""The second paper's method as plain pandas and scikit-learn: PHOTOS.csv QUERY.toml OUT.csv."""

import re
import sys
import tomllib
import unicodedata
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, TfidfVectorizer
from sklearn.metrics.pairwise import haversine_distances
from sklearn.svm import LinearSVC

_NOISE = re.compile(r"\d+|(img|dsc)\d*|\d+mm|(canon|nikon|eos)\w*|.{0,2}")


def _words(text: str) -> list[str]:
    plain = unicodedata.normalize("NFKD", text.lower()).encode("ascii", "ignore").decode()
    found = re.findall(r"[a-z0-9]+", plain)
    return [word for word in found if word not in ENGLISH_STOP_WORDS and not _NOISE.fullmatch(word)]


def _tokens(words: list[str]) -> list[str]:
    grams = [
        word[start : start + size]
        for word in words
        if word[0] != "@"
        for size in range(3, 8)
        for start in range(len(word) - size + 1)
    ]
    return [f"={word}" for word in words] + grams


def _events(photos: pd.DataFrame, query: dict) -> list[dict]:
    """The scheduled and the new events. Fills in the photos' `venue` and `event`."""
    venues, located = query["venues"], photos[photos.lat.notna()]
    points = np.radians([(venue["lat"], venue["lon"]) for venue in venues])
    km = 6371.0088 * haversine_distances(np.radians(located[["lat", "lon"]]), points)
    km[km > [venue["radius_km"] for venue in venues]] = np.inf
    photos["venue"] = photos["event"] = -1
    photos.loc[located.index, "venue"] = np.where(np.isinf(km.min(axis=1)), -1, km.argmin(axis=1))

    events = []
    for entry in query["events"]:
        venue = [each["name"] for each in venues].index(entry["venue"])
        days = pd.date_range(entry["date"], entry.get("end", entry["date"]))
        during = photos.day.isin(days)
        if "time" in entry and len(days) == 1:
            late = photos.taken - pd.Timestamp.combine(entry["date"], entry["time"])
            during = late.between(pd.Timedelta(hours=-3), pd.Timedelta(hours=6))
        photos.loc[during & (photos.venue == venue), "event"] = len(events)
        text = " ".join([*entry["terms"], entry["title"]])
        events.append({"venue": venue, "days": days, "text": text})
    known = {(event["venue"], day) for event in events for day in event["days"]}
    for (venue, day), rows in photos.query("venue >= 0 and event < 0").groupby(["venue", "day"]):
        if len(rows) >= 5 and (venue, day) not in known:
            photos.loc[rows.index, "event"] = len(events)
            events.append({"venue": venue, "days": [day], "text": ""})
    return events


def detect(photos: pd.DataFrame, query: dict) -> pd.DataFrame:
    """A row for each photo of an event: `event_id, photo_id, topic`."""
    photos["day"] = photos.taken.dt.normalize()
    events, venues = _events(photos, query), query["venues"]
    text = photos.reindex(columns=["title", "description", "tags"]).fillna("")
    texts = zip(text.title, text.description, text.tags, photos.user, strict=True)
    photos["words"] = [[*_words(f"{a} {b} {c}"), f"@{user}"] for a, b, c, user in texts]
    usable = photos[photos.words.map(len) >= 2]
    outlier = usable.lat.notna() & (usable.venue < 0)

    # Each sample: its words, its topic, and the events that it speaks for.
    topics = [venues[event["venue"]]["topic"] for event in events]
    samples = [(sorted(set().union(*usable.words[outlier])), None, [])]
    for number, event in enumerate(events):
        inliers = sorted(set().union(*usable.words[usable.event == number]))
        samples += [(words, topics[number], [number]) for words in (inliers, _words(event["text"]))]
    for number, venue in enumerate(venues):
        held = [n for n, event in enumerate(events) if event["venue"] == number]
        names = " ".join([venue["name"], *venue.get("aliases", [])])
        samples.append((_words(names), venue["topic"], held))
    for topic in query["topics"]:
        held = [n for n, name in enumerate(topics) if name == topic["name"]]
        samples.append((_words(" ".join(topic["terms"])), topic["name"], held))
    samples = [sample for sample in samples if sample[0]]

    unplaced = usable[~outlier & (usable.event < 0)]
    vectorizer = TfidfVectorizer(analyzer=_tokens, use_idf=False)
    rows = vectorizer.fit_transform([*(sample[0] for sample in samples), *unplaced.words])
    training, testing = rows[: len(samples)], rows[len(samples) :]
    used = np.unique(training.indices)  # the other columns would get no weight
    training, testing = training[:, used], testing[:, used]
    best = np.full(len(unplaced), -np.inf)
    for number, event in enumerate(events):
        labels = [0 if number in held else 1 + (t != topics[number]) for _, t, held in samples]
        today = unplaced.day.isin(event["days"]) & unplaced.venue.isin([-1, event["venue"]])
        today = np.flatnonzero(today)
        if len(today):
            svm = LinearSVC(C=100, random_state=0).fit(training, labels)
            values = svm.decision_function(testing[today])
            wins = (values.argmax(axis=1) == 0) & (values[:, 0] > best[today])
            best[today[wins]] = values[wins, 0]
            photos.loc[unplaced.index[today[wins]], "event"] = number
    found = photos[photos.event >= 0]
    topic = [topics[number] for number in found.event]
    return pd.DataFrame({"event_id": found.event, "photo_id": found.photo_id, "topic": topic})


def run(photos: Path, query: Path, output: Path) -> None:
    """From files to a file."""
    table = pd.read_csv(photos, dtype={"photo_id": str}, parse_dates=["taken"])
    detect(table, tomllib.loads(query.read_text("utf-8"))).to_csv(output, index=False)


if __name__ == "__main__":
    run(*map(Path, sys.argv[1:]))
