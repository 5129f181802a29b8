"""Cleaning as in section 4.2 of the paper, and the count of what each rule drops."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from semtype.core.errors import InputError
from semtype.corpus.collecting import collect
from semtype.corpus.corpus import Corpus
from semtype.corpus.duplicates import first_of_each_set
from semtype.corpus.layout import DUPLICATES, Cleaning
from semtype.corpus.tag_sets import tidy_tags
from semtype.formats.photos import PhotoStream
from semtype.text.vocabulary import sorted_ranks

_UNPLACED, _COARSE, _UNTAGGED = "no valid coordinates", "geotag accuracy under ", "no tags"


def clean(
    stream: PhotoStream | None,
    corpora: Sequence[Corpus],
    min_accuracy: float,
    keep_duplicates: bool,
) -> tuple[dict[str, Any], Cleaning]:
    """The photos as arrays in input order, with `kept`, the rows that pass every rule.

    It is a dict so that each array can be let go once it has been put in tree order. The result
    and the counts are those of cleaning the stream together with the corpora's own inputs.
    """
    coarse = f"{_COARSE}{min_accuracy:g}"
    for corpus in corpora:
        _check_mergeable(corpus, coarse, keep_duplicates)
    photos, tally = collect(stream, corpora, min_accuracy, keep_duplicates)
    ranks, photos["vocabulary"] = sorted_ranks(photos["tag_names"])
    photos["tag_stops"], set_hashes, contents = tidy_tags(photos, photos.pop("tag_names"), ranks)
    kept = photos["tag_stops"] > photos["tag_offsets"][:-1]

    dropped = Counter({_UNPLACED: tally["rows"] - tally["placed"]})
    if tally["with an accuracy"]:
        dropped[coarse] = tally["placed"] - tally["accurate"]
    dropped[_UNTAGGED] = int(photos.pop("copies")[~kept].sum())
    if not keep_duplicates and photos["users"].any():
        kept &= first_of_each_set(photos["users"], set_hashes, photos["keys"], photos["taken"])
        offered = tally["accurate"] + sum(map(len, corpora))
        dropped[DUPLICATES] = offered - dropped[_UNTAGGED] - int(np.count_nonzero(kept))
    for corpus in corpora:
        dropped.update(corpus.cleaning.dropped)
    if keep_duplicates:
        del dropped[DUPLICATES]

    unapplied = []
    if coarse not in dropped and min_accuracy > 0:
        unapplied.append("the least geotag accuracy, as no photo has an accuracy")
    if DUPLICATES not in dropped and not keep_duplicates:
        unapplied.append("one photo for each user and tag set, as no photo has a user")
    photos.update(keys=contents, kept=np.flatnonzero(kept))
    rows = tally["rows"] + sum(corpus.cleaning.rows for corpus in corpora)
    rules = (_UNPLACED, coarse, _UNTAGGED, DUPLICATES)
    return photos, Cleaning(rows, {r: dropped[r] for r in rules if r in dropped}, unapplied)


def _check_mergeable(corpus: Corpus, coarse: str, keep_duplicates: bool) -> None:
    """Refuse a corpus that lacks what cleaning everything at once would need."""
    if corpus.format_version == 1:
        raise InputError(
            f"{corpus.path} is in corpus format 1, which keeps no photo's user or time, so it "
            "cannot be merged. Index its photos again."
        )
    for rule in corpus.cleaning.dropped:
        if rule.startswith(_COARSE) and rule != coarse:
            least = rule.removeprefix(_COARSE)
            raise InputError(
                f"{corpus.path} was indexed with --min-accuracy {least}, and keeps no photo's "
                "accuracy. Give the same, or index its photos again."
            )
    if keep_duplicates and corpus.cleaning.duplicates:
        raise InputError(
            f"{corpus.path} was indexed without {corpus.cleaning.duplicates:,} duplicates. Leave "
            "out --keep-duplicates, or index its photos again with it."
        )
    corpus.verify()  # or damage would be copied, under new checksums
