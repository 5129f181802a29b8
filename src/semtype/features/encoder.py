"""Sentence encoders, which need the `encoder` extra."""

import os
import threading
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from semtype.core import progress
from semtype.core.arrays import Array
from semtype.core.errors import InputError, require_extra
from semtype.core.threads import ordered_map

_TEXTS_A_BATCH, _TEXTS_TOKENISED_AT_ONCE = 32, 1024
_MOST_REMEMBERED = 50_000  # texts, so that cross-validation encodes each once
_PROBE = "A jazz concert in the park, un mariage au château, 東京マラソン"

_loading = threading.Lock()
_loaded: dict[str, "Encoder"] = {}


@dataclass(frozen=True, eq=False)
class Encoder:
    """A sentence-transformers model. Made by `load_encoder`."""

    name: str
    network: Any = field(repr=False)
    fingerprint: Array = field(repr=False)  # the embedding of a fixed text
    _remembered: dict[str, Array] = field(default_factory=dict, repr=False)

    def __reduce__(self) -> tuple[Any, ...]:
        return load_encoder, (self.name,)

    def embed(self, texts: Sequence[str]) -> Array:
        """A unit row (float32) for each text, and zeros for an empty one."""
        rows = {"": np.zeros_like(self.fingerprint)}
        rows |= {text: self._remembered[text] for text in texts if text in self._remembered}
        batches = _batches(self.network, sorted(set(texts) - rows.keys()))
        with (
            progress.task("Encoding text", sum(map(len, batches))) as advance,
            _restoring_threads(),
        ):
            encoded = ordered_map(partial(_encode, self.network), batches)
            for batch, embeddings in zip(batches, encoded, strict=True):
                rows.update(zip(batch, embeddings, strict=True))
                if len(self._remembered) < _MOST_REMEMBERED:
                    self._remembered.update(zip(batch, embeddings, strict=True))
                advance(len(batch))
        shape = len(texts), len(self.fingerprint)
        return np.array([rows[text] for text in texts], np.float32).reshape(shape)


def load_encoder(name: "str | os.PathLike[str] | Encoder", *, download: bool = True) -> Encoder:
    """The model of this hub name or folder. Code that comes with a model is never run."""
    if isinstance(name, Encoder):
        return name
    name = os.fspath(name)
    with _loading:
        if name not in _loaded:
            network = _network(name, download)
            with _restoring_threads():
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


def _batches(network: Any, texts: list[str]) -> list[list[str]]:
    """Texts with equally many tokens, since padding takes time and changes the last digits."""
    by_length = defaultdict(list)
    for start in range(0, len(texts), _TEXTS_TOKENISED_AT_ONCE):
        some = texts[start : start + _TEXTS_TOKENISED_AT_ONCE]
        mask = network.preprocess(some).get("attention_mask")  # static embeddings have none
        for row, text in enumerate(some):
            by_length[0 if mask is None else int(mask[row].sum())].append(text)
    return [
        alike[start : start + _TEXTS_A_BATCH]
        for alike in by_length.values()
        for start in range(0, len(alike), _TEXTS_A_BATCH)
    ]


def _encode(network: Any, texts: list[str]) -> Array:
    """On one of PyTorch's threads, whose number would change the last digits."""
    import torch

    torch.set_num_threads(1)
    return network.encode(
        texts, batch_size=len(texts), normalize_embeddings=True, show_progress_bar=False
    )


@contextmanager
def _restoring_threads() -> Iterator[None]:
    import torch

    threads = torch.get_num_threads()
    try:
        yield
    finally:
        torch.set_num_threads(threads)
