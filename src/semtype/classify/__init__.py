"""Settings, the stack of classifiers, the model and its file, evaluation and tuning."""
