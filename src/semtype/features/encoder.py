"""Sentence encoders, which need the `encoder` extra."""

import os
import threading
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from semtype.core.arrays import Array
from semtype.core.errors import InputError, require_extra
from semtype.core.threads import map_ranges

_TEXTS_A_CHUNK = 16
_PROBE = "A jazz concert in the park, un mariage au château, 東京マラソン"

_loading = threading.Lock()
_loaded: dict[str, "Encoder"] = {}


@dataclass(frozen=True, eq=False)
class Encoder:
    """A sentence-transformers model. Made by `load_encoder`."""

    name: str
    network: Any = field(repr=False)
    fingerprint: Array = field(repr=False)  # the embedding of a fixed text

    def __reduce__(self) -> tuple[Any, ...]:
        return load_encoder, (self.name,)

    def embed(self, texts: Sequence[str]) -> Array:
        """A unit row (float32) for each text, and zeros for an empty one."""
        distinct = sorted(set(texts) - {""})
        rows = np.zeros((len(distinct) + 1, len(self.fingerprint)), np.float32)

        def run(start: int, stop: int) -> None:
            rows[start:stop] = _encode(self.network, distinct[start:stop])

        map_ranges(run, len(distinct), _TEXTS_A_CHUNK, "Encoding text")
        position = {text: row for row, text in enumerate(distinct)}
        return rows[np.array([position.get(text, -1) for text in texts], np.int64)]


def load_encoder(name: "str | os.PathLike[str] | Encoder", *, download: bool = True) -> Encoder:
    """The model of this hub name or folder. Code that comes with a model is never run."""
    if isinstance(name, Encoder):
        return name
    name = os.fspath(name)
    with _loading:
        if name not in _loaded:
            network = _network(name, download)
            _loaded[name] = Encoder(name, network, _encode(network, [_PROBE])[0])
        return _loaded[name]


def _network(name: str, download: bool) -> Any:
    require_extra("encoder", f"The encoder {name}")
    if not name.strip():
        raise InputError("The encoder's name is empty. Give a hub name or a folder.")
    from sentence_transformers import SentenceTransformer
    from transformers.utils import logging

    logging.disable_progress_bar()
    # The copy on disk comes first, so that a second run needs no network.
    for local in (True, False) if download else (True,):
        try:
            return SentenceTransformer(
                name, device="cpu", local_files_only=local, trust_remote_code=False
            )
        except Exception as error:  # the hub, torch and the tokenizers each have their own kinds
            failure = error
    cause = str(failure).strip().partition("\n")[0]
    if download:
        raise InputError(f"The encoder {name} cannot be loaded: {cause}") from failure
    raise InputError(
        f"The model needs the encoder {name}, which cannot be loaded from this machine: {cause} "
        f"To download it or to give its folder, pass --encoder {name} (in Python, encoder=)."
    ) from failure


def _encode(network: Any, texts: list[str]) -> Array:
    """One text at a time on one thread, since a batch or a thread pool changes the last digits."""
    import torch

    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        return network.encode(
            texts, batch_size=1, normalize_embeddings=True, show_progress_bar=False
        )
    finally:
        torch.set_num_threads(threads)
