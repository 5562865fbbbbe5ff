"""Step 1. Write the generated corpus to data/generated, if the profile uses one.

It is in neither paper. `generate_corpus` makes it by rule, so that `quick` needs no download.
"""

from nlibias.data.corpus.generate import generate_corpus
from nlibias.runtime import paths
from nlibias.study.data.stage_files import read_plan, write_table


def main() -> None:
    plan = read_plan("generate")
    paths.GENERATED.mkdir(parents=True, exist_ok=True)
    if plan["rows"]:
        for name, rows in generate_corpus(plan["rows"], plan["seed"]).items():
            write_table(paths.GENERATED / f"{name}.parquet", rows)
