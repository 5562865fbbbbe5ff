"""Which arms stand in which table of the report. It follows from the settings alone."""

from collections.abc import Iterable
from functools import cached_property

from nlibias.core.plan import BASELINE, CALIBRATED
from nlibias.rows._added import Added
from nlibias.rows.forgettables import Forgettables
from nlibias.rows.held_out import HeldOut
from nlibias.study.params.settings import Settings
from nlibias.study.profiles.departures import paper_settings
from nlibias.study.scores.results import Arm

# What the two papers use. The `paper` profile defines further methods.
HEX_OBJECTIVES = ("hex", "hex_released")
_OBJECTIVES = ("cross_entropy", "poe", "adversary", *HEX_OBJECTIVES)
_ROW_KINDS = ("all", "forgettables", "shots", "origin", "synthetic")


class Lineup:
    def __init__(self, settings: Settings, arms: Iterable[Arm] | None = None) -> None:
        """Line up these `arms`, or else all that the settings name."""
        self.settings = settings
        named = (Arm(*run[:2]) for run in settings.scored_runs())
        self.all = list(dict.fromkeys(named if arms is None else arms))

    def group(self, arm: Arm) -> str:
        """Return what kind of method an arm is, from its settings and not its name."""
        if arm.method == BASELINE:
            return "baseline"
        if arm.method == CALIBRATED:
            return "method"
        method, rows = self.settings.method(arm.method), self.settings.row_kinds[arm.method]
        if method.objective in HEX_OBJECTIVES:
            _, batches = self.settings.in_batches.get(arm.method, (None, None))
            is_control = method.options.get("projection") is False or (batches and batches.by_label)
            return "hex_control" if is_control else "hex"
        if method.objective == "adversary":
            return "adversary"
        if method.objective != "cross_entropy":
            return "method"
        if method.prompt:
            return "prompt"
        if isinstance(rows, Forgettables) and (rows.without or rows.without_as_many_as):
            return "ablation"
        return f"added_{rows.bias}" if isinstance(rows, Added) else "method"

    def saw_dev(self, arm: Arm) -> bool:
        """Return whether it was fitted on the dev set, so that its scores there say nothing."""
        return arm.method == CALIBRATED or isinstance(self.settings.row_kinds[arm.method], HeldOut)

    def is_papers(self, method: str) -> bool:
        """Return whether it has the name, objective and kind of rows of a paper's method."""
        if method in self.settings.in_batches:
            method = self.settings.trained_as(method)
        if method not in paper_settings().methods or method not in self.settings.methods:
            return False
        objectives, kinds = zip(
            *(
                (study.method(method).objective, study.row_kinds[method].kind)
                for study in (self.settings, paper_settings())
            ),
            strict=True,
        )
        is_alike = len(set(objectives)) == 1 or set(objectives) == set(HEX_OBJECTIVES)
        return is_alike and objectives[0] in _OBJECTIVES and kinds[0] == kinds[1] in _ROW_KINDS

    def arms(self, *groups: str, transformers: bool | None = None) -> list[Arm]:
        return [
            arm
            for arm in self.all
            if self.group(arm) in groups
            and transformers in (None, arm.backbone in self.settings.transformers)
        ]

    def with_references(self, arms: list[Arm], *methods: str) -> list[Arm]:
        """Return the arms, and their backbones' runs of `methods` to compare them with."""
        backbones = {arm.backbone for arm in arms}
        return [
            arm
            for arm in self.all
            if arm in arms or (arm.backbone in backbones and arm.method in methods)
        ]

    def _papers_tables(self) -> dict[str, list[Arm]]:
        def papers(*groups: str, transformers: bool | None = None) -> list[Arm]:
            arms = self.arms(*groups, transformers=transformers)
            return [arm for arm in arms if arm.method == BASELINE or self.is_papers(arm.method)]

        def beside_baseline(*groups: str, transformers: bool | None = None) -> list[Arm]:
            return self.with_references(papers(*groups, transformers=transformers), BASELINE)

        return {
            "rajaee_2": papers("baseline", "method", transformers=True),
            "rajaee_3": papers("baseline", transformers=True),
            "rajaee_4": self.with_references(papers("ablation"), BASELINE, "forgettables"),
            "rajaee_5": papers("prompt"),
            "zhou_2": beside_baseline("added_cwb", transformers=False),
            "zhou_3": beside_baseline("adversary"),
            "zhou_4": beside_baseline("baseline", "hex", transformers=False),
            "zhou_6": beside_baseline("added_wob", transformers=False),
            "zhou_7": beside_baseline("added_cwb", transformers=True),
            "zhou_8": beside_baseline("added_wob", transformers=True),
        }

    @cached_property
    def tables(self) -> dict[str, list[Arm]]:
        """Each table's arms. A table of the data alone has those that any report needs."""
        settings, tables = self.settings, self._papers_tables()
        scaled = self.arms("hex", "hex_control")
        in_batches = any(arm.method in settings.in_batches for arm in scaled)
        hex_arms = self.with_references(scaled, BASELINE) if in_batches else []
        tables |= dict.fromkeys(("hex_arms", "hex_auc", "hex_effects"), hex_arms)
        filed = {arm for arms in tables.values() for arm in arms}
        tables["other_methods"] = self.with_references(
            [arm for arm in self.all if arm not in filed], BASELINE
        )
        tables |= dict.fromkeys(("remedies", "auc"), self.arms("baseline", "method"))
        tables["threshold"] = [arm for arm in self.all if self.group(arm) != "prompt"]
        whole = ["ranking", "all_models", "other_scores", "cells", "twins", "claims"]
        whole += ["rajaee_claims", "zhou_claims"]
        whole += [f"slices_{name}" for name, source in settings.datasets.items() if source.slices]
        whole += [f"shortcut_{name}" for name in settings.shortcuts]
        tables |= dict.fromkeys(whole, self.all)
        first = (self.arms("baseline") or self.all)[:1]
        tables |= dict.fromkeys(("rajaee_1", "zhou_words", "datasets"), first)
        for name, table in settings.tables.items():
            backbones = table.backbones or settings.backbones
            wanted = (Arm(backbone, method) for backbone in backbones for method in table.methods)
            tables[name] = [arm for arm in wanted if arm in self.all]
        return tables
