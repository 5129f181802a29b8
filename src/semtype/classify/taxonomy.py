from semtype.classify.training.taxonomy import *  # noqa: F403
