import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from semtype.core.arrays import TEXT
from semtype.lexicon import load_lexicon
from semtype.lexicon.event_types import duration_log_odds, types_from_shares


def typed(shares, types=None, hours=0):
    """The type and confidence of one event, from the share of its photos that has each string."""
    lexicon = load_lexicon(types)
    matches = lexicon.match(pa.array(list(shares), TEXT))
    log_odds = duration_log_odds(np.array([hours]), lexicon.types)
    table = types_from_shares(csr_array([[*shares.values()]]), matches, lexicon.types, log_odds)
    return tuple(table.to_pylist()[0].values())


def test_words_on_most_photos_outweigh_a_stray_one():
    assert typed({"wedding": 0.9, "concert": 0.02})[0] == "Social"
    assert typed({"wedding": 0.02, "concert": 0.9})[0] == "Music"


def test_confidence_grows_with_agreeing_words_and_falls_with_rivals():
    hint, word = typed({"guitar": 1.0}), typed({"concert": 1.0})
    both, rivals = typed({"concert": 1.0, "guitar": 1.0}), typed({"concert": 1.0, "parade": 0.9})
    assert {hint[0], word[0], both[0], rivals[0]} == {"Music"}
    assert max(hint[1], rivals[1]) < word[1] < both[1] < 1


def test_an_event_of_none_of_the_types_is_other():
    assert typed({"funeral": 1.0})[0] == "Other"
    assert typed({"wedding": 1.0}, "Music,Sports")[0] == "Other"
    assert typed({"wedding": 1.0}, "Music,other")[0] == "other"


def test_several_days_make_a_festival_only_where_words_do_not_decide():
    assert typed({"xyzzy": 1.0}, hours=3)[0] == "Other"
    assert typed({"xyzzy": 1.0}, hours=50)[0] == "Festival"
    assert typed({"tournament": 1.0}, hours=50)[0] == "Sports"
