"""The words of the synthetic world: plain ones that are used most, and made-up ones without end."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from semtype.core.arrays import Array, offsets_of, text_array

# The first paper's Table 1: how many of its 16,469 events have each type.
EVENTS_OF_TYPE = {
    "Music": 6401, "Social": 4571, "Performing Arts": 2412, "Education": 1726, "Festivals": 1149,
    "Community": 886, "Sports": 767, "Family": 600, "Comedy": 544, "Commercial": 543,
    "Media": 540, "Conferences": 209, "Technology": 171, "Politics": 128,
}  # fmt: skip
TYPES = tuple(EVENTS_OF_TYPE)
TYPE_SHARES = np.array(list(EVENTS_OF_TYPE.values())) / sum(EVENTS_OF_TYPE.values())

# Twenty-four for each of TYPES, the most used first.
TYPE_WORDS = """
    concert band guitar gig singer drums tour encore bass livemusic jazz rock keyboards vocals
    setlist acoustic saxophone soundcheck indie folk trumpet amplifier chorus backstage
    party friends drinks meetup dinner birthday beer toast wedding reunion cake champagne guests
    barbecue cocktails anniversary farewell banquet celebration bride mixer housewarming gala cheers
    theatre dance ballet actor opera costume rehearsal circus performance cabaret musical acrobat
    curtain drama choreography juggler tango mime pantomime trapeze ensemble monologue cast finale
    lecture workshop students class seminar campus course teacher graduation tutorial lesson faculty
    diploma professor training laboratory thesis whiteboard pupils science exam library essay quiz
    festival fireworks carnival lanterns tents parade floats confetti procession bonfire masks
    fiesta funfair pageant bunting revellers folklore jubilee drummers streamers maypole torches
    marquee mardigras
    volunteers neighbours charity cleanup fundraiser allotment parish raffle donations bakesale
    residents planting openday committee foodbank jumble tombola collection helpers shelter
    appeal mural recycling outreach
    match race team football marathon goal cycling league final tournament runners rugby referee
    championship basketball fans finishline derby medal tennis regatta hockey coach sprint
    kids puppets picnic storytime playground crafts balloons zoo toddlers facepainting parents games
    magician ponies treasurehunt carousel toys grandparents kites clown sandpit bubbles twins lego
    standup comedian improv laughs sketch jokes openmic satire comedy punchline compere heckler
    parody comic humour slapstick routine impressions roast wit gags spoof banter revue
    market launch shopping expo auction booth fashion brand tradeshow stalls exhibitors catwalk sale
    showroom samples vendors product sponsor bargains antiques tasting retail bazaar bidding
    film screening premiere author radio press reading cinema director redcarpet interview podcast
    documentary signing journalist broadcast novel projector shorts poetry editor trailer studio
    newsroom
    conference keynote panel speaker summit badge slides congress session delegates symposium talk
    plenary presentation forum lanyard podium attendees agenda posters moderator convention
    roundtable networking
    hackathon software robots startup laptop coding gadgets linux developers demo opensource
    makers electronics prototype hardware programming barcamp soldering data apps drones sensors
    wireless arcade
    protest rally election march campaign vote mayor banner demonstration strike placards activists
    union petition debate vigil candidate ballot megaphone solidarity picket council hustings slogan
""".split()  # noqa: SIM905

# What people photograph on any day, the most used first.
EVERYDAY_WORDS = """
    city street architecture sky night travel river building bridge park sunset light urban people
    summer blue church tree water old view clouds square red garden tower green walk reflection
    statue museum window flowers evening morning skyline door market white rain fountain castle
    holiday portrait graffiti bicycle boat station shadow wall cathedral trees cafe sun canal
    harbour tram roof stairs lake dog cat bird coffee food lunch sign lamp bench gate alley dome
    arch brick stone glass steel facade balcony courtyard palace monument sculpture gallery clock
    spire chapel ruins hill meadow forest leaves blossom roses tulips grass pond swan duck pigeon
    squirrel heron gull bee butterfly fog mist dawn dusk moon storm rainbow snow frost autumn spring
    winter yellow orange purple black golden bright quiet empty narrow ancient modern panorama
    landscape cityscape closeup macro texture pattern lines symmetry silhouette contrast detail
    corner crossing traffic taxi bus train platform tunnel subway ferry pier dock crane lighthouse
    beach waves sand rocks island valley path trail field farm barn windmill vineyard orchard bakery
    bread cheese pastry noodles soup salad fruit tea kitchen terrace shop bookshop hotel rooftop
    chimney cobbles pavement railing fence mailbox scooter umbrella hat shoes mirror candle lantern
    tourists weekend vacation trip commute neighbourhood downtown riverside oldtown waterfront
    sightseeing streetart streetphotography blackandwhite longexposure goldenhour bluehour
    stainedglass botanicalgarden citycentre townhouse warehouse factory office school hospital
    cemetery column ceiling mosaic tiles ivy moss willow oak maple pine fern lily daisy poppy
""".split()  # noqa: SIM905
# A tag has one meaning, so a word of both lists belongs to its type.
EVERYDAY_WORDS = [word for word in EVERYDAY_WORDS if word not in TYPE_WORDS]

_CONSONANTS = np.frombuffer(b"bdfghklmnprstvwz", np.uint8)
_VOWELS = np.frombuffer(b"aeiou", np.uint8)
_ENDINGS = np.frombuffer(b"qxj", np.uint8)  # no plain word ends so, and no syllable begins so
_SYLLABLES = len(_CONSONANTS) * len(_VOWELS)
_SCRAMBLE = 15_485_863  # a prime, so that numbers in a row give words that share no n-grams
MOST_WORDS = _SYLLABLES**4
_MOST_EXTRA_LETTERS = 22
_ACCENTED_SHARE = 0.03
_ACCENTED = dict(zip("aeiou", "äéíøü", strict=True))


def made_up_words(numbers: Array) -> pa.Array:
    """A different pronounceable word for each number below `MOST_WORDS`, shaped as tags are.

    The higher the number, the likelier is a long word, as rare tags are mostly several words run
    together. A few have accents.
    """
    numbers = np.asarray(numbers, np.int64)
    syllables = np.where(numbers < _SYLLABLES**3, 3, 4)
    code = (numbers + 1) * _SCRAMBLE % _SYLLABLES**syllables
    long_share = np.interp(np.log10(numbers + 1), [4.7, 6.3], [0.1, 0.76])
    is_long = fractions(numbers, 1) < long_share
    extra = 11 - 2 * syllables + np.minimum(-5 * np.log1p(-fractions(numbers, 2)), 17).astype(int)
    lengths = 2 * syllables + 1 + is_long * extra

    width = 9 + _MOST_EXTRA_LETTERS
    letters = np.empty((len(numbers), width), np.uint8)
    syllable = np.empty((len(numbers), 4), np.uint8)
    for place in range(4):
        code, syllable[:, place] = np.divmod(code, _SYLLABLES)
    for place in range(width):
        drawn = (syllable[:, place // 2 % 4] + place // 8 * 7) % _SYLLABLES
        letters[:, place] = _VOWELS[drawn // 16] if place % 2 else _CONSONANTS[drawn % 16]
    letters[np.arange(len(numbers)), 2 * syllables] = _ENDINGS[numbers % len(_ENDINGS)]
    words = text_array(offsets_of(lengths), letters[np.arange(width) < lengths[:, None]])

    is_accented = pa.array(fractions(numbers, 3) < _ACCENTED_SHARE)
    accented = words.filter(is_accented)
    for plain, marked in _ACCENTED.items():
        accented = pc.replace_substring_regex(accented, f"^(.){plain}", rf"\1{marked}")
    return pc.replace_with_mask(words, is_accented, accented)


def fractions(numbers: Array, seed: int) -> Array:
    """For each number, a fraction from 0 to 1 that looks random and is always the same."""
    mixed = (numbers * 1021 + seed).astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ mixed >> np.uint64(32)) * np.uint64(0xD6E8FEB86659FD93)
    return (mixed >> np.uint64(32)).astype(np.uint32) / 2**32
