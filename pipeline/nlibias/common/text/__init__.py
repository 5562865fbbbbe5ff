"""Labels, words, overlap and phrases: the definitions that models share with the data."""
