"""The sentences, advice and table entries that several checks share."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from nlibias.auditing.record import DatasetScores, Finding
from nlibias.core.labels import BINARY, ENTAILMENT, NON_ENTAILMENT
from nlibias.render.document import Bar
from nlibias.render.style import NO_VALUE, auc_text, percent, points, shortened
from nlibias.render.table import Entry, Row, Table
from nlibias.scoring.cells import Cells, RankedCells
from nlibias.scoring.estimates import MIN_ROWS, Accuracy, Difference
from nlibias.scoring.slices import HIGH_BINS, LOW_BINS
from nlibias.scoring.spurious_features import SpuriousFeature
from nlibias.scoring.statistics import Interval

# The p at which a test names a fault. So a random model gets one of three biases in 0.3% of audits.
BIAS_LEVEL = 0.001
SMALL_GAP = 0.02  # on a million rows even a smaller gap has an interval, but matters to no one
NEARLY_ALL = 0.85
BIAS_NAMES = {
    "overlap": "word-overlap bias",
    "reverse": "reverse overlap bias",
    "negation": "negation bias",
}
RANGES = {LOW_BINS: "under 40% word overlap", HIGH_BINS: "80% word overlap or more"}
OVERLAP_HEADING, LENGTH_HEADING = "Overlap (%)", "Words in the premise"

ALL_ROWS = "All rows"  # the title of a set that every page has
TEXT_LABELS = {  # what a page calls the text in each of these columns
    "premise": "Source",
    "hypothesis": "Claim",
    "worst_sentence": "Its weakest sentence",
    "best_evidence": "Evidence used",
}
CLAIMS = {ENTAILMENT: "true claims", NON_ENTAILMENT: "false claims"}
ERRS = {ENTAILMENT: "rejects {} of true claims", NON_ENTAILMENT: "accepts {} of false claims"}


def result(text: str, **further: Any) -> Finding:
    """Return a plain finding. `further` has other fields of `Finding`, as in the next two."""
    return Finding(kind="result", text=text, **further)


def warning(text: str, **further: Any) -> Finding:
    return Finding(kind="warning", text=text, **further)


def bias(name: str, text: str, **further: Any) -> Finding:
    """Return a finding that names one of BIAS_NAMES, and then gives `text` as its evidence."""
    text = f"{BIAS_NAMES[name].capitalize()}: {text}"
    return Finding(kind="bias", text=text, bias=name, **further)


def cleared(text: str, **further: Any) -> Finding:
    """Say that a shortcut was tested for, and that there is no clear sign of it."""
    return result(text, cleared=True, **further)


def not_checked(what: str, why: str) -> Finding:
    """Say that a check did not run, so that its silence is not taken for a clean result."""
    return result(f"{what} could not be checked: {why}.", checked=False)


def excess_errors(cell: Accuracy, other: Accuracy) -> int:
    """Return how many fewer rows of a cell would be wrong at the accuracy of another."""
    return round(cell.n * (other.right.value - cell.right.value))


def excess_mistakes(features: Sequence[SpuriousFeature]) -> int:
    """Return how many more pairs get a wrong label than among the pairs like them."""
    return round(sum(each.n * (each.share - each.expected) for each in features))


def cell_title(heading: str, name: str, label: str | None) -> str:
    """Return the title of a cell's rows, such as "genre: fiction, true claims"."""
    return f"{heading}: {name}" + (f", {CLAIMS[label]}" if label else "")


def is_below(cell: Accuracy, other: Accuracy) -> bool:
    """Return whether one accuracy is clearly under another: enough rows, and intervals apart."""
    return (
        min(cell.counted, other.counted) >= MIN_ROWS
        and cell.right.high < other.right.low
        and other.right.value - cell.right.value >= SMALL_GAP
    )


def shortest_and_longest(bands: Mapping[str, Accuracy]) -> list[tuple[str, Accuracy]]:
    """Return the first and last band of length that have enough rows, or nothing if none has."""
    large = [(name, cell) for name, cell in bands.items() if cell.counted >= MIN_ROWS]
    return [(name.replace("-", "–"), cell) for name, cell in large[:1] + large[-1:]]


def share_text(share: Interval, digits: int = 0) -> str:
    """Return a text such as "39% (interval 30 to 49)"."""
    value, low, high = (percent(each, digits) for each in share)
    return f"{value}% (interval {low} to {high})"


def change_text(change: Interval) -> str:
    """Return a text such as "+3.1 points (interval +1.0 to +5.2)"."""
    value, low, high = map(points, change)
    return f"{value} points (interval {low} to {high})"


def rows_text(scores: DatasetScores) -> str:
    """Return "60 pairs", or "only 30 of the 60 pairs" if the others have no prediction."""
    whole = f"{scores.rows + scores.missing:,} pairs"
    return f"only {scores.rows:,} of the {whole}" if scores.missing else whole


def errs(label: str, cell: Accuracy, where: str) -> str:
    """Return a text such as "rejects 39% of true claims … (interval 30 to 49, 99 pairs)"."""
    digits = int(cell.right.high - cell.right.low < 0.03)
    value, low, high = (percent(each, digits) for each in cell.wrong)
    return f"{ERRS[label].format(f'{value}%')} {where} (interval {low} to {high}, {cell.n:,} pairs)"


def spurious_feature_text(feature: str, spurious: SpuriousFeature) -> str:
    """Return a text such as "with “no” it wrongly answers contradiction on 40% of 85 pairs, …"."""
    feature += ", where the source lacks it," if spurious.new_to_premise else ""
    return (
        f"with {feature} it wrongly answers {spurious.label} on {percent(spurious.share, 0)}% of "
        f"{spurious.n:,} pairs, against {percent(spurious.expected, 0)}% on pairs like them"
    )


def try_these(options: list[str]) -> str:
    """Return a sentence of advice to append to a finding, or nothing without options."""
    return f" Try {' or '.join(options)}." if options else ""


def accuracy_entry(cell: Accuracy, rows: str = "") -> Entry:
    """Return a share with its interval and its number of pairs; or else only that number.

    `rows` is the title of the rows behind it.
    """
    if cell.accuracy is None:
        return Entry(f"{cell.n:,}" if cell.n else NO_VALUE, rows=rows)
    text = f"{percent(cell.accuracy)}%"
    detail = f"{percent(cell.low, 0)} to {percent(cell.high, 0)}, n={cell.n:,}"
    style = "few" if cell.counted < MIN_ROWS else ""
    return Entry(text, detail, style, f"{text} of {cell.n:>6,}", rows)


def share_bar(label: str, cell: Accuracy, rows: str = "", *, is_marked: bool = False) -> Bar:
    return Bar(label, cell.right.value, f"of {cell.n:,}", is_marked, rows)


def change_entry(change: Difference | None, form: Callable[[float], str] = points) -> Entry:
    """Return a difference, by default in points. It is bold if its interval excludes zero."""
    if change is None or change.value is None:
        return Entry(NO_VALUE, style="few")
    if change.interval is None:
        return Entry(form(change.value), style="few")
    value, low, high = change.interval
    style = "strong" if low > 0 or high < 0 else ""
    return Entry(form(value), f"{form(low)} to {form(high)}", style)


def cells_table(
    by: str, heading: str, cells: Mapping[str, Cells], note: str = "", is_key: bool = False
) -> Table:
    """Return the accuracy on each label in each bin or group; without a system, the counts."""
    filled = {name: both for name, both in cells.items() if both.rows}
    is_scored = any(both[key].accuracy is not None for both in filled.values() for key in BINARY)
    last = {name: both.auc for name, both in filled.items() if isinstance(both, RankedCells)}
    further: dict[str, dict[str, str]] = {}
    if not is_scored:
        shares = {name: both.entailment.n / both.rows for name, both in filled.items()}
        further["Share true"] = {name: f"{percent(share)}%" for name, share in shares.items()}
    elif any(auc is not None for auc in last.values()):
        further["AUC"] = {name: auc_text(auc) for name, auc in last.items()}
    rows = [
        Row(
            [
                shortened(name, 120),
                *(accuracy_entry(both[key], cell_title(heading, name, key)) for key in BINARY),
                *(column[name] for column in further.values()),
            ]
        )
        for name, both in filled.items()
    ]
    title = f"{'Accuracy' if is_scored else 'Pairs'} by {by}"
    sides = ("True accepted", "False rejected") if is_scored else ("True claims", "False claims")
    columns = [heading, *sides, *further]
    return Table(title, columns, rows, note=note, is_key=is_key)


def said(prediction: str | None) -> str:
    return prediction or "no answer"
