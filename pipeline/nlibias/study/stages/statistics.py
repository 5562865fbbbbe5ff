"""Count what the report says about the data."""

from nlibias.data.matching import seen_warnings
from nlibias.runtime import paths
from nlibias.runtime.files import write_json
from nlibias.study.settings import load_settings
from nlibias.study.statistics import data_statistics


def main() -> None:
    settings = load_settings()
    statistics = data_statistics(settings, settings.scored_runs())
    write_json(paths.STATISTICS, statistics)
    for warning in seen_warnings(statistics["seen"], (settings.splits.test, settings.splits.dev)):
        print(f"Warning: {warning}")
