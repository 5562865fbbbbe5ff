"""Downloads, and the sets that are built or generated. Nothing here imports torch."""
