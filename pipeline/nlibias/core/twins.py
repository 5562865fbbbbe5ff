"""The design of the matched twins: the columns that place each pair, and their values."""

RELATION = "relation"  # the pairs of one are not independent
DESIGN = ("skill", "subcase", RELATION, "wording", "polarity")

# Biases are measured on FACTS alone, so that a weak skill cannot pass for one.
FACTS, *TESTED_SKILLS = SKILLS = ("facts", "roles", "numbers")
COPIED, REWORDED = WORDINGS = ("copied", "reworded")
PLAIN, AFFIRMED, NEGATED = POLARITIES = ("plain", "affirmed", "negated")
