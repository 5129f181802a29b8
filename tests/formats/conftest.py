import pytest

from semtype.formats.files import records, streams


@pytest.fixture
def file(tmp_path):
    """Write text or bytes to a file, and return its path."""

    def write(content, name="input.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def small_batches(monkeypatch):
    """Cut input every few rows, to bring out whatever depends on the cuts."""
    monkeypatch.setattr(streams, "BATCH_BYTES", 24)
    monkeypatch.setattr(records, "BLOCKS_A_BATCH", 1)
