"""Colours and number formats, shared by every figure, table and page."""

from nlibias.core.labels import ENTAILMENT, NON_ENTAILMENT
from nlibias.scoring.estimates import MIN_ROWS

# Okabe and Ito's palette, which stays distinct under the common kinds of colour blindness.
PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
MARKERS = ("o", "s", "^", "D", "v", "P", "X")
LABEL_COLOURS = {ENTAILMENT: PALETTE[0], NON_ENTAILMENT: PALETTE[1]}
NO_VALUE = "–"
FEWEST_DRAWN = 5  # a cell with fewer rows has an interval that would fill its figure
ABOUT_SMALL_CELLS = (
    f"A faint point has fewer than {MIN_ROWS} pairs, and one under {FEWEST_DRAWN} is left out."
)


def percent(fraction: float | None, digits: int = 1) -> str:
    """0.866 → '86.6'."""
    return NO_VALUE if fraction is None else f"{100 * fraction:.{digits}f}"


def points(difference: float) -> str:
    """−0.012 → '−1.2'."""
    difference = round(difference, 9)  # so that a tie goes the same way on a page and from a file
    return f"{round(100 * difference, 1) + 0.0:+.1f}".replace("-", "−")


def auc_text(value: float | None) -> str:
    """0.9731 → '0.973'."""
    return NO_VALUE if value is None else f"{value:.3f}"


def shortened(text: str, characters: int) -> str:
    return text if len(text) <= characters else f"{text[:characters]} …"
