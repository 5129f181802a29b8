import pytest

from semtype.features.encoder import load_encoder

NAME = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


@pytest.fixture(scope="session")
def no_live_services():
    """Unlike the other tests, these download a model from the hub."""


@pytest.fixture(scope="session")
def encoder():
    return load_encoder(NAME)
