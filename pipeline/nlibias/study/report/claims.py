"""Both papers' claims for each backbone that they are about, their summary and their evidence."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

from nlibias.render.style import NO_VALUE, points
from nlibias.render.table import Row
from nlibias.scoring.seeds import Covers
from nlibias.study.report import rajaee_claims, zhou_claims
from nlibias.study.report.contents import ReportTable, Study
from nlibias.study.report.contrasts import BackboneScores
from nlibias.study.report.score_text import about_covers, with_interval
from nlibias.study.report.verdicts import (
    FAILS,
    HOLDS,
    MOOT,
    NOT_RUN,
    RULE,
    UNDECIDED,
    Claim,
    Part,
    Unmeasured,
)

RAJAEE, ZHOU_BANSAL = "Rajaee et al.", "Zhou and Bansal"
_NAMED_FIRST = 5  # claims with each verdict that the page names in its opening
_VERDICTS = (HOLDS, FAILS, UNDECIDED, MOOT, NOT_RUN)


def claims(study: Study) -> list[Claim]:
    helper = study.settings.forgettables.backbone
    first, second = [Claim(RAJAEE, helper, *rajaee_claims.minorities(study))], []
    for name in dict.fromkeys(arm.backbone for arm in study.results.arms):
        scores = BackboneScores(study, name)
        if name in study.settings.transformers:
            first += [Claim(RAJAEE, name, *stated) for stated in rajaee_claims.stated(scores)]
        second += [Claim(ZHOU_BANSAL, name, *stated) for stated in zhou_claims.stated(scores)]
    return first + second


def _sources(study: Study) -> tuple[str, ...]:
    names = (study.train, study.settings.splits.test, "snli", "hans", "wanli")
    return tuple(name for name in names if name in study.settings.datasets)


def _about(claim: Claim) -> dict[str, Any]:
    line = {"paper": claim.paper, "backbone": claim.backbone, "claim": claim.text}
    return line | {"verdict": claim.verdict, "would_take": claim.would_take or None}


def _numbers(part: Part) -> dict[str, Any]:
    line: dict[str, Any] = {"measured": part.what, "published": part.published}
    if isinstance(part.found, Unmeasured):
        return line | {"not_measured": part.found.reason}
    return line | part.found._asdict()


def _ours(part: Part) -> str:
    return with_interval(None if isinstance(part.found, Unmeasured) else part.found)


def _published(part: Part) -> str:
    return NO_VALUE if part.published is None else points(part.published)


def _one_for_each_model(verdicts: list[Claim]) -> list[Claim]:
    """Group the claims by their text. One that no backbone has run appears once."""
    by_text: dict[str, list[Claim]] = {}
    for claim in verdicts:
        by_text.setdefault(claim.text, []).append(claim)
    return [
        claim
        for alike in by_text.values()
        for claim in [other for other in alike if other.verdict != NOT_RUN] or alike[:1]
    ]


def tally(verdicts: list[Claim]) -> str:
    """Count the verdicts in a sentence. A claim has one for each model that it was tested on."""
    tested = _one_for_each_model(verdicts)
    if all(claim.is_generated for claim in tested if claim.parts):
        return "This run decides none of the papers' claims, since it rests on generated data."
    counts = Counter(claim.verdict for claim in tested if not claim.is_generated)
    listed = [f"{counts[verdict]} “{verdict}”" for verdict in _VERDICTS if counts[verdict]]
    if generated := sum(claim.is_generated for claim in tested):
        listed.append(f"and none for {generated} that rest on generated data")
    return f"Verdicts on the papers' claims, for each model tested: {', '.join(listed)}."


def decided(verdicts: list[Claim]) -> Iterator[str]:
    """Yield a sentence with the claims that hold, and one with those that do not."""
    for verdict in (HOLDS, FAILS):
        models = defaultdict(list)
        for claim in _one_for_each_model(verdicts):
            if claim.in_words == verdict:
                models[claim.text].append(claim.backbone)
        if listed := [f"“{text}” ({', '.join(names)})" for text, names in models.items()]:
            more = len(listed) - _NAMED_FIRST
            rest = f"; and {more} more below" if more > 0 else ""
            yield f"{verdict.capitalize()}: {'; '.join(listed[:_NAMED_FIRST])}{rest}."


def summary_tables(study: Study, verdicts: list[Claim]) -> list[ReportTable]:
    """Return a table for each paper, with each claim's verdict, its numbers and the paper's."""
    tables = []
    for name, paper in (("rajaee_claims", RAJAEE), ("zhou_claims", ZHOU_BANSAL)):
        listed = _one_for_each_model([claim for claim in verdicts if claim.paper == paper])
        beside = any(part.published is not None for claim in listed for part in claim.shown)
        number_heads = ["Published", "Ours"] if beside else ["Ours"]
        heads = ["Claim", "Model", "Verdict", "Measured", *number_heads]
        note = "Differences in points, with 95% intervals."
        if beside:
            note += " A dash stands where the paper prints no number. "
            note += study.published_caveat(name.replace("claims", "2"), study.results.arms)
        table = ReportTable(
            paper, heads, name=name, note=note, sources=_sources(study), labels=3, prose=(0, 2, 3)
        )
        for claim in listed:
            was_run = claim.verdict != NOT_RUN
            lead = [claim.text, claim.backbone if was_run else "", claim.in_full]
            kind = {HOLDS: "holds", FAILS: "fails"}.get(claim.in_words, "open")
            lines = [
                [part.what, *([_published(part)] if beside else []), _ours(part)]
                for part in (claim.shown if was_run else ())
            ]
            if claim.would_take:
                lines.append([claim.would_take, *[""] * len(number_heads)])
            for line in lines:
                table.rows.append(Row([*lead, *line], kind))
                lead, kind = [""] * len(lead), "further"
            numbers = [_numbers(part) for part in claim.shown if was_run] or [{}]
            table.for_csv += [_about(claim) | number for number in numbers]
        tables.append(table)
    return tables


def claims_table(study: Study, verdicts: list[Claim]) -> ReportTable:
    heads = ["Paper", "Backbone", "Claim", "Verdict", "Measured", "Points", "Needs", "Covers"]
    note = f"{RULE} {about_covers(set(Covers))}"
    title = "The papers' claims"
    table = ReportTable(
        title, heads, name="claims", note=note, sources=_sources(study), labels=4, prose=(2, 4)
    )
    for claim in verdicts:
        lead = [claim.paper, claim.backbone, claim.text, claim.in_words]
        if not claim.parts:
            table.rows.append(Row([*lead, "Its methods are not in this run", "", "", ""]))
            table.for_csv.append(_about(claim))
        for part in claim.parts:
            needs = part.needs + (", to judge the rest" if part.is_premise else "")
            if isinstance(part.found, Unmeasured):
                what, covers = f"{part.what}. Not measured: {part.found.reason}", ""
            else:
                what, covers = part.what, part.found.covers.mark
            table.rows.append(Row([*lead, what, _ours(part), needs, covers]))
            table.for_csv.append(_about(claim) | _numbers(part) | {"needs": needs})
            lead = [""] * len(lead)
    return table
