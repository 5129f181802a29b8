import numpy as np
import pyarrow as pa
import pytest
from scipy.sparse import csr_array

import semtype
from semtype.classify import model as model_module
from semtype.classify.blends import _fit_interactions
from semtype.features.memo import remembering
from semtype.features.nearest_events import NearestEvents
from semtype.features.terms import Terms
from tests.event_samples import blanks, events_of, listings, synthetic_split

TRAIN, TEST = synthetic_split()


def fitted(events, preset="default", **settings):
    return semtype.EventTypeClassifier(preset=preset, **settings).fit(events)


def test_predictions_have_the_stated_columns(model):
    predictions = model.predict(TEST, min_confidence=0.6)
    first = ["event_id", "type", "confidence", "types", "suggestion", "lat", "lon"]
    assert predictions.table.column_names == [
        *first,
        *(f"conf_{t}" for t in model.types),
        "evidence",
    ]
    assert 0 < predictions.table["type"].null_count < len(TEST)
    assert 0 < predictions.table["lat"].null_count < len(TEST)
    for row in model.predict(TEST).table.to_pylist():
        chances = {name: row[f"conf_{name}"] for name in model.types}
        assert chances[row["type"]] == row["confidence"] == max(chances.values())
        limits = dict(zip(model.types, model.thresholds, strict=True))
        passed = {name for name, chance in chances.items() if chance > limits[name]}
        assert row["types"] == sorted({row["type"], *passed}, key=lambda name: -chances[name])


def test_min_confidence_leaves_a_suggestion_or_else_changes_nothing(model):
    plain, strict = (model.predict(TEST, min_confidence=p).table.to_pylist() for p in (0, 0.5))
    for was, row in zip(plain, strict, strict=True):
        if was["confidence"] < 0.5:
            assert row == was | {"type": None, "types": [], "suggestion": was["type"]}
        else:
            assert row == was | {"suggestion": None}
    assert any(len(row["types"]) > 1 for row in strict)


def test_answers_do_not_depend_on_batches_or_company(model, monkeypatch):
    whole = model.predict(TEST, explain=True).table
    assert model.predict(TEST[7], explain=True).table == whole[7:8]
    assert model.predict(TEST[:0], explain=True).table.schema == whole.schema
    monkeypatch.setattr(model_module, "_BATCH_COST", 1500)
    assert len(list(model.predict_batches(TEST))) > 2
    assert model.predict(TEST, explain=True).table == whole


def test_training_does_not_depend_on_row_order_or_threads(model, preset, corpus):
    random = np.random.default_rng(0)
    photos = TRAIN.photos.table.take(TRAIN.photo_rows)
    photos = photos.append_column(
        "event_id", TRAIN.ids.take(np.repeat(np.arange(500), np.diff(TRAIN.offsets)))
    )
    shuffled = semtype.read_events(
        *(t.take(random.permutation(len(t))) for t in (TRAIN.table, photos))
    )
    for threads in (1, 3):
        with semtype.use_threads(threads):
            again = fitted(shuffled, preset, corpus=corpus).model_.predict(TEST, explain=True)
        assert again.table == model.predict(TEST, explain=True).table


def test_matrices_that_threads_share_are_never_sorted_in_place(model):
    events = remembering(TEST)
    for member in model.members:
        for terms in (found for found in events.results.values() if isinstance(found, Terms)):
            assert terms.matrix.has_canonical_format
        member.base.rows(events)
    assert any(isinstance(found, Terms) for found in events.results.values())


def test_an_event_with_no_evidence_gets_the_prior(preset):
    columns = listings(60)
    model = fitted(events_of(**columns), preset).model_
    predictions = model.predict(events_of(title=["ᚠᚢᚦ", None, "guitar"]), explain=True)
    assert predictions.table["evidence"].to_pylist() == [["none"], ["none"], ["bag-of-words"]]
    prior = [columns["types"].count(name) / 60 for name in model.types]
    np.testing.assert_allclose(predictions.confidences[:2], [prior, prior])
    assert "given the prior: 2" in predictions.lines()[-1]


def test_explanations_name_the_telling_word_and_the_neighbours(preset):
    columns = listings(150)
    model = fitted(events_of(**columns), preset).model_
    event = events_of(title=["w1 keynote w2"], lat=[50.24], lon=[4.0])
    (row,) = model.predict(event, explain=True).table.to_pylist()
    assert (row["type"], row["why_bag-of-words"][0]) == ("talk", "keynote")
    assert sum(abs(row[f"share_{view}"]) for view in model.views) == pytest.approx(1)
    neighbour = columns["event_id"].index(row["why_nearest-events"][0].split()[0])
    assert columns["lat"][neighbour] == pytest.approx(50.24)


@pytest.mark.parametrize("reach", [{"k": 6}, {"sigma_km": 0.03}])
def test_a_crowd_on_one_spot_is_one_reason_a_type(reach):
    types = ["a"] * 300 + ["b"] * 99 + ["c"]
    known = events_of(event_id=blanks(400), types=types, lat=[50.0] * 400, lon=[4.0] * 400)
    view = NearestEvents(**reach).fit(known)
    reasons = view.explain(known[:1], csr_array([[1.0, 2.0, 4.0]]))
    assert dict(zip(reasons.vocabulary.to_pylist(), reasons.matrix.toarray()[0], strict=True)) == {
        "w0 and 299 more (a)": pytest.approx(1),
        "w300 and 98 more (b)": pytest.approx(2),
        "w399 (c)": pytest.approx(4),
    }


def test_any_number_of_reasons_may_be_asked_for(model):
    every = model.explain(TEST[:9], 10**9)
    assert every == model.explain(TEST[:9], 10**4)
    assert len(every) > len(model.explain(TEST[:9]))
    with pytest.raises(semtype.InputError, match="at least 1"):
        model.explain(TEST, -1)


@pytest.mark.parametrize("venue", [lambda name: [name], lambda name: {"name": name}])
def test_a_nested_venue_is_a_venue(venue):
    columns = listings(60)
    nested = events_of(**columns | {"venue": list(map(venue, columns["venue"]))})
    model = semtype.EventTypeClassifier(group_by="venue").fit(nested).model_
    (view,) = (m.base.view for m in model.members if m.base.view.name == "circumstances")
    assert len(view.column_names()) == len(set(columns["venue"]))


def test_credits_add_up_to_what_the_evidence_did_to_the_blend(model, preset):
    rows, member_scores = model._rows_and_scores(TEST)
    chosen = model.combine(member_scores).argmax(axis=1)
    totals, credits = model._reasons(TEST, rows, member_scores, chosen)
    for view in model.views:
        unnamed = totals[view] - credits[view].matrix.sum(axis=1)
        # Neighbours that all lack the type speak against it, and none is named for that.
        lowest = -np.inf if (preset, view) == ("default", "nearest-events") else -2e-4
        assert lowest < unnamed.min() <= unnamed.max() < 2e-4
    moved = np.zeros((len(TEST), len(model.types)))
    for member, own, weights in zip(model.members, member_scores, model.blend.weights, strict=True):
        if preset == "default":
            moved += np.tensordot(weights[:2], model.blend.member_inputs(own)[:2], 1)
        elif member.base.learner == "logistic":
            scores = np.array([own.evidence + own.intercept, own.intercept])
            moved += np.subtract(*1 / (1 + np.exp(-scores))) @ weights
        else:
            moved += own.evidence @ weights
    np.testing.assert_allclose(sum(totals.values()), moved[np.arange(len(TEST)), chosen], atol=1e-4)
    reasons = model.explain(TEST[:1], most=3).to_pylist()
    words = [r["log_odds"] for r in reasons if r["view"] == "bag-of-words"]
    best = np.sort(credits["bag-of-words"].matrix[:1].data)[::-1][:3]
    assert words == pytest.approx(best[best > 0].tolist())


def test_kept_columns_come_from_events_or_their_photo():
    columns = listings(30)
    model = fitted(events := events_of(**columns)).model_
    table = model.predict(events, keep=["Venue", "title", "types"]).table
    assert table["venue"].to_pylist() == columns["venue"]
    assert table["title"].to_pylist() == columns["title"]
    assert table["given_types"].to_pylist() == [[name] for name in columns["types"]]
    with pytest.raises(semtype.InputError, match="no column 'nope' to keep"):
        model.predict(events, keep=["nope"])


@pytest.mark.parametrize("copies", [1, 2, 10])
def test_tiny_training_sets_learn_their_examples(preset, copies):
    titles, types = ["guitar band", "goal match", "slides keynote"], ["music", "sport", "talk"]
    model = fitted(events_of(title=titles * copies, types=types * copies), preset)
    assert model.predict(events_of(title=["band", "goal", "keynote"])).tolist() == types


def test_one_event_and_a_type_with_one_example_train(preset):
    alone = events_of(title=["guitar"], types=["music"], lat=[1.0], lon=[2.0])
    assert fitted(alone, preset).predict(alone).tolist() == ["music"]
    columns = listings(60)
    columns["types"][0], columns["title"][0] = "circus", "juggling acrobats"
    model = fitted(events_of(**columns), preset)
    chances = model.predict_proba(events_of(title=["juggling acrobats", "guitar"]))[:, 0]
    assert chances[0] > 5 * chances[1]


@pytest.mark.parametrize(
    ("first", "size", "gap"),
    [(0x4E00, 400, ""), (0x3042, 70, ""), (0x0E01, 45, ""), (0x0915, 35, " "), (0x0627, 19, " ")],
    ids=["Chinese", "Japanese", "Thai", "Devanagari", "Arabic"],
)
def test_other_scripts_are_typed_with_or_without_spaces(first, size, gap):
    random, spelling = np.random.default_rng(0), {}

    def written(columns):
        def spelt(word):
            letters = random.integers(size, size=2 if size > 100 else 4) + first
            return spelling.setdefault(word, "".join(map(chr, letters)))

        titles = [gap.join(map(spelt, random.permutation(t.split()))) for t in columns["title"]]
        return events_of(title=titles, types=columns["types"])

    assert fitted(written(listings(90))).score(written(listings(100, seed=1))) >= 0.97


def test_places_alone_type_events_whose_words_say_nothing(preset):
    train, test = (
        listings(200) | {"title": blanks(200)},
        listings(200, 1) | {"title": blanks(400)[200:]},
    )
    assert fitted(events_of(**train), preset).score(events_of(**test)) > 0.78  # 0.87 at best


@pytest.mark.parametrize(("known", "new"), [("{} {}", "{}{}"), ("{}{}", "{} {}")])
def test_raw_tags_meet_flickrs(preset, known, new):
    names = [("Port", "Macquarie"), ("Ab", "Cd"), ("A", "Bcd2")] * 10
    tags = [[known.format(*name), f"w{number}"] for number, name in enumerate(names)]
    model = fitted(events_of(tags=tags, types=["a", "b", "c"] * 10), preset).model_
    table = model.predict(events_of(tags=[[new.format(*n)] for n in names[:3]]), explain=True).table
    assert table["type"].to_pylist() == ["a", "b", "c"]
    assert "portmacquarie" in table["why_bag-of-words"][0].as_py()


class Noise:
    """Dense random rows, as an encoder gives for a language that it does not know."""

    name, uses_labels = "noise", False

    def fit(self, events):
        pass

    def transform(self, events):
        return np.random.default_rng(len(events)).normal(size=(len(events), 64))

    def column_names(self):
        return blanks(64)

    def get_state(self):
        return {}

    def set_state(self, state):
        pass


def test_the_blend_learns_to_ignore_a_weak_view():
    plain, noisy = (fitted(TRAIN, views=views).model_ for views in ([], [Noise()]))
    assert abs(noisy.blend.weights[-1, 0]) < noisy.members[-1].base.prior_weight / 4
    change = noisy.predict(TEST).confidences - plain.predict(TEST).confidences
    assert np.abs(change).mean() < 0.005


def test_types_that_go_together_raise_each_other():
    random = np.random.default_rng(0)
    logits = random.normal(-1, 2, (2000, 3))
    targets = random.random((2000, 3)) < 1 / (1 + np.exp(-logits))
    targets[:, 1] = targets[:, 0]
    interactions = _fit_interactions(logits, targets, np.ones(targets.shape))
    assert interactions[1, 0] > 2
    assert np.abs(interactions[[0, 2]]).max() < 0.4


@pytest.mark.parametrize("learner", ["svm", "hinge-svm"])
def test_the_papers_blend_may_be_an_svm(learner):
    train, test = events_of(**listings(90)), events_of(**listings(60, seed=1))
    usual, other = (fitted(train, "paper", meta_learner=name) for name in ("logistic", learner))
    assert other.score(test) > 0.95
    assert not np.allclose(other.predict_proba(test), usual.predict_proba(test), atol=0.01)


def test_untyped_events_are_counted_and_only_nothing_is_refused():
    columns = listings(30)
    columns["types"][:4] = [None] * 4
    notes = fitted(events_of(**columns)).model_.notes
    assert notes == [
        "Training events left out for having no type: 4",
        "View nearest-documents left out: no corpus was given",
    ]
    with pytest.raises(semtype.InputError, match="None of the 2 training events has a type"):
        fitted(events_of(title=["a", "b"]))
    with pytest.raises(semtype.InputError, match=r"nothing to learn from.*--photos"):
        fitted(events_of(types=["a", "b"], title=["?", "!"]))
    for use in (fitted, fitted(events_of(**columns)).predict):
        with pytest.raises(semtype.InputError, match=r"only photo ids.*--photos"):
            use(events_of(types=["a", "b"], photo_ids=[["1", "3"], ["2"]]))
    with pytest.raises(semtype.InputError, match="1,001 types, and the limit is 1,000"):
        fitted(events_of(types=blanks(1001), title=pa.array(blanks(1001))))
