"""Read the predictions that a system has already made, from a file, an array or a column."""
