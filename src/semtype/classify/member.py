from semtype.classify.base_learner import Scores as Opinion  # noqa: F401
