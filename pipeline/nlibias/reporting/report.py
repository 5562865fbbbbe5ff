"""Write the pipeline's report: metrics, tables, figures and the page."""

from pathlib import Path

import pandas as pd

from nlibias.reporting import figures
from nlibias.reporting.caveats import caveat, kinds_in_words, training_set
from nlibias.reporting.claims import claims, claims_table
from nlibias.reporting.data_tables import datasets_table, examples_table, words_table
from nlibias.reporting.findings import findings, metrics, warnings
from nlibias.reporting.lime_figures import lime_plots
from nlibias.reporting.page import TEMPLATES, data_url, render, to_png
from nlibias.reporting.score_tables import further_tables, rajaee_tables, zhou_tables
from nlibias.reporting.study import Study
from nlibias.reporting.table import LATEX_DOCUMENT, ReportTable
from nlibias.reporting.twins_table import twins_table
from nlibias.runtime.files import write_json, write_text

# The page's sections, each with its tables (t) and figures (f) in order.
_SECTIONS = {
    "Looking at the Overlooked (Rajaee et al. 2022)": "t:rajaee_1 f:rajaee_1 t:rajaee_2 f:rajaee_2 "
    "t:rajaee_3 f:rajaee_3 f:rajaee_4 t:rajaee_4 t:rajaee_5",
    "Towards Robustifying NLI Models (Zhou and Bansal 2020)": "t:zhou_words t:zhou_2 t:zhou_6 "
    "t:zhou_7 t:zhou_8 t:zhou_3 t:zhou_4 f:zhou_3 f:zhou_4",
    "Remedies for the reverse bias": "f:tradeoff t:remedies t:auc",
    "Every model": "t:all_models t:twins t:other_scores t:cells t:datasets",
    "Evidence for the claims": "t:claims",
}


def _write_tables(tables: list[ReportTable], study: Study, folder: Path) -> None:
    for table in tables:
        beside = caveat(study, table.sources)
        write_text(
            folder / f"{table.name}.csv", table.to_csv(study.settings.kind_of(*table.sources))
        )
        write_text(folder / f"{table.name}.md", table.to_markdown(beside))
        write_text(folder / f"{table.name}.tex", table.to_latex(beside))
    inputs = "\n".join(rf"\input{{{table.name}}}" for table in tables)
    write_text(folder / "all.tex", LATEX_DOCUMENT % inputs)


def _write_figure(plot: figures.Plot, folder: Path) -> str:
    """Write the PNG and the PDF, and return the image for the page."""
    png = to_png(plot.figure)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"{plot.name}.png").write_bytes(png)
    plot.figure.savefig(folder / f"{plot.name}.pdf", metadata={"CreationDate": None})
    return data_url(png)


def _write_dvc_plot(study: Study, path: Path) -> None:
    arm, kind = study.baselines()[0], study.settings.kind_of(*study.behind_overlap)
    rows = [
        # DVC's plots need a number on the x axis: each bin stands at its middle.
        {"data": kind, "system": str(arm), "bin": name, "overlap": middle}
        | {label: cell["accuracy"] for label, cell in cells.items()}
        for (name, cells), middle in zip(
            figures.overlap_of(study, arm).items(), (0, 10, 30, 50, 70, 90, 100), strict=True
        )
    ]
    write_text(
        path, pd.DataFrame(rows).to_csv(index=False, float_format="%.4f", lineterminator="\n")
    )


def write_report(study: Study, folder: Path) -> None:
    verdicts = claims(study)
    tables = [
        examples_table(study),
        *rajaee_tables(study),
        words_table(study),
        *zhou_tables(study),
        *further_tables(study),
        twins_table(study),
        datasets_table(study),
        claims_table(study, verdicts),
    ]
    tables = [table for table in tables if table.rows]
    drawn = [
        figures.overlap_plot(study),
        figures.confidence_plot(study),
        figures.distribution_plot(study),
        figures.methods_plot(study),
        figures.forgettables_plot(study),
        figures.tradeoff_plot(study),
        *lime_plots(study),
    ]
    plots = [figures.finish(plot, caveat(study, plot.sources)) for plot in drawn]

    _write_tables(tables, study, folder / "tables")
    images = {plot.name: _write_figure(plot, folder / "figures") for plot in plots}
    _write_dvc_plot(study, folder / "plots" / "overlap.csv")
    items: dict[str, ReportTable | figures.Plot] = {f"t:{table.name}": table for table in tables}
    items |= {f"f:{plot.name}": plot for plot in plots}
    page = render(
        TEMPLATES / "report.html",
        study=study,
        findings=list(findings(study)),
        warnings=list(warnings(study)),
        claims=verdicts,
        items=items,
        images=images,
        caveats={key: caveat(study, item.sources) for key, item in items.items()},
        kinds=kinds_in_words(study, tuple(study.settings.datasets)),
        training_set=training_set(study),
        sections={title: keys.split() for title, keys in _SECTIONS.items()},
    )
    write_text(folder / "index.html", page)
    write_json(folder / "metrics.json", metrics(study))
