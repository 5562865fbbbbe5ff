"""The versions of params.yaml: paper.yaml, and what the other profiles change in it."""
