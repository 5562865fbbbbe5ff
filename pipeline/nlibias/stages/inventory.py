"""List what params.yaml names, a small file for each reader, and set aside what it has dropped."""

import shutil
from pathlib import Path

from nlibias.runtime import paths
from nlibias.runtime.files import write_json
from nlibias.study.dropped import set_aside_dropped
from nlibias.study.params import load_settings


def main() -> None:
    settings = load_settings()
    # The output persists, which keeps DVC from skipping this stage through its run cache.
    shutil.rmtree(paths.INVENTORY, ignore_errors=True)
    write_json(paths.TEST_SETS, {name: p.as_posix() for name, p in settings.test_sets.items()})
    # So that the stage is stale, and tidies, when git puts back a dvc.lock with fewer runs.
    write_json(paths.INVENTORY / "runs.json", sorted(map(str, settings.scored_runs())))
    write_json(paths.SPLIT_NAMES, dict(settings.splits))
    write_json(
        paths.INVENTORY / "helpers.json",
        {name: dict(each) for name, each in settings.helpers.items()},
    )
    train = settings.datasets[settings.splits.train]
    write_json(paths.TRAINING_SAMPLE, {"sample": train.sample, "seed": train.seed})
    read = [Path(dataset.path) for dataset in settings.datasets.values()]
    read += [Path(encoder.vectors) for encoder in settings.encoders.values()]
    for name, files in settings.downloads.items():
        is_read = any(paths.RAW / name in (path, *path.parents) for path in read)
        wanted = [file.model_dump(exclude_defaults=True) for file in files if is_read]
        write_json(paths.download(name), wanted)
    pins = {pin.model: pin.model_dump(exclude_defaults=True) for pin in reversed(settings.pins)}
    for name, backbone in settings.transformers.items():
        model = backbone.model
        write_json(paths.transformer(name), {"model": model, "pin": pins.get(model)})
    for name in settings.backbones:
        write_json(paths.samples(name), settings.evaluation.samples.get(name, {}))
    for name, way in settings.batch_scoring.items():
        write_json(paths.batch_scoring(name), dict(way))
    set_aside_dropped(settings)
