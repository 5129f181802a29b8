# ruff: noqa
from semtype.classify.base_learner import BaseLearner as Part
from semtype.classify.presets import base_learners as recipe, open_corpus, tags_view
