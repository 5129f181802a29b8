"""Store a small synthetic corpus and a model of each kind, with their answers.

Run it once when a format version changes, and commit the new folder under tests/released. The
tests open every folder there. It uses only public names, and never rewrites a folder.
"""

import json
import sys
from pathlib import Path
from typing import Any

import semtype

RELEASED = Path(__file__).parents[1] / "tests" / "released"
INPUTS = RELEASED / "inputs"
MODELS: dict[str, dict[str, Any]] = {
    "default": {},
    "paper": {"preset": "paper"},
    "from-names": {"types": "Music,Sports,Talks,Weddings", "past_only": True},
}


def corpus_answers(corpus: semtype.Corpus) -> dict[str, Any]:
    """What a corpus says about the places of the first test events."""
    places = semtype.locate(semtype.read_events(INPUTS / "test.tsv")[:12])
    answers: dict[str, Any] = {"photos": len(corpus), "tags": len(corpus.vocabulary)}
    near = corpus.neighbours(places.lat, places.lon, k=4)
    answers |= {"neighbours": near.photo_ids.tolist(), "distance_km": near.distance_km.tolist()}
    for name, options in {"k": {"k": 4}, "sigma_km": {"sigma_km": 0.02}}.items():
        rows = corpus.nearest_documents(places.lat, places.lon, **options)
        answers[name] = [
            dict(zip(corpus.tags(row.indices).to_pylist(), row.data.tolist(), strict=True))
            for row in (rows[[number]] for number in range(rows.shape[0]))
        ]
    return answers


def model_answers(model: semtype.Model) -> dict[str, Any]:
    """Each test event's types and confidences, by column."""
    table = model.predict(semtype.read_events(INPUTS / "test.tsv")).table
    names = [name for name in table.column_names if name == "type" or name.startswith("conf_")]
    return table.select(["event_id", *names]).to_pydict()


def main(folder: Path) -> None:
    folder.mkdir()
    corpus = semtype.Corpus.build(INPUTS / "corpus.tsv", folder / "corpus.h5")
    answers = {"corpus": corpus_answers(corpus)}
    for name, options in MODELS.items():
        classifier = semtype.EventTypeClassifier(corpus=corpus, **options)
        classifier.fit(semtype.read_events(INPUTS / "train.tsv")).save(folder / f"{name}.h5")
        answers[name] = model_answers(semtype.load_model(folder / f"{name}.h5", corpus=corpus))
    for name, values in answers.items():
        (folder / f"{name}.json").write_text(json.dumps(values, ensure_ascii=False) + "\n", "utf-8")


if __name__ == "__main__":
    main(RELEASED / sys.argv[1])
