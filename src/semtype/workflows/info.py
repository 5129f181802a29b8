"""Saying what a file is: a corpus, a model, features, or an input."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from semtype.core.errors import InputError
from semtype.core.hdf5 import is_hdf5, kind_of
from semtype.formats.options import ReadOptions

_COMMON_TAGS = 12
_SAMPLE_TAGS = 1 << 22


def describe(paths: Sequence[Path], options: ReadOptions | None = None) -> list[str]:
    """Describe each stored file, and the inputs as one collection."""
    stored = [path for path in paths if is_hdf5(path)]
    lines = [line for path in stored for line in _describe_stored(path)]
    if inputs := [path for path in paths if path not in stored]:
        from semtype.workflows.inspection import describe_input

        lines += describe_input(inputs, options or ReadOptions())
    return lines


def _describe_stored(path: Path) -> list[str]:
    kind = kind_of(path)
    if kind == "corpus":
        return _describe_corpus(path)
    if kind == "model":
        from semtype.classify.model import describe_model

        return describe_model(path)
    if kind == "features":
        return [f"{path}: features from `semtype features`, as the arrays of a CSR matrix"]
    raise InputError(f"{path} is an HDF5 file from another program, not a corpus or a model.")


def _describe_corpus(path: Path) -> list[str]:
    from semtype.corpus.corpus import Corpus

    corpus = Corpus.open(path)
    corpus.verify()
    tags = corpus.arrays["tags/values"]
    counts = np.bincount(tags[:: 1 + len(tags) // _SAMPLE_TAGS])
    common = np.argsort(-counts, kind="stable")[:_COMMON_TAGS]
    return [
        f"{path}: a corpus of {len(corpus):,} photos, {path.stat().st_size / 1e6:,.1f} MB, intact",
        f"  tags: {corpus.tag_count:,} distinct, {len(tags) / len(corpus):.1f} a photo",
        f"  common tags: {', '.join(corpus.tags(common).to_pylist())}",
        *corpus.cleaning.lines(),
    ]
