"""The reverse challenge set, and the smaller set of a first audit. Labels are rule-generated."""
