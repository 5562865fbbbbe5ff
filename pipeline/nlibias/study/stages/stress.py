"""Build Stress* and WOB Stress: from the test set, and from the dev set to tune on."""

import pandas as pd

from nlibias.data.sampling import at_most
from nlibias.data.stress import stress_set
from nlibias.runtime import paths
from nlibias.study.settings import load_settings
from nlibias.study.stage_files import read_cues


def main() -> None:
    sample, phrases = load_settings().stress, read_cues().phrases
    paths.STRESS.mkdir(parents=True, exist_ok=True)
    for source, suffix in (("test", ""), ("dev", "_mismatched")):
        rows = at_most(pd.read_parquet(paths.split(source)), sample.rows, sample.seed)
        for bias in phrases:
            path = paths.BUILT_TEST_SETS[f"{bias}_stress{suffix}"]
            stress_set(rows, bias, phrases).to_parquet(path, index=False)
