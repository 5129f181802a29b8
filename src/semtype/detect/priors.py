"""The priors of grouping and the weights of judging. docs/detection-model.md explains each.

The windows and thresholds of a single stage stand at the top of its module.
"""

from typing import NamedTuple


class Weights(NamedTuple):
    """The log odds of an event for each unit of evidence, from tools/fit_detection_weights.py."""

    intercept: float = -4.58
    event_word: float = 1.79
    event_word_share: float = 2.09
    event_word_density: float = 1.58
    everyday_words: float = -0.42
    everyday_subjects: float = -0.35
    pasted_tags: float = -0.78
    rare_words: float = 0.59
    edition: float = 0.62
    duration: float = 1.0
    pace: float = 0.56
    evening: float = 0.74
    no_time_of_day: float = 0.52
    weekend: float = 0.33
    spread: float = -0.55
    busy_place: float = -0.2
    photographers: float = 0.58
    shared_name: float = 1.11
    shared_spot: float = 1.04
    witnesses: float = 0.67
    learned_words: float = 3.04
    learned_spot: float = 1.27
    learned_person: float = 1.15
    alone_among_crowds: float = -2.2
    meaning: float = 0.3


class Priors(NamedTuple):
    """A tuple, so that kernels can take it whole."""

    # Time
    company: float = 3.0  # the further photographers to expect at an event with one
    crowd_growth: float = 0.7  # and the power of a crowd's size by which that grows
    gap_hours: float = 0.6  # the usual time between the outings of one event
    hours_off: float = 0.2  # the weight of a long event, or of a clock in another time zone
    day_off: float = 0.03  # of a clock that is a day off
    several_days: float = 0.15  # of another day of the same event
    upload_hours: float = 100.0  # the usual wait before an upload
    next_day: float = 3.0  # the odds that all-day crowds on one spot a day apart are one event
    show_hours: float = 2.5  # the middle half of a show's outings spans less

    # Place
    spot_km: float = 0.1
    grounds_km: float = 0.8
    on_grounds: float = 0.2  # the share of events that fill a park or a quarter
    roaming: float = 0.05  # and that run through the whole region
    rough_geotag: float = 0.003  # the share of a venue's crowd geotagged elsewhere in its region
    same_grounds: float = 2.0  # the most that a place says for joining two days

    # Words
    name_share: float = 0.15  # of a word's uses, the share that name an occasion
    named: float = 4.0  # the log odds of joining a crowd that a sure name adds to an outing's own
    listed_name: float = 0.8  # the same for a name in the schedule
    name_use: float = 0.5  # the share of an occasion's photographers who use one of its names
    further_names: float = 0.6  # names come together, so all but the strongest count for less
    silent: float = 0.2  # the share of photographers who use none
    other_stage: float = 0.003  # the chance that part of a crowd has names of its own
    other_day: float = 0.3  # that a festival's next day has
    other_night: float = 0.01  # that two shows with their own names are one event

    # Events
    scheduled: float = 0.9  # the chance that a scheduled event takes place
    anonymous_crowd: float = 0.1  # what a crowd counts for if it may be one person's outings


PRIORS, WEIGHTS = Priors(), Weights()
MIN_PROBABILITY = 0.35  # F is highest near half its own value, which is about 0.75
LEAST_PHOTOS = 3  # for an event that no schedule lists
