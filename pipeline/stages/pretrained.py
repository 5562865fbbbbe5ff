"""Step 1. Fetch one transformer to data/pretrained/NAME, so that every later stage runs offline.

These are the models of Rajaee et al. §2.3. `model_folder` downloads the pinned revision.
"""

import shutil
from pathlib import Path

from nlibias.data.download import model_folder
from nlibias.data.sources import Pin
from nlibias.runtime import paths
from nlibias.runtime.errors import InputError, RunError
from nlibias.study.data.stage_files import read_plan


def _source(name: str, setting: str) -> Path:
    plan, link = read_plan("pretrained", name), paths.LINKS / name
    if link.is_symlink():
        return link.resolve()
    try:
        return model_folder(plan["model"], plan["pin"] and Pin(**plan["pin"]), setting)
    except RunError:
        # The remedy is to supply a folder. Without its placeholder, `plan` looks for one.
        shutil.rmtree(link)
        raise


def main(name: str) -> None:
    setting = f"transformers.{name}.model"
    source = _source(name, setting)
    weights = sorted(source.glob("*.safetensors*")) or sorted(source.glob("pytorch_model*"))
    if not weights or not (source / "config.json").is_file():
        raise InputError(f"{setting}: {source} needs config.json and model.safetensors.")

    from nlibias.models.hub_files import open_tokenizer  # slow, so not before the download

    folder = paths.PRETRAINED / name
    open_tokenizer(str(source)).save_pretrained(folder)
    for file in (source / "config.json", *weights):
        shutil.copyfile(file, folder / file.name)
