"""Invented names of sights, venues and acts, such as Alder Bridge and The Paper Otters."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from semtype.core.arrays import TEXT, Array, joined
from semtype.synthetic.words import TYPES, made_up_words

_DISTRICTS = """
    Alder Ashgrove Barley Beacon Bellwick Birchall Brackley Candlewick Carder Cinder Cobbler Corder
    Dovecote Dunmore Eastmere Elmsley Farrow Fennel Foundry Foxley Glover Hartley Hawthorn Heronsby
    Ironmonger Juniper Kestrel Larkspur Linden Maltings Marlow Millrace Northwick Oakhurst Pennard
    Quarry Ropewalk Rowan Saltgate Sedgely Tanner Thistle Upwell Vintner Wainwright Westmere Yarrow
"""
_SIGHTS = "Bridge Square Gardens Tower Park Quay Abbey Hill Lane Fountain Gate Museum Lake"
_VENUES = {
    "Music": "Ballroom Club Hall Cellar",
    "Sports": "Stadium Arena Ground Track",
    "Performing Arts": "Playhouse Theatre Pavilion Rooms",
    "Festivals": "Common Green Fields Embankment",
}
_OTHER_VENUES = "Centre House Exchange Institute"
_QUALITIES = """
    Velvet Paper Copper Midnight Hollow Electric Wandering Crooked Amber Silent Neon Rusty Polar
    Marble Wicker Tin Borrowed Distant Lunar Saffron Patient Northern Gentle Restless Indigo Woollen
    Brass Salty Cobalt Drowsy Nimble
"""
_CREATURES = """
    Otters Compasses Sparrows Almanacs Foxes Postcards Comets Badgers Pilots Moths Anchors Satchels
    Magpies Kettles Cartographers Thimbles Walruses Telegrams Lynxes Accordions Beekeepers Ravens
    Pendulums Tailors Jackdaws Periscopes Minnows Lamplighters Hares
"""
_CLUBS = """
    Rovers United Athletic Wanderers Harriers Albion Rangers Town Swifts Olympic Falcons Corinthians
"""


def sight_names(numbers: Array) -> pa.Array:
    """A different name for each number, such as Alder Bridge."""
    return _pairs(numbers, _DISTRICTS, _SIGHTS)


def venue_names(numbers: Array, types: Array) -> pa.Array:
    """A different name for each number, which suits its position in `TYPES`: Rowan Ballroom."""
    names = _pairs(numbers, _DISTRICTS, _OTHER_VENUES)
    for name, buildings in _VENUES.items():
        names = pc.if_else(
            types == TYPES.index(name), _pairs(numbers, _DISTRICTS, buildings), names
        )
    return names


def act_names(numbers: Array, types: Array) -> pa.Array:
    """A different name for each number: for Sports a club, and else such as Paper Otters."""
    clubs, others = _pairs(numbers, _DISTRICTS, _CLUBS), _pairs(numbers, _QUALITIES, _CREATURES)
    return pc.if_else(types == TYPES.index("Sports"), clubs, others)


def _pairs(numbers: Array, firsts: str, seconds: str) -> pa.Array:
    """Each pair comes once, as the lists' lengths share no factor. Then first words are made up."""
    first, second = (pa.array(words.split(), TEXT) for words in (firsts, seconds))
    numbers = np.asarray(numbers, np.int64)
    beyond = pa.array(numbers >= len(first) * len(second))
    made_up = pc.utf8_capitalize(made_up_words(numbers[beyond.to_numpy(zero_copy_only=False)]))
    leading = pc.replace_with_mask(first.take(numbers * 17 % len(first)), beyond, made_up)
    return joined(leading, second.take(numbers % len(second)), between=" ")
