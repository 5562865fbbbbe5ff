"""Fetch one transformer's weights and tokenizer, so that every later stage runs offline."""

import shutil

from nlibias.data.download import model_folder
from nlibias.data.sources import Pin
from nlibias.runtime import paths
from nlibias.runtime.errors import InputError
from nlibias.runtime.files import read_json


def main(name: str) -> None:
    listed, setting = read_json(paths.transformer(name)), f"transformers.{name}.model"
    model, pin = listed["model"], listed["pin"] and Pin(**listed["pin"])
    source = model_folder(model, pin, setting)
    weights = sorted(source.glob("*.safetensors*")) or sorted(source.glob("pytorch_model*"))
    if not weights or not (source / "config.json").is_file():
        raise InputError(f"{setting}: {source} needs config.json and model.safetensors.")

    from nlibias.models.hub_files import open_tokenizer  # slow, so not before the download

    folder = paths.PRETRAINED / name
    open_tokenizer(str(source)).save_pretrained(folder)
    for file in (source / "config.json", *weights):
        shutil.copyfile(file, folder / file.name)
