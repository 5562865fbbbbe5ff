"""Which of the papers' tables and figures a report has, how its set-up differs, and its runs."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from nlibias.core.methods import schedule_of
from nlibias.render.style import NO_VALUE
from nlibias.render.table import Row
from nlibias.runtime import paths
from nlibias.study.folder.plans import BY_OTHER_CODE, plan_of
from nlibias.study.params.settings import Settings
from nlibias.study.profiles.departures import paper_settings
from nlibias.study.profiles.params_text import differences
from nlibias.study.report.caveats import file_of
from nlibias.study.report.claims import RAJAEE, ZHOU_BANSAL
from nlibias.study.report.contents import ReportTable, Study, published_arms
from nlibias.study.scores.results import Arm

# Each paper's tables and figures, with what they show, and their keys on the page.
_ITEMS = {
    RAJAEE: {
        "Table 1": ("example pairs", "t:rajaee_1"),
        "Table 2": ("debiasing methods", "t:rajaee_2"),
        "Table 3": ("accuracy by overlap and label", "t:rajaee_3"),
        "Table 4": ("forgettables without a minority", "t:rajaee_4"),
        "Table 5": ("zero- and few-shot prompts", "t:rajaee_5"),
        "Figure 1": ("confidence by overlap", "f:rajaee_1"),
        "Figure 2": ("the pairs over the bins", "f:rajaee_2"),
        "Figure 3": ("methods across the bins", "f:rajaee_3"),
        "Figure 4": ("the training set and its forgettables", "f:rajaee_4"),
    },
    ZHOU_BANSAL: {
        "Tables 1 and 5, Figures 1 and 2": ("examples, phrases and diagrams", ""),
        "Table 2": ("added data against CWB, BiLSTM", "t:zhou_2"),
        "Table 3": ("embedding debiasing", "t:zhou_3"),
        "Table 4": ("bag of words with HEX", "t:zhou_4"),
        "Table 6": ("added data against WOB, BiLSTM", "t:zhou_6"),
        "Table 7": ("added data against CWB, BERT", "t:zhou_7"),
        "Table 8": ("added data against WOB, BERT", "t:zhou_8"),
        "Figure 3": ("LIME on a balanced set", "f:zhou_3"),
        "Figure 4": ("LIME on a stress test", "f:zhou_4"),
    },
}
_WHY_NOT = {
    "": "no: they hold no result",
    "t:rajaee_1": "no: a study's folder keeps no sentence of its data",
}
_ROWS_OF = {"f:rajaee_3": "rajaee_2"}  # the table whose models a figure draws
# The rows that have a gold label, in each set as it was released.
_WHOLE_SETS = {paths.TRAIN: 392_702, paths.MATCHED: 9_815, paths.MISMATCHED: 9_832}
_WHOLE_SETS |= {"snli": 569_033, "hans": 30_000, "wanli": 5_000}


def _extent(study: Study, key: str, shown: Collection[str]) -> str:
    """Say whether the page has a table or figure, and how many of the paper's models are in it."""
    if key not in shown:
        return _WHY_NOT.get(key, "no: its runs are not here")
    table = _ROWS_OF.get(key, key.removeprefix("t:"))
    if not (theirs := published_arms(table)):
        return "yes"
    finished = study.finished(study.lineup.tables[table])
    ours = {study.published_arm(table, arm) for arm in finished} & theirs
    if not ours:
        return "no: its runs are not here"
    stand_ins = sorted({a.backbone for a in finished if study.in_papers(table, a) != a.backbone})
    instead = f", with {' and '.join(stand_ins)} in place of its own" if stand_ins else ""
    extent = "yes" if ours == theirs else f"in part: {len(ours)} of its {len(theirs)} models"
    return extent + instead


def contents_table(study: Study, shown: Collection[str]) -> ReportTable:
    """`shown` has the keys of the tables and figures that the page has."""
    heads = ["Paper", "Its", "Shows", "In this report"]
    title, sources = "The papers' tables and figures", (study.train, study.settings.splits.test)
    table = ReportTable(title, heads, name="paper_items", sources=sources, labels=4, prose=(2, 3))
    for paper, items in _ITEMS.items():
        for item, (what, key) in items.items():
            entries = [paper, item, what, _extent(study, key, shown)]
            table.rows.append(Row(entries))
            table.for_csv.append({"paper": paper, "item": item, "shows": what, "here": entries[3]})
    return table


def _data_differences(study: Study) -> Iterator[tuple[str, str, str]]:
    for name, whole in _WHOLE_SETS.items():
        if facts := study.statistics["datasets"].get(name):
            rows = facts["rows"]
            if name == study.train:
                rows -= study.statistics["training_rows"].get("not_sampled", 0)
            if rows != whole:
                ours = f"{rows:,} rows of {file_of(study, name)}"
                yield study.stand_ins.shown_set(name), f"{whole:,} rows", ours


def _settings_of(study: Study, arm: Arm) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return the plan and the number of seeds of an arm in the profile `paper`, and here."""
    paper, run = paper_settings(), paths.Run(*arm, seed=0)
    usual = "bert" if arm.backbone in study.settings.transformers else "bilstm"
    backbone = arm.backbone if arm.backbone in paper.backbones else usual
    listed = [run[:2] for run in paper.scored_runs()]
    # A paper has some methods for one of its models only, whose start and seeds then count.
    theirs = plan_of(paper, run._replace(backbone=usual))
    theirs |= plan_of(paper, run._replace(backbone=backbone))
    theirs["seeds"] = listed.count((backbone, arm.method)) or listed.count((usual, arm.method))
    recorded = next((record.plan for record in study.records if record.run[:2] == arm), None)
    ours = (recorded or plan_of(study.settings, run)) | {"seeds": study.results.seeds[arm]}
    keys = [key for key in theirs if key in ours and (key != "seeds" or theirs[key])]
    return {key: theirs[key] for key in keys}, {key: ours[key] for key in keys}


def _listed(settings: list[tuple[str, Any]]) -> str:
    shown = [(key.rpartition(".")[2], value) for key, value in settings if value is not None]
    texts = (
        f"{key}: {str(value).lower() if isinstance(value, bool) else value}" for key, value in shown
    )
    return ", ".join(texts) or "the defaults"


def _both_sides(changes: list[tuple[str, Any, Any]]) -> tuple[str, str]:
    theirs = _listed([(key, value) for key, value, _ in changes])
    return theirs, _listed([(key, value) for key, _, value in changes])


def _model_differences(study: Study) -> Iterator[tuple[str, str, str]]:
    alike = defaultdict(list)
    for arm in study.results.arms:
        if not study.lineup.is_papers(arm.method) or arm.method in study.settings.in_batches:
            continue
        if changes := list(differences(*_settings_of(study, arm))):
            alike[arm.backbone, *_both_sides(changes)].append(arm.method)
    for (backbone, theirs, ours), methods in alike.items():
        yield f"{backbone}: {', '.join(methods)}", theirs, ours


def _forgettables_schedule(settings: Settings) -> dict[str, Any]:
    """Return the schedule with each null spelled out, since `clip: null` is not the default."""
    helper = settings.forgettables
    schedule = schedule_of(settings.backbones[helper.backbone].training, helper)
    return {key: "null" if value is None else value for key, value in schedule}


def _forgettables_differences(study: Study) -> Iterator[tuple[str, str, str]]:
    """Compare the model that marks the forgettables with the one in Yaghoobzadeh et al.'s code."""
    settings, name = study.settings, "The forgettables' model"
    kinds = {settings.method(arm.method).rows["kind"] for arm in study.results.arms}
    if "forgettables" not in kinds:
        return
    backbone = settings.forgettables.backbone
    ours = f"the transformer {backbone}"
    if encoder := settings.encoders.get(backbone):
        ours = f"vectors: {Path(encoder.vectors).name}, for words in lower case"
    yield name, "vectors: GloVe 42B, for words in their own case", ours
    theirs = _forgettables_schedule(paper_settings())
    if changes := list(differences(theirs, _forgettables_schedule(settings))):
        yield name, *_both_sides(changes)


def set_up_table(study: Study) -> ReportTable:
    """It has no rows if the study is on another task."""
    note = (
        "The papers' side is the profile `paper`, which also fills in what they leave open. A "
        "setting that is listed on one side only has its default on the other."
    )
    heads, title = ["Data set or model", "The papers", "Here"], "How the set-up differs"
    sources = tuple(name for name in _WHOLE_SETS if name in study.settings.datasets)
    table = ReportTable(
        title, heads, name="set_up", note=note, sources=sources, labels=3, prose=(0, 1, 2)
    )
    if not study.settings.has_own_task:
        models = (*_model_differences(study), *_forgettables_differences(study))
        for entries in (*_data_differences(study), *models):
            table.rows.append(Row(entries))
            table.for_csv.append(dict(zip(("of", "papers", "here"), entries, strict=True)))
    return table


def runs_table(study: Study) -> ReportTable:
    """Return where each backbone's runs were made. The CSV file has a line for each run."""
    heads = ["Backbone", "Commit", "Device", "Precision", "Runs", "Minutes of training"]
    table = ReportTable("The runs", heads, name="runs", sources=(study.train,), labels=4)
    columns = ["backbone", "method", "seed", "weights", "parent", "commit", "device_name"]
    columns += ["threads", "precision", "steps", "seconds", "finished"]
    seconds = defaultdict(list)
    for record in study.records:
        if study.settings.trained_as(record.method) == record.method:
            commit = record.commit and record.commit[:7] + record.commit[40:]
            made = BY_OTHER_CODE["made_by"] if record.plan == BY_OTHER_CODE else commit
            where = (made, record.device_name, record.precision)
            seconds[record.backbone, *(part or NO_VALUE for part in where)].append(record.seconds)
            table.for_csv.append({column: getattr(record, column) for column in columns})
    for entries, times in seconds.items():
        minutes = f"{sum(filter(None, times)) / 60:,.0f}" if any(times) else NO_VALUE
        table.rows.append(Row([*entries, f"{len(times):,}", minutes]))
    return table
