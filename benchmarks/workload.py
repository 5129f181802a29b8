"""The inputs of one benchmark run, each made when first needed."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from semtype.synthetic.world import World, make_world

_FULL_WORK_FROM_PHOTOS = 1_000_000


@dataclass
class Workload:
    """`folder` is scratch space, removed after the run."""

    folder: Path
    photos: int
    own_corpus: Path | None = None

    def scaled(self, count: int, least: int = 20) -> int:
        """`count`, or fewer in proportion when the corpus is tiny, as it is in the tests."""
        return min(count, max(least, count * self.photos // _FULL_WORK_FROM_PHOTOS))

    @cached_property
    def world(self) -> World:
        return make_world(spots=self.scaled(2_000_000), words=self.scaled(4_000_000))
