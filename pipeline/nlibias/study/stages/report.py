"""Write the metrics, tables, figures and page."""

import pandas as pd

from nlibias.runtime import paths
from nlibias.runtime.files import read_json
from nlibias.runtime.git import commit
from nlibias.study.profiles.departures import departures
from nlibias.study.report.contents import Study
from nlibias.study.report.page import summary, write_report
from nlibias.study.results import Results
from nlibias.study.settings import load_settings
from nlibias.study.stand_ins import StandIns


def stored_study() -> Study:
    settings = load_settings()
    return Study(
        settings=settings,
        results=Results.read(paths.SCORES, paths.REPLICATES, StandIns(settings)),
        statistics=read_json(paths.STATISTICS),
        subsets=read_json(paths.SUBSET_COUNTS),
        collapsed=read_json(paths.COLLAPSED),
        backbones=read_json(paths.BACKBONES),
        confidence=pd.read_parquet(paths.CONFIDENCE),
        explanations=read_json(paths.EXPLANATIONS),
        departures=departures(settings),
        histories=pd.read_parquet(paths.HISTORIES),
        commit=commit(),
    )


def main() -> None:
    study = stored_study()
    write_report(study, paths.REPORTS)
    print(summary(study, paths.REPORTS))
