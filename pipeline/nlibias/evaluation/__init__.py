"""Scores, intervals and comparisons. Nothing here imports torch."""
