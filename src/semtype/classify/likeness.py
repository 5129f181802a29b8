from semtype.classify.training.duplicates import *  # noqa: F403
