"""What `detect` and `discover` are asked alike: how sure to be, and by which words to judge."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from semtype.core.errors import InputError
from semtype.detect.priors import LEAST_PHOTOS
from semtype.lexicon import Lexicon, TypeSource, load_lexicon

if TYPE_CHECKING:
    from semtype.features.encoder import Encoder


@dataclass(frozen=True)
class Search:
    """The checked arguments. It can be sent to another process."""

    min_probability: float
    min_photographers: int
    lexicon: Lexicon
    encoder: "Encoder | None"

    @classmethod
    def of(
        cls, min_probability: float, min_photographers: int, types: TypeSource,
        encoder: "str | Encoder | None",
    ) -> "Search":  # fmt: skip
        if not 0 <= min_probability <= 1:
            raise InputError(f"The least probability must be from 0 to 1, not {min_probability}.")
        if min_photographers < 1:
            raise InputError(f"An event has at least 1 photographer, not {min_photographers}.")
        if encoder is None:
            return cls(min_probability, min_photographers, load_lexicon(types), None)
        from semtype.features.encoder import load_encoder

        return cls(min_probability, min_photographers, load_lexicon(types), load_encoder(encoder))

    def check_users(self, photos: int, has_users: bool) -> None:
        """Refuse to count photographers where none is named."""
        if photos and self.min_photographers > 1 and not has_users:
            raise InputError(
                "No photo has a user, so photographers cannot be counted. "
                "Name the column with --column user=NAME, or leave out --min-photographers."
            )

    def why_nothing(self, photos: int, has_text: bool, likeliest: float | None) -> tuple[str, ...]:
        """`likeliest` is the highest probability of any group with enough photos."""
        if not photos:
            return ("There are no photos to search.",)
        if likeliest is None:
            return (f"No {LEAST_PHOTOS} photos were taken together, and an event needs that many.",)
        if likeliest >= self.min_probability:
            return (f"No event has {self.min_photographers} or more photographers.",)
        lower = (
            f"The likeliest group has a probability of {likeliest:.2f}, "
            f"and --min-probability is {self.min_probability:g}."
        )
        silent = "No photo has a title, a description or tags, so only crowds can be found."
        return (lower,) if has_text else (silent, lower)
