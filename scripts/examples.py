"""Write the pages of docs/examples from a finished study, audit and repair.

    python scripts/examples.py STUDY AUDIT REPAIR

The pages leave out the pairs that they would quote, since those belong to their data sets.
"""

import argparse
import shutil
from contextlib import chdir
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from nlibias.auditing.page import audit_page
from nlibias.repairing.page import repair_page
from nlibias.reporting.report import write_report
from nlibias.runtime.files import write_text
from nlibias.runtime.records import read_record
from nlibias.stages.report import stored_study

DOCS = Path(__file__).resolve().parent.parent / "docs"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("study", "audit", "repair"):
        parser.add_argument(name, type=Path)
    folders, examples = parser.parse_args(), DOCS / "examples"

    audit = read_record(folders.audit / "audit.json", "audit", "datasets")
    write_text(examples / "audit.html", audit_page(audit, {}))
    repair = read_record(folders.repair / "repair.json", "repair", "training")
    write_text(examples / "repair.html", repair_page(repair, dict.fromkeys(repair["sets"], ())))

    with chdir(folders.study), TemporaryDirectory() as report:
        study = stored_study()
        unquoted = {"statistics": study.statistics | {"examples": []}, "explanations": None}
        write_report(replace(study, **unquoted), Path(report))
        shutil.copyfile(Path(report, "index.html"), examples / "report.html")
        shutil.copyfile(Path(report, "figures/overlap.png"), DOCS / "figures/overlap.png")


if __name__ == "__main__":
    main()
