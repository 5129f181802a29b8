"""Find the events in a photo collection and tell what kind each is.

Names are imported on first use, so ``import semtype`` costs nothing.
"""

from importlib import import_module
from typing import Any

_EXPORTS = {
    "classify.estimator": ["EventFolds", "EventTypeClassifier"],
    "classify.evaluation": ["evaluate"],
    "classify.model": ["Model", "load_model"],
    "classify.settings": ["Settings"],
    "classify.tuning": ["tune"],
    "features.bag_of_words": ["BagOfWords"],
    "features.nearest_documents": ["NearestDocuments"],
    "features.nearest_events": ["NearestEvents"],
    "features.view": ["View"],
    "corpus.corpus": ["Corpus"],
    "features.locations": ["locate"],
    "geo.locations": ["meanshift"],
    "detect.detection": ["detect_events"],
    "detect.discovery": ["discover"],
    "detect.found": ["FoundEvents"],
    "formats.assignments": ["read_assignments"],
    "formats.query": ["read_query"],
    "measures.clustering": ["score"],
    "query": ["Query", "ScheduledEvent", "Topic", "Venue"],
    "workflows.finding": ["summarise"],
    "errors": ["InputError", "SemtypeError", "ServiceError"],
    "formats.events": ["read_events"],
    "formats.options": ["ReadOptions"],
    "formats.photos": ["PhotoStream", "read_photos"],
    "formats.writing": ["write_table"],
    "progress": ["report_progress"],
    "tables": ["Events", "Photos"],
    "threads": ["use_threads"],
    "workflows.tagged_events": ["events_from_tags", "split_events"],
    "workflows.extraction": ["extract_features"],
}
_MODULE_OF = {name: module for module, names in _EXPORTS.items() for name in names}
__all__ = sorted(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'semtype' has no attribute {name!r}")
    return getattr(import_module(f"semtype.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return __all__
