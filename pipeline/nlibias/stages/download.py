"""Download the files of one entry of `downloads`."""

from pathlib import Path

from nlibias.common import paths
from nlibias.common.params import load_settings
from nlibias.data.download import download_file


def main(name: str) -> None:
    settings, folder = load_settings(), paths.RAW / name
    used = [Path(dataset.path) for dataset in settings.datasets.values()]
    used += [Path(encoder.vectors) for encoder in settings.encoders.values()]
    folder.mkdir(parents=True, exist_ok=True)
    if not any(folder in (path, *path.parents) for path in used):
        print(f"Nothing in {paths.PARAMS} reads {folder}, so it is not downloaded.")
        return
    for index, source in enumerate(settings.downloads[name]):
        print(download_file(source, folder, f"downloads.{name}[{index}]"))
