"""Both papers' claims, for each backbone that they are about, and the table of their evidence."""

from nlibias.reporting import rajaee_claims, zhou_claims
from nlibias.reporting.contrasts import BackboneScores
from nlibias.reporting.score_text import about_covers, with_interval
from nlibias.reporting.study import Study
from nlibias.reporting.table import ReportTable, Row
from nlibias.reporting.verdicts import RULE, Claim, Unmeasured
from nlibias.scoring.seeds import Covers

RAJAEE, ZHOU_BANSAL = "Rajaee et al.", "Zhou and Bansal"


def claims(study: Study) -> list[Claim]:
    text, helper = "Forgettables over-represent the minorities", study.settings.forgettables
    first, second = [Claim(RAJAEE, text, helper.backbone, rajaee_claims.minorities(study))], []
    for name in dict.fromkeys(arm.backbone for arm in study.results.arms):
        scores = BackboneScores(study, name)
        if name in study.settings.transformers:
            first += [Claim(RAJAEE, t, name, parts) for t, parts in rajaee_claims.stated(scores)]
        second += [Claim(ZHOU_BANSAL, t, name, parts) for t, parts in zhou_claims.stated(scores)]
    return first + second


def claims_table(study: Study, found: list[Claim]) -> ReportTable:
    heads = ["Paper", "Backbone", "Claim", "Verdict", "Measured", "Points", "Needs", "Covers"]
    note = f"{RULE} {about_covers(set(Covers))}"
    splits = study.settings.splits
    sources = tuple(
        n
        for n in (study.train, splits.test, "snli", "hans", "wanli")
        if n in study.settings.datasets
    )
    title = "The papers' claims"
    table = ReportTable("claims", title, note, heads, sources, labels=4, prose=(2, 4))
    for claim in found:
        about = {"paper": claim.paper, "backbone": claim.backbone, "claim": claim.text}
        about["verdict"] = claim.verdict
        lead = list(about.values())
        if not claim.parts:
            table.rows.append(Row([*lead, "Its methods are not in this run", "", "", ""]))
            table.for_csv.append(about)
        for part in claim.parts:
            needs = part.needs + (", to judge the rest" if part.is_premise else "")
            line = about | {"measured": part.what, "needs": needs}
            if isinstance(part.found, Unmeasured):
                entries = [f"{part.what}. Not measured: {part.found.reason}", with_interval(None)]
                entries += [needs, ""]
                table.for_csv.append(line | {"not_measured": part.found.reason})
            else:
                entries = [part.what, with_interval(part.found), needs, part.found.covers]
                table.for_csv.append(line | part.found._asdict())
            table.rows.append(Row([*lead, *entries]))
            lead = [""] * len(lead)
    return table
