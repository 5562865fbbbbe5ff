"""Write the pipeline's report: metrics, tables, figures and the page."""

import io
import shlex
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

import pandas as pd
from ruamel.yaml import YAML

from nlibias.core.labels import BINARY
from nlibias.render.document import (
    Banner,
    Block,
    Details,
    Document,
    Figure,
    Heading,
    Item,
    Items,
    Listing,
    NextStep,
    Paragraph,
    Span,
    with_note,
)
from nlibias.render.html import to_html
from nlibias.render.latex import LATEX_DOCUMENT, to_latex
from nlibias.render.markdown import to_markdown
from nlibias.render.table import Table
from nlibias.runtime.files import write_text
from nlibias.study.evaluation.metrics import write_method_metrics
from nlibias.study.params.backbones import TransformerBackbone
from nlibias.study.params.data_kinds import GENERATED, MIXED, REAL
from nlibias.study.report import figures
from nlibias.study.report.caveats import caveat, kinds_in_words, training_set
from nlibias.study.report.claims import claims, claims_table, decided, summary_tables, tally
from nlibias.study.report.contents import ReportTable, Study
from nlibias.study.report.figures import lime_plots, write_figure
from nlibias.study.report.findings import findings, gaps, warnings
from nlibias.study.report.ranking import Ranking
from nlibias.study.report.set_up import contents_table, runs_table, set_up_table
from nlibias.study.report.tables import (
    datasets_table,
    examples_table,
    further_tables,
    hex_tables,
    own_tables,
    rajaee_tables,
    shortcut_tables,
    twins_table,
    words_table,
    zhou_tables,
)
from nlibias.study.report.threshold import threshold_plots, threshold_table
from nlibias.study.report.verdicts import Claim

PAGE = "index.html"
_ON_GENERATED = "The rules for the papers' claims, tried on generated data"


class _Shown(NamedTuple):
    title: str
    block: Table | Figure

    @property
    def link(self) -> Span:
        anchor = f"table-{self.block.name}" if isinstance(self.block, Table) else self.block.anchor
        short = self.title.replace("Rajaee et al., ", "").replace("Zhou and Bansal, ", "")
        return Span(short, "a", anchor)


def _sections(study: Study) -> dict[str, list[str]]:
    """Return the page's later sections, each with its tables (t) and figures (f) in order."""
    users = [*study.settings.tables, *(f"slices_{name}" for name in study.settings.datasets)]
    users += [f"shortcut_{name}" for name in study.settings.shortcuts]
    sections = {
        "What this report has of the papers": "t:paper_items t:set_up t:runs",
        "More than a moved threshold?": "f:threshold t:threshold",
        "Your tables": " ".join(f"t:{name}" for name in users),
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
        noted = with_note(table, caveat(study, table.sources))
        data_kind = study.settings.kind_of(*table.sources)
        write_text(folder / f"{table.name}.csv", table.to_csv(data_kind))
        write_text(folder / f"{table.name}.md", to_markdown(Document([noted])))
        write_text(folder / f"{table.name}.tex", to_latex(noted))
    inputs = "\n".join(rf"\input{{{table.name}}}\clearpage" for table in tables)
    write_text(folder / "all.tex", LATEX_DOCUMENT % inputs)


def _write_figure(plot: figures.Plot, study: Study, folder: Path) -> Figure:
    """Write a figure's files, and return it for the page."""
    is_real = study.settings.kind_of(*plot.sources) == REAL
    warning = "" if is_real else kinds_in_words(study, plot.sources)
    beside = caveat(study, plot.sources)
    png = write_figure(plot, beside, warning, folder)
    description, width = f"{plot.title}. {plot.caption} {beside}", plot.figure.get_figwidth() * 96
    return Figure(lambda: png, description, anchor=f"figure-{plot.name}", width=int(width))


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
    arm = study.with_cells(study.baselines())[0]
    kind, by_bin = study.settings.kind_of(*study.overlap_datasets), figures.overlap_of(study, arm)
    middles = (0, 10, 30, 50, 70, 90, 100)  # of the bins, since DVC plots numbers on the x axis
    rows = [
        {"data": kind, "system": str(arm), "bin": name, "overlap": middle}
        | {label: cells[label].accuracy for label in BINARY}
        for (name, cells), middle in zip(by_bin.items(), middles, strict=True)
    ]
    table = pd.DataFrame(rows)
    write_text(path, table.to_csv(index=False, float_format="%.4f", lineterminator="\n"))


def _opening(study: Study) -> Iterator[Block]:
    """Yield the title, and what a reader must know before any number."""
    settings, used = study.settings, {arm.backbone for arm in study.results.arms}
    backbones = [
        f"{name} is {backbone.model}."
        if isinstance(backbone, TransformerBackbone)
        else f"{name} takes its word vectors from {backbone.vectors}."
        for name, backbone in settings.backbones.items()
        if name in used
    ]
    yield Heading("Lexical shortcuts in NLI models", 1)
    profile = f"Profile {settings.profile}, {settings.data_kind} data."
    yield Paragraph(" ".join([profile, *backbones]), "note")
    warned = {}
    if settings.data_kind == GENERATED:
        warned["This run used generated data."] = (
            "A grammar wrote the pairs, with the biases planted, so its sets have names that begin "
            "with toy_, and no published number stands beside them. The run shows that the "
            "machinery works, and is no evidence about the papers."
        )
    elif settings.data_kind == MIXED:
        kinds = kinds_in_words(study, tuple(settings.used_datasets))
        warned["Some of this run's data are generated."] = (
            f"{kinds} Each table and figure says which it rests on."
        )
    if missing := list(gaps(study)):
        warned["This report is partial."] = " ".join(["Tables mark each gap.", *missing])
    for lead, text in warned.items():
        yield Paragraph([Span(lead, "strong"), f" {text}"], "warning")


def _next_step(study: Study) -> NextStep:
    if study.settings.data_kind == GENERATED:
        reason = (
            "Run the papers' own models on real data. This fetches it, and says what that costs."
        )
        return NextStep(reason, "nlibias profile reduced\nnlibias run fetch\nnlibias run --dry")
    if study.folder:
        reason = (
            "Add a seed: run it in a repository with this study's params.yaml and data, and "
            "publish it to this folder."
        )
        folder = shlex.quote(study.folder)
        return NextStep(reason, f"nlibias run --seed N\nnlibias publish {folder}")
    reason = "Add a method or a seed to params.yaml. Only what that affects is run again."
    return NextStep(reason, "dvc exp run --name mine\nnlibias compare HEAD mine")


def _page(
    study: Study, shown: Mapping[str, _Shown], verdicts: list[Claim], ranking: Ranking
) -> Document:
    """`shown` has each table and figure under its key in `_sections`."""

    def blocks_of(*keys: str) -> list[Block]:
        return [shown[key].block for key in keys if key in shown]

    sections = {title: [k for k in keys if k in shown] for title, keys in _sections(study).items()}
    contents, later = [], list[Block]()
    for number, title in enumerate(filter(sections.get, sections), 1):
        links = [piece for key in sections[title] for piece in (" · ", shown[key].link)]
        contents.append(Item([Span(title, "a", f"section-{number}"), ": ", *links[1:]]))
        later += [Heading(title, anchor=f"section-{number}"), *blocks_of(*sections[title])]
    evidence = Span("a rule and its evidence", "a", "table-claims")
    made = f"Made at commit {study.commit}" if study.commit else "Made before any git commit"
    if study.folder:
        made = "Drawn from the predictions in this folder. The table of runs has their commits"
    is_generated = study.settings.data_kind == GENERATED
    cautions: list[Block] = [Paragraph(text, "warning") for text in warnings(study)]
    blocks: list[Block] = [
        *_opening(study),
        Banner(tally(verdicts), "open", list(decided(verdicts))),
        *blocks_of("f:overlap"),
        Items(list(map(Item, findings(study)))),
        _next_step(study),
        Heading(_ON_GENERATED if is_generated else "Do the papers' claims hold?", anchor="claims"),
        Paragraph(["Each verdict rests on ", evidence, "."]),
        *blocks_of("t:rajaee_claims", "t:zhou_claims"),
        *([Heading("Before you trust these numbers")] if cautions else []),
        *cautions,
        Heading("Which method is best", anchor="best"),
        Items(list(map(Item, ranking.verdicts()))),
        *blocks_of("t:ranking"),
        Heading("Contents"),
        Items([*contents, Item([Span("Settings and commit", "a", "settings")])]),
        *later,
        Heading("Settings and commit", anchor="settings"),
        Paragraph(f"{made}. {training_set(study)}"),
        Details("Every setting of params.yaml", [Listing(_settings_text(study))]),
    ]
    title = f"nlibias report: {study.settings.profile}, {study.settings.data_kind} data"
    return Document(blocks, title)


def write_report(study: Study, folder: Path) -> None:
    verdicts, ranking = claims(study), Ranking(study)
    tables = [
        *summary_tables(study, verdicts),
        ranking.table(),
        *own_tables(study),
        *shortcut_tables(study),
        examples_table(study),
        *rajaee_tables(study),
        words_table(study),
        *zhou_tables(study),
        *hex_tables(study),
        *further_tables(study),
        threshold_table(study),
        twins_table(study),
        set_up_table(study),
        runs_table(study),
        datasets_table(study),
        claims_table(study, verdicts),
    ]
    tables = [table for table in tables if table.rows]
    plots = [
        figures.overlap_plot(study),
        *figures.confidence_plots(study),
        figures.distribution_plot(study),
        *figures.methods_plots(study),
        *figures.forgettables_plots(study),
        *threshold_plots(study),
        figures.tradeoff_plot(study),
        *lime_plots(study),
    ]
    keys = [*(f"t:{table.name}" for table in tables), *(f"f:{plot.name}" for plot in plots)]
    tables.append(contents_table(study, keys))

    _write_tables(tables, study, folder / "tables")
    _write_dvc_plot(study, folder / "plots" / "overlap.csv")
    _write_curves(study, folder / "plots" / "curves.csv")
    shown = {f"t:{t.name}": _Shown(t.title, with_note(t, caveat(study, t.sources))) for t in tables}
    for plot in plots:
        shown[f"f:{plot.name}"] = _Shown(plot.title, _write_figure(plot, study, folder / "figures"))
    write_text(folder / PAGE, to_html(_page(study, shown, verdicts, ranking)))
    write_method_metrics(study.settings, study.results, folder / "metrics")


def summary(study: Study, page: Path) -> str:
    """Return what the terminal shows."""
    lines = [f"{kinds_in_words(study, tuple(study.settings.used_datasets))} {training_set(study)}"]
    lines += [tally(claims(study)), *findings(study), *Ranking(study).verdicts(), *gaps(study)]
    lines += [f"Warning: {warning}" for warning in warnings(study)]
    return "\n".join([*lines, f"Open {page}"])
