"""Write the pipeline's report: metrics, tables, figures and the page."""

import io
from pathlib import Path

import pandas as pd
from ruamel.yaml import YAML

from nlibias.reporting import figures
from nlibias.reporting.caveats import caveat, kinds_in_words, training_set
from nlibias.reporting.claims import claims, claims_table, summary_tables, tally
from nlibias.reporting.data_tables import datasets_table, examples_table, words_table
from nlibias.reporting.figure_files import write_figure
from nlibias.reporting.findings import findings, gaps, warnings
from nlibias.reporting.hex_tables import hex_tables
from nlibias.reporting.latex import LATEX_DOCUMENT, to_latex
from nlibias.reporting.lime_figures import lime_plots
from nlibias.reporting.own_tables import own_tables
from nlibias.reporting.page import TEMPLATES, data_url, render
from nlibias.reporting.ranking import Ranking
from nlibias.reporting.study import Study
from nlibias.reporting.study_tables import further_tables, rajaee_tables, zhou_tables
from nlibias.reporting.table import ReportTable
from nlibias.reporting.twins_table import twins_table
from nlibias.runtime.files import write_text
from nlibias.study.data_kinds import REAL
from nlibias.study.metrics import write_method_metrics


def _sections(study: Study) -> dict[str, list[str]]:
    """The page's later sections, each with its tables (t) and figures (f) in order."""
    own = [*study.settings.tables, *(f"slices_{name}" for name in study.settings.datasets)]
    sections = {
        "Your tables": " ".join(f"t:{name}" for name in own),
        "Methods beyond the two papers": "t:other_methods f:other_methods",
        "Looking at the Overlooked (Rajaee et al. 2022)": "t:rajaee_1 f:rajaee_1 t:rajaee_2 "
        "f:rajaee_2 t:rajaee_3 f:rajaee_3 f:rajaee_4 t:rajaee_4 t:rajaee_5",
        "Towards Robustifying NLI Models (Zhou and Bansal 2020)": "t:zhou_words t:zhou_2 t:zhou_6 "
        "t:zhou_7 t:zhou_8 t:zhou_3 t:zhou_4 f:zhou_3 f:zhou_4",
        "Where HEX's gain comes from": "t:hex_effects t:hex_arms t:hex_auc",
        "Remedies for the reverse bias": "f:tradeoff t:remedies t:auc",
        "Every model": "t:all_models t:twins t:other_scores t:cells t:datasets",
        "Evidence for the claims": "t:claims",
    }
    return {title: keys.split() for title, keys in sections.items()}


def _write_tables(tables: list[ReportTable], study: Study, folder: Path) -> None:
    for table in tables:
        beside = caveat(study, table.sources)
        write_text(
            folder / f"{table.name}.csv", table.to_csv(study.settings.kind_of(*table.sources))
        )
        write_text(folder / f"{table.name}.md", table.to_markdown(beside))
        write_text(folder / f"{table.name}.tex", to_latex(table, beside))
    inputs = "\n".join(rf"\input{{{table.name}}}\clearpage" for table in tables)
    write_text(folder / "all.tex", LATEX_DOCUMENT % inputs)


def _write_figure(plot: figures.Plot, study: Study, folder: Path) -> str:
    """Return the image for the page."""
    is_real = study.settings.kind_of(*plot.sources) == REAL
    warning = "" if is_real else kinds_in_words(study, plot.sources)
    return data_url(write_figure(plot, caveat(study, plot.sources), warning, folder))


def _write_curves(study: Study, path: Path) -> None:
    table = study.histories.copy()
    table.insert(0, "data", study.settings.kind_of(study.train, study.settings.splits.dev))
    write_text(path, table.to_csv(index=False, lineterminator="\n"))


def _settings_text(study: Study) -> str:
    yaml, text = YAML(typ="safe"), io.StringIO()
    yaml.width, yaml.sort_base_mapping_type_on_output = 120, False  # type: ignore[assignment]
    yaml.dump(study.settings.model_dump(mode="json", exclude_unset=True), text)
    return text.getvalue()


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
    verdicts, ranking = claims(study), Ranking(study)
    tables = [
        *summary_tables(study, verdicts),
        ranking.table(),
        *own_tables(study),
        examples_table(study),
        *rajaee_tables(study),
        words_table(study),
        *zhou_tables(study),
        *hex_tables(study),
        *further_tables(study),
        twins_table(study),
        datasets_table(study),
        claims_table(study, verdicts),
    ]
    tables = [table for table in tables if table.rows]
    plots = [
        figures.overlap_plot(study),
        figures.confidence_plot(study),
        figures.distribution_plot(study),
        *figures.methods_plots(study),
        figures.forgettables_plot(study),
        figures.tradeoff_plot(study),
        *lime_plots(study),
    ]

    _write_tables(tables, study, folder / "tables")
    images = {plot.name: _write_figure(plot, study, folder / "figures") for plot in plots}
    _write_dvc_plot(study, folder / "plots" / "overlap.csv")
    _write_curves(study, folder / "plots" / "curves.csv")
    items: dict[str, ReportTable | figures.Plot] = {f"t:{table.name}": table for table in tables}
    items |= {f"f:{plot.name}": plot for plot in plots}
    sections = {title: [k for k in keys if k in items] for title, keys in _sections(study).items()}
    page = render(
        TEMPLATES / "report.html",
        study=study,
        findings=list(findings(study)),
        warnings=list(warnings(study)),
        tally=tally(verdicts),
        items=items,
        images=images,
        caveats={key: caveat(study, item.sources) for key, item in items.items()},
        kinds=kinds_in_words(study, tuple(study.settings.datasets)),
        training_set=training_set(study),
        sections={title: keys for title, keys in sections.items() if keys},
        best=list(ranking.verdicts()),
        gaps=list(gaps(study)),
        settings=_settings_text(study),
    )
    write_text(folder / "index.html", page)
    write_method_metrics(study.settings, study.results, folder / "metrics")


def summary(study: Study, folder: Path) -> str:
    """For the terminal."""
    lines = [f"{kinds_in_words(study, tuple(study.settings.datasets))} {training_set(study)}"]
    lines += [tally(claims(study)), *findings(study), *Ranking(study).verdicts(), *gaps(study)]
    lines += [f"Warning: {warning}" for warning in warnings(study)]
    return "\n".join([*lines, f"Open {folder / 'index.html'}"])
