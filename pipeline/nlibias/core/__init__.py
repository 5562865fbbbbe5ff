"""Words, labels, phrases and the plan: the definitions that models share with the data."""
