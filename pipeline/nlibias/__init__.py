"""Measure the lexical shortcuts of NLI models, and train them away."""
