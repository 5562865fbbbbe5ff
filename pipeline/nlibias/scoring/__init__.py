"""Answers, the one scorer, intervals, the shift and LIME. Nothing here imports torch."""
