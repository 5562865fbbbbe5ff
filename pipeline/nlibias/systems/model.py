"""The public `Model`, which is a system with its name, and the `Verdict` that it gives."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from nlibias.core.answers import LOGIT, probability_column, ranking
from nlibias.core.labels import ENTAILMENT
from nlibias.reading.conversion import joined_passages
from nlibias.runtime.errors import InputError
from nlibias.runtime.progress import without_progress
from nlibias.scoring.calibration import CalibrationRecord, SystemRecord
from nlibias.systems.sentences import ByClaims
from nlibias.systems.system import Cached, System


@dataclass(frozen=True)
class CheckedSentence:
    """One claim of an answer, as the model read it. An answer that is not split is one claim."""

    text: str
    supported: bool
    score: float | None  # P(entailment), or the system's own score; None if it gave none
    evidence: str  # the part of the sources that it was set against


@dataclass(frozen=True)
class Verdict:
    """What `Model.check` returns. It is true if the answer is supported.

    `prediction` and `score` are those of the worst sentence, and are what an audit records.
    """

    supported: bool
    prediction: str | None  # None if the system gave no answer, which does not count as support
    score: float | None
    sentences: list[CheckedSentence]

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
    _prompt: str | None = field(default=None, repr=False)  # the text whose hash `_setup` has
    _labels: list[str] = field(default_factory=list, repr=False)  # if they were given
    _parameters: int | None = field(default=None, repr=False)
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
        return self._calibrated(answers, frame)

    __call__ = predict

    def check(self, sources: str | Sequence[str], answer: str) -> Verdict:
        """Return whether a source, or a list of passages, supports all that an answer claims.

        An empty answer, or one without sources, is not supported, and the model is not asked.
        """
        passages = [sources] if isinstance(sources, str) else sources
        is_list = isinstance(passages, list | tuple)
        if not is_list or not all(isinstance(text, str) for text in (*passages, answer)):
            raise InputError("Give the sources as a text or a list of texts, and then the answer.")
        if not answer.strip() or not any(text.strip() for text in passages):
            return Verdict(False, None, None, [])
        source = joined_passages(list(passages))
        pair = pd.DataFrame({"premise": [source], "hypothesis": [answer]}, dtype=object)
        with without_progress():
            if isinstance(self.score, ByClaims):
                claims = self.score.each_claim(pair)
                worst = int(ranking(claims).argmin())
            else:
                claims, worst = self.score(pair), 0
        self._finish()
        # The shift goes by the overlap of the whole answer, so it is the same for each sentence.
        claims = self._calibrated(claims, pair)
        labels = [label if isinstance(label, str) else None for label in claims["prediction"]]
        scores, supported = _scores(claims), labels[worst] == ENTAILMENT
        texts, evidence = (
            claims[name].tolist() if name in claims else [whole] * len(labels)
            for name, whole in (("worst_sentence", answer), ("best_evidence", source))
        )
        accepted = (supported or label == ENTAILMENT for label in labels)
        sentences = list(map(CheckedSentence, texts, accepted, scores, evidence))
        return Verdict(supported, labels[worst], scores[worst], sentences)

    def _calibrated(self, answers: pd.DataFrame, pairs: pd.DataFrame) -> pd.DataFrame:
        return self.calibration.apply(answers, pairs, self.name) if self.calibration else answers

    @property
    def _record(self) -> SystemRecord:
        known = {"model": self.name, "revision": self.revision, "setup": self._setup}
        return SystemRecord.of(self.name, known)

    def _finish(self) -> None:
        if self._cache:
            self._cache.finish()


def _as_texts(pairs: Any) -> pd.DataFrame | None:
    """Return the two columns of texts, with lists of passages joined; None for anything else."""
    if isinstance(pairs, pd.DataFrame):
        if "premise" not in pairs or "hypothesis" not in pairs:
            return None
        rows, index = zip(pairs["premise"], pairs["hypothesis"], strict=True), pairs.index
    else:
        rows, index = pairs, None
    texts: dict[str, list[Any]] = {"premise": [], "hypothesis": []}
    for row in rows if isinstance(rows, Iterable) else [None]:
        parts = [row.get(side) for side in texts] if isinstance(row, dict) else row
        if isinstance(parts, str) or not isinstance(parts, Collection) or len(parts) != 2:
            return None
        for column, text in zip(texts.values(), map(joined_passages, parts), strict=True):
            if not isinstance(text, str):
                return None
            column.append(text)
    return pd.DataFrame(texts, index, dtype=object)


def _scores(answers: pd.DataFrame) -> list[float | None]:
    """Return each row's P(entailment) or score, where it has one."""
    name = next(filter(answers.__contains__, (probability_column(ENTAILMENT), "score")), None)
    values = answers[name].tolist() if name else [None] * len(answers)
    return [None if pd.isna(value) else value for value in values]
