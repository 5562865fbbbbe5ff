"""Train the weak model, and store its log-probabilities on the training rows once."""

from nlibias.runtime import paths
from nlibias.study.fitting import write_helper_answers

NAME = "weak"


def main(backbone: str) -> None:
    write_helper_answers(NAME, NAME, paths.helper_plan(NAME), backbone, paths.WEAK)
