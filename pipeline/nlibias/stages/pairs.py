"""Read one data set into labelled pairs with their overlap and bin."""

from nlibias.common import paths
from nlibias.common.errors import InputError
from nlibias.common.files import replacing, write_json
from nlibias.common.params import load_settings
from nlibias.common.text.labels import NON_ENTAILMENT
from nlibias.data.reading.pairs import load_pairs
from nlibias.data.sampling import at_most


def main(name: str) -> None:
    dataset = load_settings().datasets[name]
    options = dataset.model_dump(include={"premise", "hypothesis", "label", "label_names"})
    pairs = load_pairs(dataset.path, **options)
    if not pairs.labelled:
        raise InputError(
            f"{dataset.path} has no gold labels. Name their column in datasets.{name}.label."
        )
    rows = pairs.frame
    binary = (rows["label"] == NON_ENTAILMENT).any()
    if binary and name in (paths.TRAIN, paths.MATCHED, paths.MISMATCHED):
        raise InputError(
            f"{dataset.path} has two labels, but {name} needs entailment, neutral and "
            "contradiction. Add it under another name in `datasets` to use it as a test set."
        )
    if name != paths.TRAIN:  # the training set is sampled after CWB Bal has borrowed from it
        rows = at_most(rows, dataset.sample, dataset.seed)
    with replacing(paths.pairs(name)) as temporary:
        rows.to_parquet(temporary, index=False)
    counts = {"rows": len(rows), "dropped": pairs.dropped, "notes": pairs.notes}
    write_json(paths.pairs(name).with_suffix(".json"), counts)
    dropped = "".join(f", {n:,} dropped ({reason})" for reason, n in pairs.dropped.items() if n)
    print(f"{name}: {len(rows):,} pairs{dropped}", *pairs.notes, sep="\n")
