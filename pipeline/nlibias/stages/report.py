"""Write the metrics, tables, figures and page."""

import pandas as pd

from nlibias.common import paths
from nlibias.common.files import read_json
from nlibias.common.params import load_settings
from nlibias.evaluation.results import Results
from nlibias.profiles.departures import departures
from nlibias.reporting.findings import findings
from nlibias.reporting.report import write_report
from nlibias.reporting.study import Study


def main() -> None:
    settings = load_settings()
    study = Study(
        settings=settings,
        results=Results.read(paths.SCORES, paths.REPLICATES),
        statistics=read_json(paths.STATISTICS),
        subsets=read_json(paths.SUBSET_COUNTS),
        collapsed=read_json(paths.COLLAPSED),
        confidence=pd.read_parquet(paths.CONFIDENCE),
        explanations=read_json(paths.EXPLANATIONS),
        departures=departures(settings),
    )
    write_report(study, paths.REPORTS)
    print(study.caveat, *findings(study), f"Open {paths.REPORTS / 'index.html'}", sep="\n")
