"""`nlibias export`: a built-in set as a file, for systems that run elsewhere."""

from pathlib import Path
from typing import Annotated

import typer

from nlibias.cli.options import option
from nlibias.runtime.errors import InputError, show, suggest


def export(
    data: Annotated[str, typer.Option(metavar="NAME", help="`reverse` or `twins`.")] = "reverse",
    out: Annotated[
        Path | None,
        option("--out", "FILE", "A new .csv, .tsv, .jsonl or .parquet file. Default: NAME.csv."),
    ] = None,
) -> None:
    """Write a built-in set, with ids: the reverse challenge set, or a first audit's twins."""
    from nlibias.auditing.test_sets import REVERSE, TWINS, built_in
    from nlibias.runtime.files import replacing
    from nlibias.runtime.outputs import check_replaceable, locked_output

    if data not in (REVERSE, TWINS):
        raise InputError(f"--data {data} is no built-in set. {suggest(data, (REVERSE, TWINS))}")
    pairs, out = built_in(data), out or Path(f"{data}.csv")
    writers = {
        ".csv": lambda path: pairs.to_csv(path, index=False),
        ".tsv": lambda path: pairs.to_csv(path, sep="\t", index=False),
        ".jsonl": lambda path: pairs.to_json(path, orient="records", lines=True),
        ".parquet": lambda path: pairs.to_parquet(path, index=False),
    }
    if out.suffix.lower() not in writers:
        raise InputError(f"--out {out} must end in one of {', '.join(writers)}.")
    with locked_output(out), replacing(out) as temporary:
        writers[out.suffix.lower()](temporary)
        check_replaceable(out, lambda path: path.read_bytes() == temporary.read_bytes(), "that set")
    show(
        f"Wrote {len(pairs):,} rule-generated pairs to {out}. Score predictions "
        f"that keep their ids with `nlibias audit --data {data} --predictions FILE`."
    )
