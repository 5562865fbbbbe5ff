"""Copy a published study's tables and figures into docs/results.md.

    nlibias report docs/examples/reduced && python scripts/results.py

In the page, each table stands between a comment with its name and the next empty comment.
"""

import re
import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from nlibias.render.style import NO_VALUE, percent, points

DOCS = Path(__file__).resolve().parent.parent / "docs"
FIGURES = ("overlap.png", "threshold.png")
MODELS = {"bow": "bag of words", "bert": "BERT", "roberta": "RoBERTa", "bilstm2": "BiLSTM"}
RAJAEE = {"mnli": "MNLI", "hans": "HANS", "hans_pos": "HANS+", "hans_neg": "HANS−"}
RAJAEE["wanli"] = "WANLI"
CWB = {"cwb_bal_hr": "CWB Bal", "cwb_stress_hr": "Stress*"}
WOB = {"wob_bal_hr": "WOB Bal", "wob_stress_hr": "WOB Stress"}
ON_MNLI = {"mnli": "MNLI"}


def markdown(labels: list[str], numbers: Iterable[str], rows: Iterable[Iterable[str]]) -> str:
    """Return a table whose columns of `numbers` are aligned to the right."""
    heads = [*labels, *numbers]
    rule = "|---" * len(labels) + "|--:" * (len(heads) - len(labels)) + "|"
    head, *lines = (f"| {' | '.join(row)} |" for row in [heads, *rows])
    return re.sub(r"(?<=Stress)\*", r"\\*", "\n".join([head, rule, *lines]))


def with_interval(row: Any) -> str:
    if pd.isna(row.value):
        return NO_VALUE
    return f"{points(row.value)} [{points(row.low)}, {points(row.high)}]"


def beside_published(row: Any) -> str:
    if pd.isna(row.mean):
        return NO_VALUE
    return percent(row.mean) + ("" if pd.isna(row.published) else f" ({percent(row.published)})")


def claims(table: pd.DataFrame) -> str:
    """List each claim with its numbers, and how much more data an open one would take."""
    rows = []
    for (claim, backbone), parts in table.fillna({"backbone": ""}).groupby(
        ["claim", "backbone"], sort=False
    ):
        verdict, would_take = parts.iloc[0][["verdict", "would_take"]]
        times = None if pd.isna(would_take) else re.search(r"\d+(?= times)", would_take)
        lead = [claim, MODELS[backbone], f"{verdict} ({times[0]}×)" if times else f"**{verdict}**"]
        for part in parts.fillna({"measured": ""}).itertuples():
            published = NO_VALUE if pd.isna(part.published) else points(part.published)
            rows.append([*lead, part.measured, published, with_interval(part)])
            lead = ["", "", ""]
    return markdown(["Claim", "Model", "Verdict", "Measured"], ["Published", "Ours"], rows)


def scores(table: pd.DataFrame, headings: Mapping[str, str]) -> str:
    """Return a row for each method that has been run, with a column for each score."""
    table = table[table["seeds"] > 0].drop_duplicates(["backbone", "method", "score"])
    rows = []
    for (backbone, method), lines in table.groupby(["backbone", "method"], sort=False):
        by_score = {line.score: beside_published(line) for line in lines.itertuples()}
        seeds = str(lines["seeds"].iloc[0])
        rows.append([f"{MODELS[backbone]} `{method}`", seeds, *map(by_score.__getitem__, headings)])
    return markdown(["Model"], ["Seeds", *headings.values()], rows)


def cells(table: pd.DataFrame) -> str:
    """Return a row for each overlap bin, with a column for each baseline and label."""
    table = table.dropna(subset="mean")
    columns = table[["backbone", "label"]].drop_duplicates().itertuples(index=False)
    rows = [
        [f"`{name}`", *map(beside_published, lines.itertuples())]
        for name, lines in table.groupby("bin", sort=False)
    ]
    return markdown(["Overlap"], [f"{MODELS[model]}, {label}" for model, label in columns], rows)


def differences(table: pd.DataFrame, labels: Mapping[str, str], measured: list[str]) -> str:
    """Return a row for each comparison, with a column for each quantity that is `measured`."""
    rows = []
    for names, lines in table.groupby(list(labels), sort=False):
        by_name = {line.measured: with_interval(line) for line in lines.itertuples()}
        rows.append([*(f"`{name}`" for name in names), *map(by_name.__getitem__, measured)])
    return markdown(list(labels.values()), measured, rows)


def tables(study: Path) -> dict[str, str]:
    """Return each table of the page, by its name, from a study's freshly drawn report."""

    def read(*names: str) -> pd.DataFrame:
        return pd.concat(pd.read_csv(study / "tables" / f"{name}.csv") for name in names)

    # Zhou and Bansal's claims are about their BiLSTM, scored as their code scores it.
    zhou = read("zhou_claims").query("backbone == 'bilstm2' and ~claim.str.contains('row alone')")
    on_hans = ["Change on MNLI", "Change on HANS", "Above the curve", "Change in HANS AUC"]
    effects = read("hex_effects").query("~method.str.contains('origin')")
    effects = effects[~effects["minus"].str.endswith("_sorted")]
    return {
        "claims": claims(pd.concat([read("rajaee_claims"), zhou])),
        "debiasing": scores(read("rajaee_2", "rajaee_4"), RAJAEE),
        "cells": cells(read("rajaee_3")),
        "prompts": scores(read("rajaee_5"), RAJAEE),
        "cwb": scores(read("zhou_2"), ON_MNLI | CWB),
        "wob": scores(read("zhou_6"), ON_MNLI | WOB),
        "models": scores(read("zhou_4", "zhou_3"), ON_MNLI | CWB | WOB),
        "threshold": differences(read("threshold"), {"method": "Method"}, on_hans),
        "hex": differences(
            effects, {"method": "Method", "minus": "Minus"}, ["MNLI", "Mean Acc_hr", "Mean AUC"]
        ),
    }


def with_tables(page: str, study: Path) -> str:
    drawn = tables(study)
    place = re.compile(r"(?<=<!-- )(\w+) -->\n.*?<!-- -->", re.DOTALL)
    return place.sub(lambda match: f"{match[1]} -->\n\n{drawn[match[1]]}\n\n<!-- -->", page)


if __name__ == "__main__":
    study, page = DOCS / "examples/reduced", DOCS / "results.md"
    page.write_text(with_tables(page.read_text(encoding="utf-8"), study), encoding="utf-8")
    for name in FIGURES:
        shutil.copyfile(study / "figures" / name, DOCS / "figures" / name)
