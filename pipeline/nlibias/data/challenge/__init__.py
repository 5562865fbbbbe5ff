"""The reverse challenge set and the matched twins. Labels are rule-generated."""
