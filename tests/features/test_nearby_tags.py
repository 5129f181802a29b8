import pickle
import re
import shutil

import geopandas as gpd
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import shapely
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import estimator_checks_generator
from sklearn.utils.validation import validate_data

import semtype
from semtype import NearbyTags
from tests.brute_force import haversine_km

RANDOM = np.random.default_rng(0)
LAT, LON = RANDOM.uniform([[45], [4]], [[45.1], [4.1]], (2, 300))
TAGS = [["north" if lat > 45.05 else "south", f"t{n % 40}"] for n, lat in enumerate(LAT)]
POINTS = RANDOM.uniform([45, 4], [45.1, 4.1], (60, 2))
FRAME = gpd.GeoDataFrame(
    {"lat": POINTS[:, 0], "lon": POINTS[:, 1], "size": 1.0},
    geometry=gpd.points_from_xy(POINTS[:, 1], POINTS[:, 0]),
    crs=4326,
)


def index(path, tags=TAGS):
    return semtype.Corpus.build(pa.table({"lat": LAT, "lon": LON, "tags": tags}), path)


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    return index(tmp_path_factory.mktemp("corpus") / "corpus.h5")


@pytest.mark.parametrize("sigma_km", [None, 0.4])
def test_rows_equal_brute_force(corpus, sigma_km):
    transformer = NearbyTags(corpus, k=3, sigma_km=sigma_km).fit(POINTS[:5])
    names = transformer.get_feature_names_out()
    has_tag = np.array([[name in tags for name in names] for tags in TAGS])
    km = np.array([haversine_km(lat, lon, LAT, LON) for lat, lon in POINTS])
    if sigma_km:
        weights = np.exp(-0.5 * (km / sigma_km) ** 2) * (km <= 2 * sigma_km)
    else:
        weights = (km <= np.sort(km)[:, 2:3]) / (1 + km)
    assert set(names) == {tag for row in np.flatnonzero(weights[:5].any(0)) for tag in TAGS[row]}
    sums = weights @ has_tag
    expected = sums / np.maximum(np.linalg.norm(sums, axis=1, keepdims=True), 1e-30)
    assert transformer.transform(POINTS).toarray() == pytest.approx(expected, abs=1e-4)
    assert transformer.fit_transform(POINTS[:5]).toarray() == pytest.approx(expected[:5], abs=1e-4)


@pytest.mark.parametrize(
    "points",
    [
        POINTS.tolist(),
        FRAME[["lat", "lon"]],
        FRAME[["lon", "lat"]],
        pd.DataFrame({"Longitude": POINTS[:, 1], "Latitude": POINTS[:, 0]}),
        pd.DataFrame({"x": POINTS[:, 1], "y": POINTS[:, 0]}),
        FRAME,
        FRAME.geometry,
        FRAME.geometry.to_crs(2154),
        FRAME.geometry.set_crs(None, allow_override=True),
    ],
)
def test_points_in_any_form(corpus, points):
    expected = NearbyTags(corpus).fit_transform(POINTS).toarray()
    assert NearbyTags(corpus).fit_transform(points).toarray() == pytest.approx(expected, abs=1e-5)


def test_a_missing_point_is_a_row_of_zeros(corpus):
    shapes = gpd.GeoSeries([shapely.Point(4, 45), None, shapely.Point()], crs=4326)
    for points in ([[45, 4], [np.nan, 4], [None, None]], shapes):
        rows = NearbyTags(corpus).fit_transform(points)
        assert (np.diff(rows.indptr) > 0).tolist() == [True, False, False]


@pytest.mark.parametrize(
    ("parameters", "points", "message"),
    [
        ({}, np.ones((3, 3)), "two columns"),
        ({}, [[100, 0]], "off the globe"),
        ({}, gpd.GeoSeries([shapely.box(0, 0, 1, 1)]), "not a Polygon"),
        ({"sigma_km": 1}, [[0, 0]], "no columns"),
        ({"k": 0}, POINTS, "k must be"),
        ({"before": "2010"}, POINTS, "index the photos again"),
    ],
)
def test_mistakes_are_named(corpus, parameters, points, message):
    with pytest.raises(semtype.InputError, match=message):
        NearbyTags(corpus, **parameters).fit(points)


@pytest.mark.parametrize("columns", [["lat", "lon"], "geometry", ["geometry"]], ids=str)
def test_in_a_column_transformer(corpus, columns):
    both = make_column_transformer((NearbyTags(corpus), columns), ("passthrough", ["size"]))
    assert both.fit_transform(FRAME).shape == both.transform(FRAME).shape == (60, 43)
    assert both.get_feature_names_out()[[0, -1]].tolist() == [
        "nearbytags__north",
        "passthrough__size",
    ]


def test_in_a_search_on_several_processes(corpus):
    pipeline = make_pipeline(NearbyTags(corpus), LogisticRegression())
    search = GridSearchCV(pipeline, {"nearbytags__k": [300, 4]}, cv=2, n_jobs=2)
    search.fit(POINTS, POINTS[:, 0] > 45.05)
    assert search.best_params_ == {"nearbytags__k": 4}
    assert search.best_score_ > 0.9


def test_a_pickle_keeps_its_columns_when_the_corpus_is_moved_and_rebuilt(corpus, tmp_path):
    path = shutil.copy(corpus.path, tmp_path / "first.h5")
    transformer = NearbyTags(path).fit(POINTS)
    expected = transformer.transform(POINTS).toarray()
    stored = pickle.dumps(transformer)
    path.unlink()
    index(tmp_path / "second.h5", [["aaa", *tags] for tags in TAGS])
    loaded = pickle.loads(stored).set_params(corpus=tmp_path / "second.h5")
    assert loaded.transform(POINTS).toarray() == pytest.approx(expected, abs=1e-6)


class OfAnyNumbers(NearbyTags):
    """The checks' data has any width and range, so only two of its columns go on, as degrees."""

    def _degrees(self, X, fitting):
        values = validate_data(self, X, reset=fitting, dtype=float, ensure_all_finite="allow-nan")
        return 45 + values[:, 0] % 0.1, 4 + values[:, -1] % 0.1


def test_the_estimator_checks(corpus):
    passed = 0
    for (estimator, check), (widened, same_check) in zip(
        estimator_checks_generator(NearbyTags(corpus)),
        estimator_checks_generator(OfAnyNumbers(corpus)),
        strict=True,
    ):
        if "array_api" in check.func.__name__:
            continue
        try:
            check(estimator)
        except (semtype.InputError, AssertionError) as error:
            assert re.search("two columns|off the globe", f"{error} {error.__cause__}")
            same_check(widened)
        passed += 1
    assert passed > 35
