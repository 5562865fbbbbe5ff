"""Is a system weaker on long texts, and would it help to read them by sentences?"""

from collections.abc import Iterator

from nlibias.auditing.check import Case, Check, RowSet, Shown
from nlibias.auditing.checks.zero_shot import ZeroShot
from nlibias.auditing.record import Finding
from nlibias.auditing.wording import (
    LENGTH_HEADING,
    cell_title,
    cells_table,
    errs,
    excess_errors,
    is_below,
    shortest_and_longest,
    try_these,
    warning,
)
from nlibias.core.labels import BINARY, ENTAILMENT
from nlibias.core.sentences import split_sentences
from nlibias.render.document import Block
from nlibias.render.style import percent
from nlibias.runtime.records import Record
from nlibias.scoring import slices
from nlibias.scoring.cells import RankedCells, ranked_cells_of

_SAMPLE = 500
_OFTEN = 0.25  # of the texts
_RANKS_WELL = 0.7  # an AUC


class Texts(Record):
    """The share of premises, and of hypotheses, that have several sentences."""

    long_premise: float
    long_hypothesis: float


class Lengths(Record):
    lengths: dict[str, RankedCells]  # by the number of words in the premise
    texts: Texts | None = None  # if there is a system


class LengthsCheck(Check[Lengths]):
    record, position = Lengths, 70

    def measure(self, case: Case) -> Lengths:
        table = case.score(slices.lengths(case.graded_pairs))
        found = Lengths(lengths=ranked_cells_of(table, slices.LENGTH))
        if case.systems:
            sample = case.pairs[["premise", "hypothesis"]][:: max(1, len(case.pairs) // _SAMPLE)]
            premise, hypothesis = sample.map(lambda text: len(split_sentences(text)) > 1).mean()
            found.texts = Texts(long_premise=premise, long_hypothesis=hypothesis)
        return found

    def findings(self, found: Lengths, case: Case) -> Iterator[Finding]:
        if not case.is_graded or case.test_set.template:
            return
        for label in BINARY:
            ends = shortest_and_longest({name: both[label] for name, both in found.lengths.items()})
            if ends and is_below(ends[1][1], ends[0][1]):
                (short, easy), (long, hard) = ends
                wrong = errs(label, hard, f"in those of {long} words")
                could_help = label == ENTAILMENT and "evidence" not in case.system.record.setup
                yield warning(
                    f"It is weaker on long premises: it {wrong}, against "
                    f"{percent(easy.wrong.value, 0)}% in those of {short}."
                    + try_these(["--evidence sentences"] if could_help else []),
                    rows=cell_title(LENGTH_HEADING, long.replace("–", "-"), label),
                    harm=excess_errors(hard, easy),
                )

    def row_sets(self, found: Lengths, case: Case) -> Iterator[RowSet]:
        return case.cell_sets(LENGTH_HEADING, slices.lengths(case.pairs))

    def show(self, found: Lengths, shown: Shown) -> Iterator[Block]:
        _, *longer = found.lengths.values()
        if any(both.rows for both in longer) and not shown.scores.part(ZeroShot):
            yield cells_table("length", LENGTH_HEADING, found.lengths, is_key=True)


def advice_for(case: Case, *, rejects: bool, threshold: float | None = None) -> str:
    """Return a sentence with the options to try on a system that rejects, or accepts, nearly all.

    `threshold` is one that is known to work better.
    """
    lengths, options = case.scores.part(Lengths), []
    assert lengths and lengths.texts
    long = {"evidence": lengths.texts.long_premise, "claims": lengths.texts.long_hypothesis}
    for name in long if rejects else reversed(long):
        if long[name] >= _OFTEN and name not in case.system.record.setup:
            options.append(f"--{name} sentences")
    if rejects and threshold:
        options.append(threshold_advice(threshold))
    elif (auc := case.scores.auc or 0) >= _RANKS_WELL:
        options.append(f"a {'lower' if rejects else 'higher'} --threshold (its AUC is {auc:.2f})")
    return try_these(options or [threshold_advice(None)])


def threshold_advice(threshold: float | None) -> str:
    """Suggest a threshold that is known to accept more true claims, or else another prompt."""
    if threshold:
        return f"a lower --threshold, such as {threshold:g}"
    return "another --prompt, if it is a judge"
