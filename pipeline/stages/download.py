"""Step 1. Download the files of one entry of `downloads`, into data/raw/NAME.

These are the data of Rajaee et al. §2.3 and §3.1 and of Zhou and Bansal §5.1. `download_file`
checks each against its SHA-256.
"""

from nlibias.data.download import download_file
from nlibias.data.sources import File
from nlibias.runtime import paths
from nlibias.study.data.stage_files import read_plan


def main(name: str) -> None:
    files, folder = read_plan("download", name), paths.RAW / name
    folder.mkdir(parents=True, exist_ok=True)
    if not files:
        print(f"Nothing in {paths.PARAMS} reads {folder}, so it is not downloaded.")
    for index, source in enumerate(files):
        saved = download_file(File(**source), folder, f"downloads.{name}[{index}]")
        print(saved)
