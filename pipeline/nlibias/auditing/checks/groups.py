"""Is a system weaker in one group of rows, such as a genre or a column named by `--group`?"""

from collections.abc import Iterator

from nlibias.auditing.check import Case, Check, RowSet, Shown
from nlibias.auditing.checks.twins import MatchedTwins
from nlibias.auditing.record import Finding
from nlibias.auditing.wording import cell_title, cells_table, errs, excess_errors, is_below, result
from nlibias.render.document import Block
from nlibias.render.style import percent
from nlibias.runtime.records import Record
from nlibias.scoring import slices
from nlibias.scoring.cells import Cells, cells_of, each_cell, pooled
from nlibias.scoring.estimates import MIN_ROWS


class Groups(Record):
    groups: dict[str, dict[str, Cells]]  # by column, and then by its value


class GroupsCheck(Check[Groups]):
    record, position = Groups, 60

    def measure(self, case: Case) -> Groups:
        groups = {}
        for column in case.test_set.groups:
            table = case.score(_slices(case, column))
            groups[column] = cells_of(table, slices.group_of(column))
        return Groups(groups=groups)

    def findings(self, found: Groups, case: Case) -> Iterator[Finding]:
        if not case.is_graded or case.test_set.twins or case.test_set.template:
            return
        for column, groups in found.groups.items():
            cells = [cell for cell in each_cell(groups) if cell.counted >= MIN_ROWS]
            weakest = min(cells, key=lambda cell: cell.right.value, default=None)
            if weakest and is_below(weakest, usual := pooled(case.scores.overlap, weakest.label)):
                wrong = errs(weakest.label, weakest, f"in {weakest.bin[:80]!r}")
                rate = percent(usual.wrong.value, 0)
                yield result(
                    f"Weakest {column}: it {wrong}, against {rate}% over the whole file.",
                    rows=cell_title(column, weakest.bin, weakest.label),
                    harm=excess_errors(weakest, usual),
                )

    def row_sets(self, found: Groups, case: Case) -> Iterator[RowSet]:
        for column in found.groups if case.test_set.pairs.labelled else ():
            yield from case.cell_sets(column, _slices(case, column))

    def show(self, found: Groups, shown: Shown) -> Iterator[Block]:
        for column, groups in found.groups.items():
            is_among_skills = column == "subcase" and shown.scores.part(MatchedTwins)
            if groups and not is_among_skills:
                yield cells_table(column, column, groups)


def _slices(case: Case, column: str) -> Iterator[slices.Slice]:
    return slices.groups(slices.group_values(case.graded_pairs[column]))
