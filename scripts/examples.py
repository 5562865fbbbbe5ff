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

from nlibias.auditing import report as audit_report
from nlibias.auditing.record import AuditRecord
from nlibias.render.html import to_html
from nlibias.repairing import report as repair_report
from nlibias.repairing.record import RepairRecord
from nlibias.runtime import paths
from nlibias.runtime.files import write_text
from nlibias.study.report.page import write_report
from nlibias.study.stages.report import stored_study

EXAMPLES = Path(__file__).resolve().parent.parent / "docs/examples"
UNQUOTED = dict.fromkeys(("premise", "hypothesis"), "(left out of this example)")

app = typer.Typer(help=__doc__, add_completion=False)


@app.command()
def audit(folder: Path) -> None:
    record = AuditRecord.read(folder / "audit.json")
    write_text(EXAMPLES / "audit.html", to_html(audit_report.page(record)))


@app.command()
def repair(folder: Path) -> None:
    record = RepairRecord.read(folder / "repair.json")
    write_text(EXAMPLES / "repair.html", to_html(repair_report.page(record)))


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
