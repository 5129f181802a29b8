"""The public calls in a forked child, once the parent has made them and so started its threads."""

import multiprocessing

import numpy as np
import pyarrow as pa

import semtype
from tests.event_samples import events_of, listings, synthetic_split


def answers(corpus, folder):
    events, photos = events_of(**listings(40)), synthetic_split()[1].photos
    lat, lon = (photos.column(name).drop_null().to_numpy() for name in ("lat", "lon"))
    local = semtype.Corpus.build(
        pa.table(listings(40) | {"tags": [["hall"]] * 40}), folder / "c.h5"
    )
    semtype.EventTypeClassifier(local, folds=2).fit(events).save(folder / "model.h5")
    predictions = semtype.load_model(folder / "model.h5", local).predict(events, explain=True)
    semtype.write_table(predictions.table, folder / "predictions.parquet")
    paper = semtype.Settings.of("paper", folds=2)
    grid = {"events_k": [1, 3], "events_sigma_km": [], "method": "median", "learner": "svm"}
    # Enough queries for pykdtree and OpenMP to want threads of their own.
    near = semtype.NearestEvents().fit(synthetic_split()[0]).transform(synthetic_split()[0])
    venue = semtype.Venue("Hall", "music", lat=lat[0], lon=lon[0])
    query = semtype.Query(topics=(semtype.Topic("music"),), venues=(venue,))
    features = semtype.extract_features(
        events, folder / "features.npz", view="nearest-documents", corpus=local
    )
    return {
        "predict": predictions.table.to_pydict(),
        "evaluate": semtype.evaluate(events, settings=paper),
        "tune": semtype.tune(events, settings=paper, grid=grid),
        "nearest events": near.toarray().tolist(),
        "nearest documents": corpus.nearest_documents(lat, lon).sum(axis=1).tolist(),
        "nearby tags": semtype.NearbyTags(corpus).fit_transform(np.column_stack([lat, lon])).nnz,
        "locate": semtype.locate(synthetic_split()[1]).lat.tolist(),
        "meanshift": semtype.meanshift(lat, lon).labels.tolist(),
        "discover": len(semtype.discover(photos)),
        "detect": semtype.detect_events(photos, query).assignments.to_pydict(),
        "features": features.lines,
    }


def test_a_forked_child_answers_as_its_parent_did(corpus, tmp_path):
    with semtype.use_threads(2):
        expected = answers(corpus, tmp_path)
        with multiprocessing.get_context("fork").Pool(1) as pool:
            assert pool.apply_async(answers, (corpus, tmp_path)).get(timeout=60) == expected
