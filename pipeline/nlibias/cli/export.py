"""`nlibias export`: the built-in challenge set as a file, for systems that run elsewhere."""

from pathlib import Path
from typing import Annotated

import typer

from nlibias.cli.options import show
from nlibias.runtime.errors import InputError, printable


def export(
    out: Annotated[
        Path, typer.Option(metavar="FILE", help="A new .csv, .tsv, .jsonl or .parquet file.")
    ] = Path("reverse.csv"),
) -> None:
    """Write the reverse challenge set, with ids."""
    from nlibias.data.challenge.build import reverse_set
    from nlibias.runtime.files import replacing

    pairs = reverse_set()
    writers = {
        ".csv": lambda path: pairs.to_csv(path, index=False),
        ".tsv": lambda path: pairs.to_csv(path, sep="\t", index=False),
        ".jsonl": lambda path: pairs.to_json(path, orient="records", lines=True),
        ".parquet": lambda path: pairs.to_parquet(path, index=False),
    }
    if out.suffix.lower() not in writers:
        raise InputError(f"--out {out} must end in one of {', '.join(writers)}.")
    with replacing(out) as temporary:
        writers[out.suffix.lower()](temporary)
        if out.exists() and (out.is_dir() or out.read_bytes() != temporary.read_bytes()):
            raise InputError(f"{out} exists, and would be lost. Choose another --out.")
    show(
        f"Wrote {len(pairs):,} rule-generated pairs to {printable(str(out))}. Score predictions "
        "that keep their ids with `nlibias audit --data reverse --predictions FILE`."
    )
