import dataclasses
import json
import subprocess
import sys

import h5py
import numpy as np
import pytest

import semtype
from semtype.classify import base_learner, blends, definitions, presets, settings
from semtype.classify.model import describe_model
from semtype.classify.model_file import read_model_file, write_model_file
from tests.event_samples import events_of, listings, synthetic_corpus, synthetic_split
from tools.write_released_files import RELEASED, model_answers

TEST = synthetic_split()[1]


@pytest.fixture
def small(tmp_path):
    semtype.EventTypeClassifier().fit(events_of(**listings(30))).save(tmp_path / "model.h5")
    return tmp_path / "model.h5"


def test_a_saved_model_answers_the_same_and_outlives_its_corpus(model, corpus, tmp_path):
    model.save(path := tmp_path / "model.h5")
    loaded = semtype.load_model(path, corpus.path)
    assert loaded.predict(TEST, explain=True).table == model.predict(TEST, explain=True).table
    assert loaded.settings == model.settings
    assert describe_model(path) == model.describe()
    larger = synthetic_corpus(tmp_path / "larger.h5", 6000)
    answers = semtype.load_model(path, larger).predict(TEST).confidences.argmax(axis=1)
    assert (answers == model.predict(TEST).confidences.argmax(axis=1)).mean() > 0.9
    with pytest.raises(semtype.InputError, match=r"trained with a corpus.*--corpus"):
        semtype.load_model(path)


def change_every_default(monkeypatch):
    """Other presets, no make-up of a stack, and nonsense for each default of a stored class."""
    for name, preset in settings.PRESETS.items():
        other = dataclasses.replace(preset, events_k=1, documents_k=2, bandwidth_km=0.01)
        monkeypatch.setitem(settings.PRESETS, name, other)
    monkeypatch.delattr(presets, "_built_in")
    for kind in (*definitions.CLASSES.values(), blends.SharedBlend, base_learner.FittedLearner):
        defaults = kind.__init__.__defaults__ or ()
        monkeypatch.setattr(kind.__init__, "__defaults__", ("nonsense",) * len(defaults))


def test_changed_defaults_change_no_saved_model(model, corpus, tmp_path, monkeypatch):
    model.save(path := tmp_path / "model.h5")
    expected = model.predict(TEST, explain=True).table
    change_every_default(monkeypatch)
    loaded = semtype.load_model(path, corpus)
    assert loaded.settings == model.settings
    assert loaded.predict(TEST, explain=True).table == expected


@pytest.mark.parametrize("saved_again", [False, True])
def test_changed_defaults_change_no_model_of_format_1(preset, saved_again, tmp_path, monkeypatch):
    folder = RELEASED / "corpus-1-model-1"
    change_every_default(monkeypatch)
    model = semtype.load_model(folder / f"{preset}.h5", folder / "corpus.h5")
    if saved_again:
        model.save(tmp_path / "model.h5")
        model = semtype.load_model(tmp_path / "model.h5", folder / "corpus.h5")
    assert (model.settings.events_k, model.settings.events_radius_km) == (6, None)
    assert model_answers(model) == {
        name: pytest.approx(values, abs=1e-4) if name.startswith("conf_") else values
        for name, values in json.loads((folder / f"{preset}.json").read_text("utf-8")).items()
    }


def test_no_default_stands_in_for_a_missing_parameter(small):
    facts, groups = read_model_file(small)
    del facts["members"][0]["definition"]["parameters"]["lengths"]
    write_model_file(small, facts, groups)
    with pytest.raises(semtype.InputError, match=r"does not define 'WeightedText\.lengths'"):
        semtype.load_model(small)


def test_many_types_take_a_tenth_of_their_weights_size(tmp_path, monkeypatch):
    random = np.random.default_rng(0)
    titles = [" ".join(f"w{word}" for word in random.zipf(1.2, 12)) for _ in range(600)]
    events = events_of(title=titles, types=[f"t{number % 200}" for number in range(600)])
    exact = semtype.EventTypeClassifier(folds=2).fit(events).model_
    monkeypatch.setattr(base_learner, "_FEW_WEIGHTS", 0)
    model = dataclasses.replace(exact, members=[member.rounded() for member in exact.members])
    model.save(path := tmp_path / "model.h5")
    weights = sum(4 * len(member.weights) * len(model.types) for member in model.members)
    assert path.stat().st_size < weights / 10
    confidences = semtype.load_model(path).predict(events).confidences
    np.testing.assert_array_equal(confidences, model.predict(events).confidences)
    np.testing.assert_allclose(confidences, exact.predict(events).confidences, rtol=0.1)


def test_predicting_imports_no_scikit_learn(small):
    (small.parent / "new.csv").write_text("title\nguitar\n")
    script = (
        "import semtype, sys; semtype.load_model('model.h5').predict('new.csv');"
        "assert 'sklearn' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], cwd=small.parent, check=True)


def reshape(file, name):
    file[name] = file.pop(name)[:].reshape(3, -1)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda file: file["view1/lat"].write_direct(file["view1/lat"][:] * 9), "is damaged"),
        (lambda file: file.pop("learner0/weights"), "is damaged"),
        (lambda file: reshape(file, "learner0/weights"), "is damaged"),
        (lambda file: file.attrs.update(format_version=99), "Upgrade semtype"),
        (lambda file: file.attrs.pop("kind"), "another program"),
    ],
)
def test_a_damaged_newer_or_foreign_model_is_refused(small, damage, message):
    with h5py.File(small, "r+") as file:
        damage(file)
    with pytest.raises(semtype.InputError, match=message):
        semtype.load_model(small)


def test_a_truncated_model_is_refused(small):
    small.write_bytes(small.read_bytes()[:-100])
    with pytest.raises(semtype.InputError, match="truncated"):
        semtype.load_model(small)
