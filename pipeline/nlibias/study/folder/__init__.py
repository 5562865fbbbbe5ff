"""A study's folder: the predictions of its runs, from which every result can be drawn again."""
