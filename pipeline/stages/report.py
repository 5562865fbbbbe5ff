"""Step 7. Write the papers' tables, figures and claims to reports/.

`write_report` draws them from reports/scores.csv and data/evaluation.
"""

import shutil

import pandas as pd

from nlibias.runtime import paths
from nlibias.runtime.files import read_json
from nlibias.runtime.git import commit
from nlibias.study.params.settings import load_settings
from nlibias.study.profiles.departures import departures
from nlibias.study.report.contents import Study
from nlibias.study.report.page import PAGE, summary, write_report
from nlibias.study.scores.results import Results
from nlibias.study.scores.stand_ins import StandIns


def main() -> None:
    settings, lineages = load_settings(), read_json(paths.LINEAGES)
    statistics = read_json(paths.STATISTICS)
    study = Study(
        settings=settings,
        results=Results.read(paths.SCORES, paths.REPLICATES, StandIns(settings), lineages),
        statistics=statistics,
        subsets=statistics["subsets"],
        collapsed=read_json(paths.COLLAPSED),
        backbones=read_json(paths.BACKBONES),
        confidence=pd.read_parquet(paths.CONFIDENCE),
        explanations=read_json(paths.EXPLANATIONS),
        departures=departures(settings),
        histories=pd.read_parquet(paths.HISTORIES),
        curves=pd.read_parquet(paths.CURVES),
        commit=commit(paths.PARAMS),
    )
    write_report(study, paths.REPORTS)
    for name in ("overlap.png", "tradeoff.png"):  # for `dvc plots`
        shutil.copyfile(paths.REPORTS / "figures" / name, paths.REPORTS / "plots" / name)
    print(summary(study, paths.REPORTS / PAGE))
