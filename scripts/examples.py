"""Write the files of docs/examples from a finished study, audit or repair.

    python scripts/examples.py study FOLDER NAME
    python scripts/examples.py audit FOLDER
    python scripts/examples.py repair FOLDER

The pages leave out the pairs that they would quote, since those belong to their data sets.
"""

import shutil
from contextlib import chdir
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import typer
from nlibias.auditing.page import audit_page
from nlibias.repairing.page import repair_page

from nlibias.runtime import paths
from nlibias.runtime.files import write_text
from nlibias.runtime.records import read_record
from nlibias.study.report.page import write_report
from nlibias.study.stages.report import stored_study

EXAMPLES = Path(__file__).resolve().parent.parent / "docs/examples"
UNQUOTED = dict.fromkeys(("premise", "hypothesis"), "(left out of this example)")

app = typer.Typer(help=__doc__, add_completion=False)


@app.command()
def audit(folder: Path) -> None:
    record = read_record(folder / "audit.json", "audit", "datasets")
    write_text(EXAMPLES / "audit.html", audit_page(record, {}))


@app.command()
def repair(folder: Path) -> None:
    record = read_record(folder / "repair.json", "repair", "training")
    write_text(EXAMPLES / "repair.html", repair_page(record, {}))


@app.command()
def study(folder: Path, name: str) -> None:
    target = EXAMPLES / name
    target.mkdir(exist_ok=True)
    with chdir(folder), TemporaryDirectory() as report:
        stored = stored_study()
        explanations = {key: each | UNQUOTED for key, each in (stored.explanations or {}).items()}
        statistics = stored.statistics | {"examples": []}
        write_report(
            replace(stored, statistics=statistics, explanations=explanations), Path(report)
        )
        shutil.copyfile(Path(report, "index.html"), target / "report.html")
        for path in (paths.PARAMS, paths.SCORES, Path(report, "tables/claims.csv")):
            shutil.copyfile(path, target / path.name)


if __name__ == "__main__":
    app()
