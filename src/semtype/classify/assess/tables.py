"""Results as tables of text, for the terminal and the report alike."""

from collections.abc import Iterable
from dataclasses import dataclass

from semtype.core.arrays import Array
from semtype.measures.types import sign_test

_SIGN_TEST_CAPTION = (
    '"+20 -124" means that the first gets 20 events right that the second misses, and misses 124 '
    "that the second gets right. p is the chance of so uneven a split between equals."
)


@dataclass(frozen=True)
class Table:
    title: str
    header: list[str]
    rows: list[list[str]]
    caption: str = ""


def percent(share: float | None) -> str:
    return "" if share is None else f"{100 * share:.2f}"


@dataclass(frozen=True)
class SignTest:
    """A two-sided sign test: `first` alone is right on `wins` events, `second` on `losses`."""

    first: str
    second: str
    wins: int
    losses: int
    p_value: float

    @classmethod
    def of(cls, first: str, second: str, right: dict[str, Array]) -> "SignTest":
        """`right` tells, for each name, which events it gets right."""
        return cls(first, second, *sign_test(right[first], right[second]))

    def swapped(self) -> "SignTest":
        return SignTest(self.second, self.first, self.losses, self.wins, self.p_value)

    def cells(self) -> list[str]:
        p_value = "<0.001" if self.p_value < 0.001 else f"{self.p_value:.3f}"
        return [f"+{self.wins} -{self.losses}", p_value]


def sign_test_table(title: str, tests: Iterable[SignTest]) -> Table:
    rows = [[test.first, test.second, *test.cells()] for test in tests]
    return Table(title, ["first", "second", "events", "p"], rows, _SIGN_TEST_CAPTION)
