"""The public `Model`, which is a system with its name, and the `Verdict` that it gives."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from nlibias.claims.splitting import Skipped, SplitAnswer
from nlibias.core.answers import LOGIT, probability_column, ranking
from nlibias.core.labels import ENTAILMENT
from nlibias.core.passages import LENGTHS, SEPARATOR, lengths_of
from nlibias.reading.conversion import as_passages
from nlibias.reading.sheets import whole_characters
from nlibias.runtime.errors import InputError
from nlibias.runtime.progress import without_progress
from nlibias.scoring.calibration import CalibrationRecord, FittedOn, SystemRecord
from nlibias.systems.options import SENTENCES, WAYS
from nlibias.systems.sentences import BySentences, Piece
from nlibias.systems.system import Cached, System

_P_ENTAILMENT = probability_column(ENTAILMENT)
_TOO_LONG = "It is too long for the model to read."


@dataclass(frozen=True)
class CheckedSentence:
    """One claim of an answer, as the model read it. An answer that is not split is one claim."""

    text: str
    supported: bool
    score: float | None  # P(entailment), or the system's own score; None if it gave none
    evidence: str  # the part of the sources that it was set against
    span: tuple[int, int]  # its start and end in the answer
    source: int | None  # the index of that evidence's passage; None if several were read whole
    reason: str | None  # why it is not supported, if that was not the model's decision


@dataclass(frozen=True)
class Verdict:
    """What `Model.check` returns. It is true if the answer is supported.

    `prediction` and `score` are those of the worst sentence, and are what an audit records.
    """

    supported: bool
    prediction: str | None  # None if the system gave no answer, which does not count as support
    score: float | None
    sentences: list[CheckedSentence]
    skipped: list[Skipped] = field(default_factory=list)  # the rest of the answer

    def __bool__(self) -> bool:
        return self.supported


@dataclass(frozen=True)
class Model:
    """What `load_model` returns. `revision` is a Hub commit, or a hash of a folder's weights."""

    name: str
    revision: str | None
    score: System = field(repr=False)  # without the calibration
    notes: list[str] = field(repr=False)
    calibration: CalibrationRecord | None = field(default=None, repr=False)
    # The rest is for the package's own use.
    _setup: dict[str, str] = field(default_factory=dict, repr=False)  # as `ModelOptions` gives it
    # The system inside `score`, which gets each pair or part as it is.
    _whole_pair_system: System | None = field(default=None, repr=False)
    # What `check` adds to the segmentation that `_setup` has.
    _check_segmentation: dict[str, str] = field(
        default_factory=lambda: dict.fromkeys(WAYS, SENTENCES), repr=False
    )
    _code: str | None = field(default=None, repr=False)  # a hash of a function's code
    _prompt: str | None = field(default=None, repr=False)  # the text whose hash `_setup` has
    _labels: list[str] = field(default_factory=list, repr=False)  # if they were given
    _parameters: int | None = field(default=None, repr=False)
    _fitted_on: FittedOn | None = field(default=None, repr=False)  # the rows of its threshold
    _trained_on: list[FittedOn] = field(default_factory=list, repr=False)  # those of its repairs
    _cache: Cached | None = field(default=None, repr=False)
    _has_files: bool = field(default=True, repr=False)  # which `name` leads to, if it has weights

    def predict(self, pairs: pd.DataFrame | Iterable[tuple[str, str]]) -> pd.DataFrame:
        """Return a row for each (premise, hypothesis): `prediction`, `p_entailment` and so on.

        A premise may be a list of passages, as in a file.
        """
        frame = _as_texts(pairs)
        if frame is None:
            raise InputError(
                "Give a list of (premise, hypothesis) texts, or a DataFrame with those columns."
            )
        if frame.empty:
            return pd.DataFrame({"prediction": []})
        answers = self.score(frame)
        answers.index = frame.index
        if LOGIT in answers:
            del answers[LOGIT]
        self._finish()
        if self.calibration is None:
            return answers
        return self.calibration.apply(answers, frame, self.name, self._setup)

    __call__ = predict

    def check(self, sources: str | Sequence[str], answer: str) -> Verdict:
        """Return whether a source, or a list of passages, supports all that an answer claims.

        An empty answer, or one without sources, is not supported, and the model is not asked.
        """
        given = as_passages(sources)
        if given is None or not isinstance(answer, str):
            raise InputError("Give the sources as a text or a list of texts, and then the answer.")
        passages, answer = tuple(given), whole_characters(answer)
        if not answer.strip() or not any(text.strip() for text in passages):
            return Verdict(False, None, None, [])
        setup = self._check_segmentation | self._setup
        system = BySentences(self._whole_pair_system or self.score, setup)
        split = system.split(answer, passages)
        with without_progress():
            answers, evidence = system.judge([(passages, claim) for claim in split.claims])
        self._finish()
        worst = int(ranking(answers).argmin()) if len(answers) > 1 else 0
        if self.calibration:  # Its shift is that of the whole answer, so each sentence's is equal.
            pair = _as_texts([(given, answer)])
            answers = self.calibration.apply(answers, pair, self.name, setup)
        return _verdict(answers, worst, split, evidence)

    @property
    def _record(self) -> SystemRecord:
        known = {"model": self.name, "revision": self.revision, "setup": self._setup}
        return SystemRecord.of(
            self.name, known | {"code": self._code, "trained_on": self._trained_on}
        )

    def _finish(self) -> None:
        if self._cache:
            self._cache.finish()


def _verdict(
    answers: pd.DataFrame, worst: int, split: SplitAnswer, evidence: list[Piece]
) -> Verdict:
    """`answers` has a row for each claim."""
    names = answers.columns.tolist()
    rows = [dict(zip(names, row, strict=True)) for row in answers.to_numpy(object).tolist()]
    labels = [row["prediction"] if isinstance(row["prediction"], str) else None for row in rows]
    supported = labels[worst] == ENTAILMENT
    given = (row.get(_P_ENTAILMENT, row.get("score")) for row in rows)
    scores = [None if pd.isna(score) else score for score in given]
    sentences = [
        CheckedSentence(
            text=claim.text,
            supported=supported or labels[row] == ENTAILMENT,
            score=scores[row],
            evidence=evidence[row][0],
            span=claim.span,
            source=evidence[row][1],
            reason=claim.problem or (_TOO_LONG if rows[row].get("cut") else None),
        )
        for row, claim in enumerate(split.claims)
    ]
    return Verdict(supported, labels[worst], scores[worst], sentences, split.skipped)


def _as_texts(pairs: Any) -> pd.DataFrame | None:
    """Return the columns that a system reads, or None unless these are pairs of texts."""
    given = None
    if isinstance(pairs, pd.DataFrame):
        if "premise" not in pairs or "hypothesis" not in pairs:
            return None
        rows, index = zip(pairs["premise"], pairs["hypothesis"], strict=True), pairs.index
        given = pairs.get(LENGTHS)
    else:
        rows, index = pairs, None
    texts: dict[str, list[str]] = {"premise": [], "hypothesis": []}
    lengths = []
    for row in rows if isinstance(rows, Iterable) else [None]:
        parts = [row.get(side) for side in texts] if isinstance(row, dict) else row
        if isinstance(parts, str) or not isinstance(parts, Collection) or len(parts) != 2:
            return None
        passages, answer = map(as_passages, parts)
        if passages is None or answer is None:
            return None
        texts["premise"].append(SEPARATOR.join(passages))
        texts["hypothesis"].append(SEPARATOR.join(answer))
        lengths.append(lengths_of(passages))
    if any(lengths):
        texts[LENGTHS] = lengths
    elif given is not None:  # the table was read from a file that had lists
        texts[LENGTHS] = given.tolist()
    return pd.DataFrame(texts, index, dtype=object)
