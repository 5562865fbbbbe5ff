"""The defaults of how a model is asked. The commands show them without importing any library."""

WHOLE, SENTENCES = "whole", "sentences"
CONCURRENCY, TIMEOUT = 4, 60.0  # of an endpoint's calls; seconds for each
