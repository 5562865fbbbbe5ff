"""Read one data set into labelled pairs with their overlap and bin."""

from nlibias.runtime import paths
from nlibias.runtime.files import replacing, write_json
from nlibias.study.datasets import read_dataset
from nlibias.study.settings import load_settings


def main(name: str) -> None:
    rows, facts = read_dataset(load_settings(), name)
    with replacing(paths.pairs(name)) as temporary:
        rows.to_parquet(temporary, index=False)
    write_json(paths.pairs(name).with_suffix(".json"), facts)
    dropped = "".join(f", {n:,} dropped ({reason})" for reason, n in facts["dropped"].items() if n)
    print(f"{name}: {len(rows):,} pairs{dropped}", *facts["notes"], sep="\n")
