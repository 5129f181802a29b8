"""Scripts with rules of their own, as ranges for the `[...]` of Python's or Arrow's regexes."""

HAN_AND_KANA = "\u3005-\u3007\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
THAI_LAO_MYANMAR_KHMER = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"
UNSPACED = HAN_AND_KANA + THAI_LAO_MYANMAR_KHMER  # written without spaces between words
HANGUL = "\uac00-\ud7af"  # spaced, but compounds and particles are joined to their words
