import pytest

import semtype
from tests.event_samples import synthetic_corpus, synthetic_split


@pytest.fixture(scope="package")
def corpus(tmp_path_factory):
    return synthetic_corpus(tmp_path_factory.mktemp("corpus") / "corpus.h5")


@pytest.fixture(scope="package", params=["default", "paper"])
def preset(request):
    return request.param


@pytest.fixture(scope="package")
def model(preset, corpus):
    return semtype.EventTypeClassifier(corpus, preset).fit(synthetic_split()[0]).model_
