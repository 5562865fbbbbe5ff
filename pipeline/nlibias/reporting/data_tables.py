"""Tables about the data."""

from nlibias.core.labels import BINARY, THREE_WAY
from nlibias.core.words import BINS
from nlibias.reporting.caveats import file_of, training_set
from nlibias.reporting.study import Study
from nlibias.reporting.style import percent
from nlibias.reporting.table import ReportTable, Row


def examples_table(study: Study) -> ReportTable:
    examples = study.statistics["examples"]
    return ReportTable(
        "rajaee_1",
        f"Rajaee et al., Table 1: {study.overlap_name} pairs across the range of overlap",
        "Overlap is the share of the hypothesis's words that occur in the premise.",
        ["Overlap", "Label", "Premise", "Hypothesis"],
        (study.settings.overlap_set,),
        labels=2,
        prose=(2, 3),
        rows=[
            Row([f"{r['shared']}/{r['words']}", r["label"], r["premise"], r["hypothesis"]])
            for r in examples
        ],
        for_csv=examples,
    )


def words_table(study: Study) -> ReportTable:
    counts, rows = study.statistics["words"], []
    for word in counts:
        total = sum(word[label] for label in THREE_WAY)
        shares = [percent(word[label] / total) for label in THREE_WAY]
        rows.append(Row([word["marks"], word["word"], f"{total:,}", *shares]))
    return ReportTable(
        "zhou_words",
        "Zhou and Bansal, appendix B: hypothesis words that give the label away",
        "For each label, the training set's most frequent words whose hypotheses have it more "
        "than half the time, with each label's share in percent. The five CWB words are always "
        "listed. Published: no, any, never and anything lead for contradiction; not has 45.3%.",
        ["Marks", "Word", "Hypotheses", *(label.capitalize() for label in THREE_WAY)],
        (study.train,),
        labels=2,
        rows=rows,
        for_csv=counts,
    )


def datasets_table(study: Study) -> ReportTable:
    note = (
        "Each bin shows entailments / non-entailments. Trained on counts the pairs that are, word "
        f"for word, in the training rows. {training_set(study)}"
    )
    heads = ["Data set", "Data", "Rows", "Trained on", *BINS, "Dropped", "File"]
    sources, texts = tuple(study.settings.datasets), (len(heads) - 2, len(heads) - 1)
    table = ReportTable("datasets", "The data sets", note, heads, sources, labels=2, prose=texts)
    trained_on = study.statistics["seen"]["training"]
    trained_on = trained_on | {study.train: study.statistics["training_rows"]["used"]}
    for name, facts in study.statistics["datasets"].items():
        cells = [" / ".join(f"{facts['cells'][b][label]:,}" for label in BINARY) for b in BINS]
        dropped = "; ".join(f"{n:,} {reason}" for reason, n in facts["dropped"].items() if n)
        kind, file = study.settings.kind_of(name), file_of(study, name)
        counts = (f"{n:,}" for n in (facts["rows"], trained_on.get(name, 0)))
        table.rows.append(
            Row([study.stand_ins.shown_set(name), kind, *counts, *cells, dropped or "0", file])
        )
        table.for_csv += [
            {"dataset": name, "bin": b, "label": label, "n": facts["cells"][b][label]}
            | {"dataset_data": kind, "file": file}
            for b in BINS
            for label in BINARY
        ]
        table.note += "".join(f" {name}: {text}" for text in facts["notes"])
    return table
