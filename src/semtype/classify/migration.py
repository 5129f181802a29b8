"""Model files of earlier formats, brought up to the current one as they are read.

Format 1 held only the settings that differed from a preset. What it left unsaid is spelt out here,
and must never follow a change to the presets or to the views' defaults.
"""

from typing import Any

import numpy as np

Groups = dict[str, dict[str, Any]]

_SETTINGS = {
    "without": [],
    "bandwidth_km": 2.5,
    "words_learner": "weighted-svm",
    "events_method": "meanshift-all",
    "events_k": 6,
    "events_sigma_km": None,
    "events_radius_km": None,
    "events_learner": "weighted-svm",
    "documents_method": "meanshift-all",
    "documents_k": 16,
    "documents_sigma_km": None,
    "documents_radius_km": None,
    "documents_learner": "weighted-svm",
    "before": None,
    "after": None,
    "past_only": False,
    "exclude_own_users": False,
    "encoder": None,
    "meta_learner": "logistic",
    "cost": 0.35,
    "folds": 5,
    "random_folds": False,
    "group_by": None,
    "seed": 0,
    "min_type_count": 1,
    "type_map": {},
}
_PAPER_SETTINGS = _SETTINGS | {
    "words_learner": "svm",
    "events_learner": "logistic",
    "documents_learner": "hinge-svm",
    "cost": 1.0,
}
_HAN_AND_KANA = "\u3005-\u3007\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
_THAI_TO_KHMER = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"


def from_format_1(facts: dict[str, Any], groups: Groups) -> tuple[dict[str, Any], Groups]:
    """The same model as format 2 would hold it."""
    paper = facts["settings"]["preset"] == "paper"
    settings = (_PAPER_SETTINGS if paper else _SETTINGS) | facts["settings"]
    views = _views(settings)
    built_in = "bag-of-words", "nearest-events", "nearest-documents", "context"
    members = [
        member
        | {
            "definition": views[member["name"]] if member["view"] in built_in else None,
            "power": 4 if member["learner"] == "keywords" else 1,
            "prior_weight": 0.0,  # used only in training
        }
        for member in facts["members"]
    ]
    constants = {"typical_terms": 50, "bend": -1.0, "largest_sum": 15, "least_rivals": 1e-3}
    added = {name: np.array(value) for name, value in constants.items()}
    added |= {"common_types": np.zeros(0, int), "interactions": np.zeros((0, 0))}
    blend = groups["blend"] | ({} if paper else added)
    facts = facts | {
        "settings": settings,
        "members": members,
        "blend": "PerTypeBlend" if paper else "SharedBlend",
        "thresholds": [0.5] * len(facts["types"]),
        "single_label": False,
    }
    return facts, groups | {"blend": blend}


def _defined(kind: str, /, **parameters: Any) -> dict[str, Any]:
    return {"class": kind, "parameters": parameters}


def _views(settings: dict[str, Any]) -> dict[str, Any]:
    """The definition of each view that format 1 could name."""
    rules = _defined(
        "WordRules",
        joined_tags=False,
        optional_marks="\u0591-\u05c7\u0640\u064b-\u065f\u0670",
        run_lengths=[[_HAN_AND_KANA, 2], [_THAI_TO_KHMER, 4]],
        ngram_sizes=[
            [f"[{_HAN_AND_KANA}\uac00-\ud7af]", 1, 2, False],
            [f"[{_THAI_TO_KHMER}]", 2, 3, False],
            [r"[^\p{Latin}\p{Greek}\p{Cyrillic}\pM\pN]", 3, 4, True],
            ["", 4, 4, True],
        ],
        longest_word=40,
    )
    events, documents = (
        {name: settings[f"{view}_{name}"] for name in ("k", "sigma_km", "method", "radius_km")}
        | {"bandwidth_km": settings["bandwidth_km"]}
        for view in ("events", "documents")
    )
    events |= {"name": "nearest-events", "merge_crowds": False}
    at_30_m = events | {"name": "events-at-30-m", "k": 1, "sigma_km": 0.03, "smoothing": 1.0}
    filters = {"before": None, "after": None, "past_only": False, "exclude_own_users": False}
    search = _defined("NearestDocuments", corpus=None, **documents, **filters)
    blocks = {"word": 0.55, "ngram": 0.8, "title": 0.3}
    return {
        "bag-of-words": _defined("BagOfWords", joined_tags=False),
        "text": _defined("WeightedText", rules=rules, lengths=blocks),
        "words": _defined("WeightedWords", rules=rules, lengths={"word": 1.0}),
        "keywords": _defined("WordsPresent", rules=rules, lengths={"word": 1.0}),
        "type-names": _defined("TypeNames", rules=rules, least_share=0.5, power=2),
        "nearest-events": _defined("NearestEvents", **events),
        "events-at-30-m": _defined("NearbyOdds", **at_30_m),
        "nearest-documents": search,
        "nearby-tags": _defined("WeightedNearbyTags", search=search, lengths={"tag": 1.0}),
        "circumstances": _defined(
            "Circumstances",
            method="meanshift-all",  # whatever the settings said
            bandwidth_km=2.5,
            venue_decimals=5,
            hours_a_period=4,
            photo_steps=[2, 4, 10, 30, 100],
            hour_steps=[1, 3, 6, 16, 72],
            spread_steps_m=[30, 200, 1000, 10000],
            facet_length=0.5,
        ),
        "photographers": _defined("Photographers"),
    }
