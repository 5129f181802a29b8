import pytest

import semtype
from semtype import InputError, Settings
from tests.event_samples import events_of, listings


def test_changes_override_the_file_which_overrides_the_preset(tmp_path):
    path = tmp_path / "settings.toml"
    path.write_text('preset = "paper"\nevents_sigma_km = 0.2\ndocuments_k = 4\nfolds = 3\n')
    settings = Settings.of(path, folds=7, seed=None)
    assert settings.changes() == {"events_sigma_km": 0.2, "documents_k": 4, "folds": 7}
    assert (settings.preset, settings.words_learner) == ("paper", "svm")
    assert Settings.of(path, events_k=9).events_sigma_km is None
    assert Settings.of(path, preset="default").words_learner == "weighted-svm"


def test_saved_settings_read_back(tmp_path):
    settings = Settings.of(
        "paper",
        without="context",
        type_map={'a "b"': "c", "d": None},
        before="2010",
        past_only=True,
    )
    settings.save(tmp_path / "settings.toml")
    assert Settings.of(tmp_path / "settings.toml") == settings


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("event_k = 3", "Did you mean events_k"),
        ("events_k = 0", "events_k must be a whole number of at least 1, not 0"),
        ("events_k = true", "whole number"),
        ("bandwidth_km = nan", "a number above 0"),
        ('words_learner = "forest"', "one of weighted-svm"),
        ('preset = "best"', "one of default, paper"),
        ("preset = [1]", "one of default, paper"),
        ('without = ["words"]', "some of bag-of-words"),
        ("type_map = {a = 1}", "type_map must be a table"),
        ("before = 'soon'", "before must be"),
        ("before = 2010-01-01\nafter = 2011-01-01", "No photo is taken both"),
        ("past_only = 'yes'", "true or false"),
        ("meta_learner = 'svm'", "paper preset alone"),
        ("events_sigma_km = [1, 2]", "a number above 0"),
        ("folds = ", "cannot be used"),
    ],
)
def test_a_bad_settings_file_is_named_with_its_fault(tmp_path, text, message):
    (tmp_path / "bad.toml").write_text(text)
    with pytest.raises(InputError, match=message) as error:
        Settings.of(tmp_path / "bad.toml")
    assert "bad.toml" in str(error.value)


def test_a_k_beyond_any_integer_type_takes_every_neighbour():
    events = events_of(**listings(20))
    huge, every = (
        semtype.EventTypeClassifier(preset="paper", events_k=k).fit(events).predict_proba(events)
        for k in (2**63, 20)
    )
    assert huge.tolist() == every.tolist()
    rows = [semtype.NearestEvents(k).fit_transform(events).toarray() for k in (2**63, 20)]
    assert rows[0].tolist() == rows[1].tolist()


@pytest.mark.parametrize("size", [{"sigma_km": [0.1, 1]}, {"k": [1, 2]}])
def test_a_view_or_model_takes_one_size_of_neighbourhood(size, corpus):
    events, ((name, values),) = events_of(**listings(20)), size.items()
    for unfitted in (
        semtype.NearestEvents(**size),
        semtype.NearestDocuments(corpus, **size),
        semtype.EventTypeClassifier(**{f"events_{name}": values}),
    ):
        with pytest.raises(semtype.InputError, match=name):
            unfitted.fit(events).transform(events)
