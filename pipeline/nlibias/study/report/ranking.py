"""Which method is best, and whether to believe it: ranked on dev, and checked on the test set."""

from collections.abc import Iterator

from nlibias.core.plan import BASELINE, CALIBRATED
from nlibias.render.style import NO_VALUE, percent
from nlibias.render.table import Row
from nlibias.runtime import paths
from nlibias.runtime.errors import InputError, suggest
from nlibias.scoring.seeds import Covers, Measured
from nlibias.study.report.contents import ReportTable, Study
from nlibias.study.report.score_text import (
    ABOUT_MARKS,
    about_covers,
    difference_columns,
    direction,
    marked,
    means_from,
    with_interval,
)
from nlibias.study.scores.results import Arm

_ACCURACY = "accuracy"
_MACRO_ACCURACY = (
    "Macro accuracy gives equal weight to the entailments and to the rest in each overlap bin that "
    "has 20 rows of both, so a model that goes by overlap alone scores 50."
)


class Ranking:
    def __init__(self, study: Study) -> None:
        self.study, self.results = study, study.results
        self.by = study.settings.evaluation.rank_by
        endings = [
            s.removeprefix(f"{study.dev}_")
            for s in self.results.test_sets
            if s.startswith(f"{study.dev}_")
        ]
        # Predictions that other code made may have no dev scores, and then nothing is ranked.
        if endings and self.by not in (_ACCURACY, *endings):
            raise InputError(
                f"{paths.PARAMS}: evaluation.rank_by: the dev set has no score that ends in "
                f"{self.by!r}. {suggest(self.by, [_ACCURACY, *endings])}"
            )
        self.note = _MACRO_ACCURACY if self.by == "mean_cell" else ""
        arms = [arm for arm in self.results.arms if self.results.get(arm, study.dev)]
        if not all(self.results.get(arm, score) for arm in arms for score in self._scores()):
            self.note, self.by = f"There are too few rows to rank by {self.by}.", _ACCURACY
        self.dev, self.test = self._scores()
        self.measure = self.by.replace("mean_cell", "macro_accuracy").replace("_", " ")
        self.area = f"{study.main}_mean_auc"
        if not all(self.results.get(arm, self.area) for arm in arms):
            self.area = f"{study.main}_auc"
        self.dev_name = study.set_name(study.settings.splits.dev)
        self.test_name = study.set_name(study.settings.splits.test)

    def _scores(self) -> tuple[str, str]:
        ending = "" if self.by == _ACCURACY else f"_{self.by}"
        return self.study.dev + ending, self.study.main + ending

    def _has_collapsed(self, arm: Arm) -> bool:
        study = self.study
        runs = (run for run in study.collapsed if run.startswith(f"{arm.backbone}-{arm.method}-"))
        return any(study.settings.splits.dev in study.collapsed[run] for run in runs)

    def _on_equal_seeds(self, arm: Arm, mean: float) -> float:
        """Return an arm's dev score, less the luck of the baselines that its seeds go on from."""
        baseline = self.results.get(arm._replace(method=BASELINE), self.dev)
        gain = self.results.gap(arm, BASELINE, self.dev)
        return baseline.mean + gain.value if baseline and gain else mean

    def ranked(self, backbone: str) -> list[Arm]:
        """Return the arms that can be ranked, best first.

        That leaves out an arm with a collapsed run, one that was fitted on the dev set, and scores
        that depend on the test batches, which no model that a user loads would give.
        """
        in_batches = self.study.settings.in_batches
        scores = {
            arm: self._on_equal_seeds(arm, estimate.mean)
            for arm in self.results.arms
            if arm.backbone == backbone and not self._has_collapsed(arm)
            if not self.study.lineup.saw_dev(arm) and arm.method not in in_batches
            if (estimate := self.results.get(arm, self.dev))
        }
        return sorted(scores, key=lambda arm: -scores[arm])

    def table(self) -> ReportTable:
        study = self.study
        gaps = {
            "Minus baseline": (BASELINE, self.test),
            "Minus calibrated": (CALIBRATED, self.test),
            "AUC minus baseline": (BASELINE, self.area),
            "Accuracy minus baseline": (BASELINE, study.main),
        }
        heads = ["Rank", "Backbone", "Method", "Dev", "Test", *gaps]
        gaps_in_csv = (BASELINE, CALIBRATED, "baseline_auc", "baseline_accuracy")
        title = f"Methods ranked by {self.measure}"
        sources = study.source_datasets((self.dev, self.test))
        table, covered = ReportTable(title, heads, name="ranking", sources=sources, labels=3), set()
        for backbone in dict.fromkeys(arm.backbone for arm in study.lineup.all):
            ranked = self.ranked(backbone)
            others = [
                arm
                for arm in study.lineup.all
                if arm.backbone == backbone and arm not in ranked
                if arm.method not in study.settings.in_batches
            ]
            for arm in ranked + others:
                rank = ranked.index(arm) + 1 if arm in ranked else None
                saw_dev = study.lineup.saw_dev(arm)
                on_dev = None if saw_dev else self.results.get(arm, self.dev)
                ours = [on_dev, self.results.get(arm, self.test)]
                measured = [self.results.gap(arm, *pair) for pair in gaps.values()]
                label = study.row_label(arm) + (" †" if saw_dev else "")
                label += " (collapsed)" if self._has_collapsed(arm) else ""
                entries = [str(rank or NO_VALUE), backbone, label, *map(marked, ours)]
                entries += [with_interval(gap) + direction(gap) for gap in measured]
                table.rows.append(Row(entries, values=means_from(3, ours), group=backbone))
                line = {"rank": rank, **arm._asdict(), "seeds": self.results.seeds.get(arm, 0)}
                line |= {"dev": ours[0] and ours[0].mean, "test": ours[1] and ours[1].mean}
                for name, gap in zip(gaps_in_csv, measured, strict=True):
                    line |= difference_columns(name, gap)
                table.for_csv.append(line)
                covered |= {gap.covers for gap in measured if gap}
        has_dagger = any(map(study.lineup.saw_dev, study.lineup.all))
        within = " within the overlap bins" if self.area.endswith("_mean_auc") else ""
        sentences = [
            f"The order is that of the gains over the baseline on the dev set, {self.dev_name}. "
            f"The differences are in points on the test set, {self.test_name}, which has no say "
            "in it.",
            self.note,
            f"A gain that calibrated matches, with no gain in AUC{within}, is a moved threshold.",
            ABOUT_MARKS,
            "† was fitted on the dev set, so it has no score or rank there." if has_dagger else "",
            about_covers(covered),
        ]
        table.note = " ".join(filter(None, sentences))
        return table

    def _verdict(self, first: Arm, second: Arm) -> Iterator[str]:
        def said(gap: Measured) -> str:
            return f"{with_interval(gap)} points"

        score = self.results.get(first, self.dev)
        assert score
        yield (
            f"For {first.backbone}, {first.method} ranks first, with {percent(score.mean)} "
            f"for {self.measure} on {self.dev_name}."
        )
        gain = self.results.gap(first, BASELINE, self.test)
        lead = self.results.gap(first, second.method, self.test)
        if gain:
            outcome = (
                "beats" if gain.low > 0 else "is below" if gain.high < 0 else "is not shown to beat"
            )
            yield f"On {self.test_name} it {outcome} the baseline: {said(gain)}."
        if lead and second.method != BASELINE:
            outcome = (
                "holds" if lead.low > 0 else "is reversed" if lead.high < 0 else "may be chance"
            )
            yield f"Its lead over {second.method} {outcome}: on the test set it is {said(lead)}."
        area = self.results.gap(first, BASELINE, self.area)
        beyond = self.results.gap(first, CALIBRATED, self.test)
        if beyond and beyond.high < 0 and not (gain and gain.low > 0 and area):
            yield f"It is {said(beyond)} from a threshold alone, which has no rank."
        if gain and gain.low > 0 and area:
            control = f", and it is {said(beyond)} from a threshold alone" if beyond else ""
            meaning = (
                "It ranks the pairs better too"
                if area.low > 0
                else "That may be only a moved threshold"
            )
            yield f"{meaning}: its AUC changes by {said(area)}{control}."
        covers = {gap.covers for gap in (gain, lead) if gap}
        if Covers.ROWS in covers:
            yield "With one seed, the luck of training may explain a difference: add seeds."
        elif Covers.BORROWED in covers:
            yield "A side with one seed is taken to vary as the other does."
        if any(run.backbone == first.backbone for run in self.study.gaps):
            yield "Runs that are missing may change this."

    def verdicts(self) -> Iterator[str]:
        for backbone in dict.fromkeys(arm.backbone for arm in self.results.arms):
            if len(ranked := self.ranked(backbone)) > 1:
                yield " ".join(self._verdict(*ranked[:2]))
            else:
                yield f"For {backbone} there are no two methods to rank."
