"""Step 4. Train the weak model of the product of experts (Rajaee et al. §2.2).

Its log-probabilities on the training rows go to data/weak.parquet. objectives/poe.py adds them to
the main model's.
"""

from nlibias.study.models.helpers import write_helper_answers


def main(backbone: str) -> None:
    write_helper_answers(("weak",), backbone)
