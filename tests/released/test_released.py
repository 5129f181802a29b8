"""Files that earlier releases stored open, whole, and answer as they did then."""

import json

import numpy as np
import pytest

import semtype
from semtype.classify import model_file
from semtype.corpus import layout
from tools.write_released_files import RELEASED, corpus_answers, model_answers

FOLDERS = sorted(RELEASED.glob("corpus-*-model-*"))
MODELS = sorted(path for path in RELEASED.glob("*/*.h5") if path.stem != "corpus")


def stored(folder, name):
    return json.loads((folder / f"{name}.json").read_text("utf-8"))


def test_the_current_formats_are_among_the_stored_files():
    name = f"corpus-{layout.FORMAT_VERSION}-model-{model_file.FORMAT_VERSION}"
    assert RELEASED / name in FOLDERS


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_a_corpus_answers_as_it_did(folder):
    now, then = corpus_answers(semtype.Corpus.open(folder / "corpus.h5")), stored(folder, "corpus")
    np.testing.assert_allclose(now.pop("distance_km"), then.pop("distance_km"), atol=1e-5)
    for name in ("k", "sigma_km"):
        assert any(then[name])
        assert now.pop(name) == [pytest.approx(row, abs=1e-4) for row in then.pop(name)]
    assert now == then


@pytest.mark.parametrize("path", MODELS, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_model_answers_as_it_did(path):
    model = semtype.load_model(path, corpus=path.with_name("corpus.h5"))
    assert model_answers(model) == {
        name: pytest.approx(values, abs=1e-4) if name.startswith("conf_") else values
        for name, values in stored(path.parent, path.stem).items()
    }
