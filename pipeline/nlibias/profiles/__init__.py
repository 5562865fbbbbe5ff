"""The three versions of params.yaml: paper.yaml, and what `small` and `quick` change in it."""
