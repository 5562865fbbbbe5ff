"""What a result rests on: which files, how many of their rows, and whether they are generated."""

from pathlib import Path

from nlibias.runtime import paths
from nlibias.study.params.data_kinds import GENERATED, MIXED
from nlibias.study.report.contents import Study

_NO_EVIDENCE = "which are no evidence about MNLI"


def file_of(study: Study, dataset: str) -> str:
    """Return a data set's path, and for a download also where that came from."""
    path = Path(study.settings.datasets[dataset].path)
    files = study.settings.downloads.get(path.name, ()) if path.parent == paths.RAW else ()
    origins = dict.fromkeys(str(file.repository or file.url) for file in files)
    return path.as_posix() + (f" (from {', '.join(origins)})" if origins else "")


def training_set(study: Study) -> str:
    facts, rows = study.statistics["datasets"][study.train], study.statistics["training_rows"]
    dropped = sum(facts["dropped"].values())
    losses = (
        (dropped, "dropped on reading"),
        (rows["in_bal"], "in a Bal set"),
        (rows["not_sampled"], "left out by sampling"),
    )
    lost = ", ".join(f"{count:,} {reason}" for count, reason in losses if count)
    return f"The training set is {rows['used']:,} rows of {file_of(study, study.train)}" + (
        f": its {facts['rows'] + dropped:,}, less {lost}." if lost else "."
    )


def kinds_in_words(study: Study, sources: tuple[str, ...]) -> str:
    settings = study.settings
    datasets = list(dict.fromkeys(made for name in sources for made in settings.made_from(name)))
    if (kind := settings.kind_of(*datasets)) != MIXED:
        return f"Results on {kind} data" + (f", {_NO_EVIDENCE}." if kind == GENERATED else ".")
    generated = [name for name in datasets if settings.kind_of(name) == GENERATED]
    real = [name for name in datasets if name not in generated]
    return f"Generated data, {_NO_EVIDENCE}: {', '.join(generated)}. Real data: {', '.join(real)}."


def caveat(study: Study, sources: tuple[str, ...]) -> str:
    """Return what stands beside a table or figure that rests on these tables of pairs."""
    sentences = [kinds_in_words(study, sources)]
    by_rule = [name for name in sources if not study.settings.made_from(name)]
    sentences += [f"The {name} set is rule-generated." for name in by_rule]
    for backbone in dict.fromkeys(arm.backbone for arm in study.results.arms):
        sizes = {name: study.settings.sample_size(backbone, name) for name in sources}
        if samples := [f"{n:,} of {study.set_name(name)}" for name, n in sizes.items() if n]:
            sentences.append(f"{backbone} is scored on samples of the rows: {', '.join(samples)}.")
    if study.gaps:
        sentences.append(f"Partial: {len(study.gaps):,} of the study's runs are missing.")
    if study.train not in sources:
        return " ".join(sentences)
    used, seen = study.statistics["training_rows"]["used"], study.statistics["seen"]["training"]
    file = Path(study.settings.datasets[study.train].path).name
    sentences.append(f"Training set: {used:,} rows of {file}.")
    if among := [f"{seen[name]:,} of {name}" for name in sources if name in seen]:
        sentences.append(f"Test pairs among them: {', '.join(among)}.")
    sentences += [
        f"The {name} baseline {'is tuned from' if origin['steps'] else 'is'} someone else's "
        f"model, {origin['model']}."
        for name, origin in study.origins.items()
    ]
    return " ".join(sentences)
