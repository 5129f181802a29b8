"""Judging models and settings: folds, evaluation and tuning."""
