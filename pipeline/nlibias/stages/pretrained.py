"""Fetch one transformer's weights and tokenizer, so that every later stage runs offline."""

import shutil

from nlibias.common import paths
from nlibias.common.errors import InputError
from nlibias.common.params import load_settings
from nlibias.data.download import model_folder


def main(name: str) -> None:
    settings = load_settings()
    backbone, setting = settings.transformers[name], f"transformers.{name}"
    pin = next((pin for pin in settings.pins if pin.model == backbone.model), None)
    source = model_folder(backbone.model, pin, f"{setting}.model")
    weights = sorted(source.glob("*.safetensors*")) or sorted(source.glob("pytorch_model*"))
    if not weights or not (source / "config.json").is_file():
        raise InputError(f"{setting}.model: {source} needs config.json and model.safetensors.")

    from transformers import AutoTokenizer  # slow, so not before the download has succeeded

    tokenizer = AutoTokenizer.from_pretrained(
        source, local_files_only=True, trust_remote_code=False
    )
    if len(tokenizer) <= len(tokenizer.all_special_ids):
        raise InputError(
            f"{setting}.model: {source} has no tokenizer files, so every word would be unknown. "
            "Save the tokenizer there with tokenizer.save_pretrained()."
        )
    folder = paths.PRETRAINED / name
    tokenizer.save_pretrained(folder)
    for file in (source / "config.json", *weights):
        shutil.copyfile(file, folder / file.name)
