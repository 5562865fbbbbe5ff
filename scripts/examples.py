"""Write the pages of docs/examples but a study's, which `nlibias report DIR` draws.

    python scripts/examples.py repair FOLDER       # from a finished repair
    python scripts/examples.py audits MNLI_FILE    # runs two audits, and draws the README's figure

The pages leave out the real pairs that they would quote, since those belong to their data sets.
"""

from contextlib import chdir
from pathlib import Path

import typer

import nlibias
from nlibias.auditing import report as audit_report
from nlibias.auditing.record import AuditRecord
from nlibias.render.document import Figure, Linked
from nlibias.render.html import to_html
from nlibias.repairing import report as repair_report
from nlibias.repairing.record import RepairRecord
from nlibias.runtime.files import write_text

EXAMPLES = Path(__file__).resolve().parent.parent / "docs/examples"
MODEL = "cross-encoder/nli-MiniLM2-L6-H768"

app = typer.Typer(help=__doc__, add_completion=False)


@app.command()
def audits(mnli: Path) -> None:
    write_text(EXAMPLES / "first-audit.html", nlibias.audit(MODEL)._page())
    with chdir(mnli.parent):  # so that the page's command names no folder
        result = nlibias.audit(MODEL, mnli.name, out="audit")
        record = AuditRecord.read(Path("audit/audit.json"))  # which holds no pair
    page = audit_report.page(record, result._step)
    write_text(EXAMPLES / "audit.html", to_html(page))
    linked = (block for each in page.blocks if isinstance(each, Linked) for block in each.blocks)
    figure = next(block for block in linked if isinstance(block, Figure))
    (EXAMPLES.parent / "figures/both_biases.png").write_bytes(figure.png())


@app.command()
def repair(folder: Path) -> None:
    record = RepairRecord.read(folder / "repair.json")
    write_text(EXAMPLES / "repair.html", to_html(repair_report.page(record, folder.name)))


if __name__ == "__main__":
    app()
