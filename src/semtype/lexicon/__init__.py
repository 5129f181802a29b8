"""Words of events and of everyday subjects in many languages, and how to find them in text."""

from semtype.lexicon.lexicon import Lexicon, TypeSource, lexicon_for_names, load_lexicon
from semtype.lexicon.matching import Matches

__all__ = ["Lexicon", "Matches", "TypeSource", "lexicon_for_names", "load_lexicon"]
