"""Step 2. Bin one data set's pairs by word overlap (Rajaee et al. §3.1).

`read_dataset` reads its file, and `measure` in core/words.py gives each pair its overlap and bin.
The result is data/pairs/NAME.parquet.
"""

from nlibias.runtime import paths
from nlibias.runtime.files import write_json
from nlibias.study.data.datasets import read_dataset
from nlibias.study.data.stage_files import write_table
from nlibias.study.params.settings import load_settings


def main(name: str) -> None:
    rows, facts = read_dataset(load_settings(), name)
    write_table(paths.pairs(name), rows)
    write_json(paths.pairs(name).with_suffix(".json"), facts)
    dropped = "".join(f", {n:,} dropped ({reason})" for reason, n in facts["dropped"].items() if n)
    print(f"{name}: {len(rows):,} pairs{dropped}", *facts["notes"], sep="\n")
