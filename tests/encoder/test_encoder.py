"""These need the `encoder` extra: `make test-encoder`."""

import codecs
import csv
import pickle

import numpy as np
import pytest

import semtype
from semtype.core.errors import InputError
from semtype.core.threads import use_threads
from semtype.features import encoder as encoders
from tests.event_samples import events_of

# No word here is in the lexicon under these types' names.
TITLES = {
    "Dentistry": ["A check of your molars", "Zahnarzt für alle", "Soigner les caries"],
    "Spaceflight": ["Rocket to the moon", "Astronauten im Orbit", "Lanzamiento del satélite"],
    "Taxation": ["Filing your return to the IRS", "Steuern sparen", "Déclarer ses impôts"],
}
TEXTS = [title for titles in TITLES.values() for title in titles]
TRUTH = [name for name, titles in TITLES.items() for _ in titles]


def titled(titles, **columns):
    return events_of(event_id=list(map(str, range(len(titles)))), title=titles, **columns)


def write_csv(path, **columns):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([list(columns), *zip(*columns.values(), strict=True)])
    return path


def read_column(path, name):
    with path.open(encoding="utf-8") as file:
        return [row[name] for row in csv.DictReader(file)]


@pytest.fixture(scope="module")
def model_file(encoder, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model.h5"
    classifier = semtype.EventTypeClassifier(types=list(TITLES), encoder=encoder.name)
    classifier.fit(titled(TEXTS)).save(path)
    return path


def test_embeddings_are_the_librarys(encoder):
    rows = encoder.embed([*TEXTS, "", TEXTS[0]])
    expected = encoder.network.encode(TEXTS, normalize_embeddings=True)
    np.testing.assert_allclose(rows[:-2], expected, atol=1e-5)
    assert not rows[-2].any()
    assert np.array_equal(rows[-1], rows[0])
    assert encoder.embed([]).shape == (0, rows.shape[1])


def test_embeddings_depend_on_neither_threads_nor_order(encoder):
    def embedded(texts, threads):
        fresh = encoders.Encoder(encoder.name, encoder.network, encoder.fingerprint)
        with use_threads(threads):
            return fresh.embed(texts)

    assert np.array_equal(embedded(TEXTS, 1), embedded(TEXTS[::-1], 2)[::-1])


def test_an_encoder_is_pickled_as_its_name(encoder):
    assert len(pickled := pickle.dumps(encoder)) < 500
    assert pickle.loads(pickled) is encoder


def test_names_that_the_lexicon_lacks_are_learnt_by_their_meaning(model_file):
    with pytest.raises(InputError, match="use --encoder"):
        semtype.EventTypeClassifier(types=list(TITLES)).fit(titled(TEXTS))
    assert semtype.load_model(model_file).predict(titled(TEXTS)).table["type"].to_pylist() == TRUTH


def test_the_model_names_its_encoder_and_never_downloads_it(cli, encoder, model_file, monkeypatch):
    assert encoder.name in cli("info", model_file).output
    asked = []

    def absent(name, *, local_files_only, **_):
        asked.append(local_files_only)
        raise OSError("not on disk")

    monkeypatch.setattr(encoders, "_loaded", {})
    monkeypatch.setattr("sentence_transformers.SentenceTransformer", absent)
    with pytest.raises(InputError, match=f"pass --encoder {encoder.name}"):
        semtype.load_model(model_file)
    assert asked == [True]


def test_a_folder_serves_as_an_encoder_but_not_in_place_of_another(encoder, model_file, tmp_path):
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer.modules import StaticEmbedding
    from tokenizers import Tokenizer, models, pre_tokenizers

    tokenizer = Tokenizer(models.WordLevel({"?": 0, "red": 1, "blue": 2}, unk_token="?"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    words = StaticEmbedding(tokenizer, embedding_weights=np.eye(3, dtype=np.float32))
    SentenceTransformer(modules=[words], device="cpu").save(str(tmp_path), create_model_card=False)
    assert encoders.load_encoder(tmp_path).embed(["blue", "red"]).argmax(axis=1).tolist() == [2, 1]
    with pytest.raises(InputError, match="not the encoder that this model was trained with"):
        semtype.load_model(model_file, encoder=tmp_path)


def test_a_folder_that_holds_no_encoder_is_refused(tmp_path):
    with pytest.raises(InputError, match="cannot be loaded"):
        encoders.load_encoder(tmp_path)


def test_an_encoder_that_contradicts_the_words_is_ignored(encoder, monkeypatch):
    """It reads every text in ROT13."""

    class Garbling(encoders.Encoder):
        def embed(self, texts):
            return encoder.embed([codecs.encode(text, "rot13")[:40] for text in texts])

    monkeypatch.setitem(encoders._loaded, "garbling", Garbling("", None, encoder.fingerprint))
    words = ["concert", "marathon", "wedding", "protest"]
    events = titled([f"{a} {b} {word}" for a in TEXTS[:4] for b in TEXTS[4:7] for word in words])

    def weight(name):
        model = semtype.EventTypeClassifier(types="builtin", encoder=name).fit(events).model_
        names = [member.base.view.name for member in model.members]
        return model.blend.weights[names.index("embedded-types"), 0]

    assert weight("garbling") < 0.3 * weight(encoder.name)


def test_train_predict_and_evaluate_take_the_flag(cli, encoder, tmp_path):
    labels = [f"T{TRUTH.index(name)}" for name in TRUTH]  # which leave only the examples to go by
    known = write_csv(tmp_path / "known.csv", event_id=TEXTS, title=TEXTS, types=labels)
    titles = ["Il mio dentista", "Космическая ракета", "Belastingaangifte"]
    new = write_csv(tmp_path / "new.csv", event_id=titles, title=titles, types=labels[::3])
    cli("train", known, "--encoder", encoder.name, "-o", tmp_path / "model.h5")
    cli("predict", tmp_path / "model.h5", new, "-o", tmp_path / "typed.csv")
    assert read_column(tmp_path / "typed.csv", "type") == labels[::3]
    assert "encoder" in cli("evaluate", known, new, "--encoder", encoder.name).output


def test_discover_types_by_meaning(cli, encoder, tmp_path):
    count = 12
    photos = write_csv(
        tmp_path / "photos.csv",
        photo_id=range(count),
        user=["ann", "bo", "cy"] * 4,
        taken=[f"2020-05-09 20:{3 * minute:02}" for minute in range(count)],
        lat=[50.0] * count,
        lon=[4.0] * count,
        title=["Astronauts and their rocket"] * count,
    )
    found = tmp_path / "found.csv"
    for flags, expected in (([], "Other"), (["--encoder", encoder.name], "Spaceflight")):
        types = ",".join(TITLES)
        cli("discover", photos, "--types", types, "--min-probability", 0, *flags, "-o", found)
        assert set(read_column(found, "type")) == {expected}
