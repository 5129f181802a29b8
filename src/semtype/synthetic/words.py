"""The words of the synthetic world: made-up ones without end, and a few real ones for each type."""

import numpy as np
import pyarrow as pa

from semtype.core.arrays import Array, offsets_of, text_array

# The first paper's Table 1: how many of its 16,469 events have each type.
EVENTS_OF_TYPE = {
    "Music": 6401, "Social": 4571, "Performing Arts": 2412, "Education": 1726, "Festivals": 1149,
    "Community": 886, "Sports": 767, "Family": 600, "Comedy": 544, "Commercial": 543,
    "Media": 540, "Conferences": 209, "Technology": 171, "Politics": 128,
}  # fmt: skip
TYPES = tuple(EVENTS_OF_TYPE)
TYPE_SHARES = np.array(list(EVENTS_OF_TYPE.values())) / sum(EVENTS_OF_TYPE.values())

# Eight for each of TYPES, so that explanations and reports can be read.
REAL_TYPE_WORDS = """
    concert band guitar gig singer drums tour encore
    party friends drinks meetup dinner mixer beer toast
    theatre dance ballet actor opera costume rehearsal circus
    lecture workshop students class seminar campus course teacher
    festival fireworks carnival lanterns tents fair floats confetti
    volunteers neighbours charity cleanup fundraiser garden church library
    match race team football marathon goal cycling league
    kids puppets picnic storytime playground crafts balloons zoo
    standup comedian improv laughs sketch jokes openmic satire
    market launch shopping expo auction booth fashion brand
    film screening premiere author radio press reading cinema
    conference keynote panel speaker summit badge slides congress
    hackathon software robots startup laptop coding gadgets linux
    protest rally election march campaign vote mayor banner
""".split()  # noqa: SIM905

_CONSONANTS = np.frombuffer(b"bdfghklmnprstvwz", np.uint8)
_VOWELS = np.frombuffer(b"aeiou", np.uint8)
_ENDINGS = np.frombuffer(b"lmnrs", np.uint8)
_SYLLABLES = len(_CONSONANTS) * len(_VOWELS)
_SCRAMBLE = 15_485_863  # a prime, so that numbers in a row give words that share no n-grams
MOST_WORDS = _SYLLABLES**4


def made_up_words(numbers: Array) -> pa.Array:
    """A different pronounceable word of six to nine letters for each number below `MOST_WORDS`."""
    numbers = np.asarray(numbers, np.int64)
    syllables = np.where(numbers < _SYLLABLES**3, 3, 4)
    code = (numbers + 1) * _SCRAMBLE % _SYLLABLES**syllables
    lengths = 2 * syllables + (code % 7 < 3)
    endings = _ENDINGS[code % 11 % len(_ENDINGS)]
    letters = np.empty((len(numbers), 9), np.uint8)
    for place in range(0, 8, 2):
        code, syllable = np.divmod(code, _SYLLABLES)
        letters[:, place] = _CONSONANTS[syllable % len(_CONSONANTS)]
        letters[:, place + 1] = _VOWELS[syllable // len(_CONSONANTS)]
    letters[np.arange(len(numbers)), 2 * syllables] = endings
    return text_array(offsets_of(lengths), letters[np.arange(9) < lengths[:, None]])
