"""Tables of pairs: reading, measuring and building them. Nothing here imports torch."""
