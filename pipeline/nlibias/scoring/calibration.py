"""Calibration: fitting a checker to labelled pairs, and the file that holds the result.

A fit chooses how long texts are read, and then a shift of the entailment logit, which
`scoring/shift.py` describes. It trains no weights.
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any, ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pydantic import Field, ValidationError

from nlibias.claims.splitting import needs_splitting, split_answer
from nlibias.core.answers import (
    DETAILS,
    Mask,
    from_probabilities,
    is_accepted,
    is_entailed,
    probabilities_of,
)
from nlibias.core.labels import ENTAILMENT
from nlibias.core.passages import SEPARATOR, has_several_passages, passages_in
from nlibias.core.prompts import PLACES
from nlibias.core.words import DOCUMENT_WORDS, WORD, count_shared
from nlibias.data.matching import CHANCE_OVERLAP, pair_hashes
from nlibias.data.related_rows import GROUP, groupings, with_groups
from nlibias.data.sampling import at_most, is_common
from nlibias.models.revisions import weights_hash
from nlibias.reading.pairs import Pairs
from nlibias.runtime.errors import InputError
from nlibias.runtime.records import Record, read_record
from nlibias.scoring import slices
from nlibias.scoring.cells import Cell, worst_cell
from nlibias.scoring.estimates import MIN_ROWS, SLACK, Key
from nlibias.scoring.operating_point import (
    RISK,
    acceptance_rates,
    check_rate,
    claims_to_allow,
    false_claims_needed,
    independent_claims,
    passes_allowed,
    passes_no_more,
    true_accepted,
)
from nlibias.scoring.scorer import Rules, score
from nlibias.scoring.shift import (
    NO_SHIFT,
    Shift,
    balancing_weights,
    best_slope,
    check_budget,
    fit_shift,
    intercept_passing,
    leads,
    margins,
    worth_of_accepting,
)
from nlibias.scoring.statistics import placements

# Format 2 is for a checker that picks evidence, since `sentences` meant `thorough` in format 1.
NEWEST_FORMAT = 2
_FOLDS = 5
_RISK_OF_A_SLOPE = 0.2  # its share of the risk that a promise does not hold
_MOST_ROWS = 100_000  # ample for two numbers
_ROUNDED = 0.01  # the share of labels that rounded probabilities may get wrong
_SKETCH = 128  # the smallest row hashes: a random sample that any copy of the rows repeats
_LARGEST = 100  # far above any fitted shift, and far below where exp() overflows
_FORMULA = "Add intercept + slope * overlap to the entailment logit."
_OVERLAP: dict[str, str | int] = {
    "word": WORD.pattern,
    "word_breaks": "ICU's, in place of `word`, for vowel signs and for scripts without spaces",
    "document_words": DOCUMENT_WORDS,
}


@dataclass(frozen=True)
class Aim:
    """What a fit must keep to. With neither limit, no more false claims may pass than before."""

    max_false_pass: float | None = None
    budget: float | None = None  # of accuracy; beside a false-pass rate it is only checked

    def __post_init__(self) -> None:
        check_rate(self.max_false_pass)
        check_budget(self.budget)

    @property
    def is_budget(self) -> bool:
        return self.budget is not None and self.max_false_pass is None


class ChangedClaims(Record):
    """Of n claims, how many a new system decides differently from the one before it."""

    n: int
    newly_accepted: int
    newly_rejected: int

    @classmethod
    def between(cls, was: Mask, now: Mask) -> Self:
        """`was` and `now` say which of the claims each of the two systems accepts."""
        accepted, rejected = int((now & ~was).sum()), int((was & ~now).sum())
        return cls(n=len(was), newly_accepted=accepted, newly_rejected=rejected)


class Outcome(Record):
    accuracy: float
    worst_cell: Cell
    true_accepted: float | None = None  # files of earlier releases lack these two
    false_passed: float | None = None


class Effect(Record):
    """What the fit gains and costs on rows that it was not fitted on."""

    before: Outcome
    after: Outcome
    wrong_claims: ChangedClaims
    true_claims: ChangedClaims
    # The true claims that the original accepts, once it passes as many false ones as the fit does.
    true_accepted_by_threshold: float | None = None

    @classmethod
    def measured(cls, pairs: pd.DataFrame, before: pd.DataFrame, after: pd.DataFrame) -> Self:
        entailed = is_entailed(pairs)
        wanted = [slices.whole(pairs, slices.ACCURACY), *slices.bins(pairs, (slices.BY_LABEL,))]
        largest = pairs.groupby([pairs["bin"], entailed]).size().max()
        rules = Rules(smallest_cell=MIN_ROWS if largest >= MIN_ROWS else 1)

        def outcome(answers: pd.DataFrame) -> Outcome:
            [table] = score(pairs, [answers], wanted, rules)
            accuracy, worst = table[Key(slices.ACCURACY)].value, worst_cell(table)
            assert accuracy is not None and worst
            true, false = acceptance_rates(pairs, answers)
            return Outcome(
                accuracy=accuracy, worst_cell=worst, true_accepted=true, false_passed=false
            )

        was, now, support = is_accepted(before), is_accepted(after), before["p_entailment"]
        by_threshold = true_accepted(support.to_numpy(), entailed, now[~entailed].sum())
        return cls(
            before=outcome(before),
            after=outcome(after),
            wrong_claims=ChangedClaims.between(was[~entailed], now[~entailed]),
            true_claims=ChangedClaims.between(was[entailed], now[entailed]),
            true_accepted_by_threshold=float(by_threshold),
        )


class Shortfall(Record):
    """What a promise costs for having few rows, as shares of the true claims among them."""

    accepted: float
    at_rate: float  # by a threshold at which just the promised share of the false ones passes
    further_false_claims: int  # that would close about half of that gap


class SegmentationTried(Record):
    """One way of asking the system, and how well it then ranks the labelled pairs."""

    setup: dict[str, str]
    auc: float


class FittedOn(Record):
    """The rows that a threshold or some weights were fitted on, known only by their hashes."""

    data: str
    rows: int
    missing: int  # rows that were left out because they had no prediction
    sha256: str
    sketch: Annotated[str, Field(pattern="^[0-9a-f]{1,16}( [0-9a-f]{1,16})*$")]  # hashes of rows
    # Whether nearly every row had one claim, and one passage. Release 0.3 recorded neither.
    single_claims: bool | None = None
    single_passages: bool = True

    @classmethod
    def of(cls, pairs: pd.DataFrame, data: str, sha256: str, missing: int = 0) -> Self:
        sketch = " ".join(f"{n:x}" for n in np.unique(pair_hashes(pairs))[:_SKETCH].tolist())
        return cls(
            data=data,
            rows=len(pairs),
            missing=missing,
            sha256=sha256,
            sketch=sketch,
            single_claims=not is_common(pairs, needs_splitting),
            single_passages=not is_common(pairs, has_several_passages),
        )

    def share_of(self, hashes: NDArray[np.uint64], sha256: str) -> float:
        """Return about what share of some pairs are among these rows. `sha256` is their file's.

        The sketch has every hash of the rows up to its largest, so it tells of that range.
        """
        sketch = np.array([int(part, 16) for part in self.sketch.split()], np.uint64)
        in_range = hashes if len(sketch) >= self.rows else hashes[hashes <= sketch.max()]
        if not len(in_range):
            return float(sha256 == self.sha256)
        return float(np.isin(in_range, sketch).mean())

    def keep_whole_answers(self, claims: str | None) -> None:
        """If the fit was given `--claims whole`, that holds for `check` too."""
        if claims == "whole":
            self.single_claims = False


def refuse_training_rows(
    trained_on: Sequence[FittedOn], pairs: pd.DataFrame, name: str, remedy: str
) -> None:
    """Refuse to fit a threshold to a repaired model on rows that its weights have learned.

    It rejects those false claims far more surely than new ones, so no rate would hold.
    """
    for rows in trained_on:
        if (share := rows.share_of(pair_hashes(pairs), "")) > CHANCE_OVERLAP:
            raise InputError(
                f"The model's repair used rows of {name} (about {share:.0%} of them), so a "
                f"threshold that is fitted on them would let too many false claims pass. {remedy}"
            )


class SystemRecord(Record):
    """Which system gave some answers, and how it was asked."""

    name: str
    model: str | None  # None if a file of predictions does not say which model made it
    revision: str | None
    calibration: Shift | None  # the shift that the answers already hold
    threshold: float | None  # None stands for the likeliest label
    # Its prompt's hash, and how long texts were split.
    setup: dict[str, str] = Field(default_factory=dict)
    code: str | None = None  # the hash of a function's code
    trained_on: list[FittedOn] = Field(default_factory=list)  # by each repair that it has had
    # The hash of the weights that it is an untrained copy of, as a study's baseline may be.
    copy_of: str | None = Field(default=None, exclude=True)

    added_later: ClassVar = dict.fromkeys(("model", "revision", "calibration", "threshold"))

    @classmethod
    def of(cls, name: str, provenance: dict[str, Any] | None = None) -> Self:
        """Build it from what a file of predictions says of itself, which may include a name."""
        origin = (provenance or {}).get("origin")
        copy_of = origin.get("weights") if origin and not origin["steps"] else None
        return cls.model_validate({"name": name, **(provenance or {}), "copy_of": copy_of})

    def check_uncalibrated(self) -> None:
        if self.calibration:
            raise InputError(
                f"The predictions of {self.name} already hold a calibration. "
                "Use those of an audit without one."
            )


class CalibrationRecord(Record):
    """A calibration file: all that a checker needs beside its weights, and how it was fitted."""

    format: int
    shift: Shift
    formula: str  # this and `overlap` are for people who apply the shift in their own code
    overlap: dict[str, str | int]
    threshold: float | None
    model: str | None
    revision: str | None
    copy_of: str | None = None
    code: str | None = None
    setup: dict[str, str] = Field(default_factory=dict)
    prompt: str | None = None  # its text, of which `setup` has the hash
    model_labels: list[str] = Field(default_factory=list)
    fitted_on: FittedOn
    trained_on: list[FittedOn] = Field(default_factory=list)  # by each repair of the weights
    max_false_pass: float | None = None
    budget: float | None
    readings: list[SegmentationTried] = Field(default_factory=list)  # the first is the original
    cross_validated: Effect
    shortfall: Shortfall | None = None

    @classmethod
    def of(cls, system: SystemRecord, aim: Aim, **found: Any) -> Self:
        """Build the file for a system. `found` has the fields that its fit decides."""
        return cls(
            format=NEWEST_FORMAT if "evidence" in system.setup else 1,
            formula=_FORMULA,
            overlap=_OVERLAP,
            model=system.model,
            revision=system.revision,
            copy_of=system.copy_of,
            code=system.code,
            setup=system.setup,
            trained_on=system.trained_on,
            max_false_pass=aim.max_false_pass,
            budget=aim.budget,
            **found,
        )

    @classmethod
    def read(cls, path: Path) -> Self:
        values = read_record(path, "calibrate", "shift", NEWEST_FORMAT)
        with suppress(ValidationError):
            found = cls.model_validate(values)
            if found.format == 1 and found.setup.get("evidence") == "sentences":
                found.setup["evidence"] = "thorough"
            is_text = found.prompt is None or PLACES[0] in found.prompt  # and so no file's name
            if is_text and abs(found.shift.intercept) + abs(found.shift.slope) < _LARGEST:
                return found
        raise InputError(f"{path} is damaged. Fit it again with `nlibias calibrate`.")

    def check(self, system: SystemRecord) -> list[str]:
        """Refuse any model but its own. Where one of the two is not known, return a warning."""
        model, revision = system.model, system.revision
        if model is None or self.model is None:
            return [
                "It could not be checked that the calibration belongs to this model, because a "
                "file of predictions does not say which model made it."
            ]
        self.check_setup(system.setup)
        if revision == self.revision and (revision or model == self.model):
            if self.code and system.code and self.code != system.code:
                raise InputError(
                    f"The code of {model} has changed since the calibration was fitted. Fit one "
                    "for it with `nlibias calibrate`."
                )
            return []
        # A folder is known by its weights, and so is its copy on the Hub.
        own = {self.revision, self.copy_of} - {None}
        if revision and (revision in own or weights_hash(model, revision) in own):
            return []
        raise InputError(
            f"The calibration was fitted for {_version(self.model, self.revision)}, not for "
            f"{_version(model, revision)}. Fit one for this model with `nlibias calibrate`."
        )

    @property
    def check_segmentation(self) -> dict[str, str]:
        """The segmentation that gives the model only pairs like those that it was fitted on.

        It changes nothing on such pairs, so `check` adds it, and an audit may.
        """
        single_claims, segmentation = self.fitted_on.single_claims, {}
        if single_claims is None:  # release 0.3 compared segmentations only where texts were long
            single_claims = len(self.readings) < 2
        if single_claims and "claims" not in self.setup:
            segmentation["claims"] = "sentences"
        if self.fitted_on.single_passages and "evidence" not in self.setup:
            segmentation["evidence"] = "passages"
        return segmentation

    def check_setup(self, setup: dict[str, str]) -> None:
        """Refuse a model that is asked in another way than it was when the shift was fitted."""
        if self.model is None or setup == self.setup:
            return
        if dict(setup.items() - self.check_segmentation.items()) != self.setup:
            then, now = (
                setup_text(each) or "no --prompt, --claims or --evidence"
                for each in (self.setup, setup)
            )
            raise InputError(
                f"The calibration was fitted with {then}, and this run has {now}. Ask the model in "
                "that way, or fit another with `nlibias calibrate`."
            )

    def apply(
        self,
        answers: pd.DataFrame,
        pairs: pd.DataFrame,
        name: str,
        setup: Mapping[str, str] | None = None,
    ) -> pd.DataFrame:
        """Return the calibrated answers of the system called `name`, which reads by `setup`."""
        probabilities, names = _needed_probabilities(answers, name)
        if answers.attrs.get("threshold") not in (None, self.threshold):
            raise InputError(
                "The calibration was not fitted with this --threshold. Leave the option out, "
                "since the file holds its own, or fit the calibration again with it."
            )
        overlap, setup = np.zeros(len(pairs)), {**self.setup, **(setup or {})}
        if self.shift.slope and "claims" in setup and "claims" not in self.setup:
            # It was fitted on single claims, so an answer gets the lowest shift of any of them.
            overlap = _overlap_as_read(pairs, setup, "min" if self.shift.slope > 0 else "max")
        elif self.shift.slope:
            overlap = _overlap_as_read(pairs, setup)
        shifted = self.shift.apply(probabilities, names, overlap)
        details = {name: answers[name].array for name in DETAILS if name in answers}
        result = from_probabilities(shifted, names, self.threshold, **details)
        result.index = answers.index
        return result


def _measures_whole_pair(setup: Mapping[str, str]) -> bool:
    return "claims" not in setup and setup.get("evidence") != "passages"


def _overlap_as_read(
    pairs: pd.DataFrame, setup: Mapping[str, str], of_claims: str | None = None
) -> NDArray[np.float64]:
    """Return each pair's overlap: that of its claims if answers are split, and with its closest
    passage if those are read one at a time.

    With `of_claims` as "min" or "max", each claim is measured apart, and a pair gets the lowest
    or the highest of their overlaps.
    """
    if _measures_whole_pair(setup):
        return _overlaps(pairs)
    parts = []
    for row, (answer, passages) in enumerate(
        zip(pairs["hypothesis"], passages_in(pairs), strict=True)
    ):
        claims = [answer]
        if "claims" in setup:
            claims = [claim.text for claim in split_answer(answer, passages).claims]
        sources = passages if setup.get("evidence") == "passages" else [SEPARATOR.join(passages)]
        claims = claims if of_claims else ["\n\n".join(claims)]
        parts += [(row, source, claim) for source in sources for claim in claims]
    table = pd.DataFrame(parts, columns=["row", "premise", "hypothesis"], dtype=object)
    best = table.assign(overlap=_overlaps(table)).groupby(["row", "hypothesis"])["overlap"].max()
    return best.groupby("row").agg(of_claims or "max").to_numpy(dtype=float)


def _overlaps(pairs: pd.DataFrame) -> NDArray[np.float64]:
    shared, total, _ = count_shared(pairs["premise"], pairs["hypothesis"], documents=True)
    return shared / np.maximum(total, 1)


def check_rows(pairs: pd.DataFrame, origin: str, aim: Aim, candidates: int = 1) -> None:
    """Refuse pairs that are too few for this aim, whatever a system says of them."""
    distinct = pairs[~pd.Index(pair_hashes(pairs)).duplicated()]
    false = int((~is_entailed(distinct)).sum())
    count_text = f"{origin} has {false:,} distinct false claims"
    check_promise(false, count_text, aim, candidates, _fewer_without_choice(aim, candidates))
    both = balancing_weights(distinct).sum() / 2 if aim.is_budget else len(distinct) - false
    if min(both, false) < MIN_ROWS - 0.25:
        where = " at the same overlaps" if aim.is_budget else ""
        raise InputError(
            f"{origin} has too few labelled rows to calibrate on. It needs at least {MIN_ROWS} "
            f"distinct entailments and as many non-entailments{where}; thousands are better."
        )


def _fewer_without_choice(aim: Aim, candidates: int) -> str:
    if aim.max_false_pass is None or candidates == 1:
        return ""
    needed = false_claims_needed(aim.max_false_pass)
    return f" With --claims or --evidence given, no reading is chosen, and {needed:,} are enough."


def check_promise(claims: float, count_text: str, aim: Aim, choices: int, advice: str = "") -> None:
    """Refuse a false-pass rate that so many independent false claims cannot show.

    The rows also pick one of several `choices`, such as segmentations or sets of weights. The
    message begins with `count_text`, which says how many claims there are and where.
    """
    rate = aim.max_false_pass
    if rate is not None and claims < (needed := false_claims_needed(rate, RISK / choices)):
        raise InputError(
            f"{count_text}, and a false-pass rate of {rate:g} needs at least {needed:,} to be "
            "promised with 95% confidence. Label false claims about more documents, or raise "
            f"--max-false-pass.{advice}"
        )


class SystemAnswers(NamedTuple):
    """One way of asking a system, with its answers to all the pairs."""

    system: SystemRecord
    answers: pd.DataFrame


@dataclass(frozen=True)
class Scored:
    """Labelled pairs with their probabilities and their overlap under one segmentation."""

    pairs: pd.DataFrame
    probabilities: NDArray[np.float64]
    names: tuple[str, ...]
    threshold: float | None

    @classmethod
    def of(cls, pairs: pd.DataFrame, candidate: SystemAnswers) -> Self:
        system, answers = candidate
        system.check_uncalibrated()
        probabilities, names = _needed_probabilities(answers.loc[pairs.index], system.name)
        if not _measures_whole_pair(system.setup):
            pairs = pairs.assign(overlap=_overlap_as_read(pairs, system.setup))
        found = cls(pairs, probabilities, names, answers.attrs.get("threshold"))
        given = answers["prediction"][pairs.index]
        if (found.answers()["prediction"].array != given.array).mean() > _ROUNDED:
            raise InputError(
                f"The predicted labels of {system.name} are not those that its probabilities give. "
                "Give the --threshold that it uses."
            )
        return found

    @classmethod
    def read_by(cls, pairs: pd.DataFrame, answers: pd.DataFrame, setup: Mapping[str, str]) -> Self:
        """Build it from the answers of a network that reads in this way."""
        return cls.of(pairs, SystemAnswers(SystemRecord.of("the model", {"setup": setup}), answers))

    def __getitem__(self, rows: Mask) -> Self:
        return replace(self, pairs=self.pairs[rows], probabilities=self.probabilities[rows])

    def answers(self, shift: Shift = NO_SHIFT) -> pd.DataFrame:
        overlap = self.pairs["overlap"].to_numpy(dtype=float)
        shifted = shift.apply(self.probabilities, self.names, overlap)
        return from_probabilities(shifted, self.names, self.threshold)

    @property
    def auc(self) -> float:
        entailed = is_entailed(self.pairs)
        support = self.probabilities[:, self.names.index(ENTAILMENT)]
        return float(placements(support, entailed)[entailed].mean())

    @property
    def margin(self) -> NDArray[np.float64]:
        return margins(self.probabilities, self.names, self.threshold, np.finfo(float).tiny)

    def shift_passing(self, passes: int, slope: float = 0.0) -> Shift | None:
        """Return the shift that accepts most true claims while no more false ones pass, if any."""
        lead = leads(self.pairs, self.margin, slope)
        intercept = intercept_passing(lead, is_entailed(self.pairs), passes)
        return None if intercept is None else Shift(intercept, slope)

    def worth(self, shift: Shift) -> float:
        """Return the worth of the true claims that are accepted under a shift."""
        accepted = is_accepted(self.answers(shift)) & is_entailed(self.pairs)
        return float(worth_of_accepting(self.pairs)[accepted].sum())


def _best(candidates: Sequence[Scored]) -> int:
    """Return the number of the segmentation with the highest AUC.

    Among equals it is the last, which splits answers and so is not misled by their markup.
    """
    return max(reversed(range(len(candidates))), key=lambda number: candidates[number].auc)


def fit_checker(candidates: Sequence[Scored], aim: Aim) -> tuple[int, Shift] | None:
    """Return the number of a segmentation and its shift, or None if no threshold keeps to the aim.

    The first segmentation is the original.
    """
    original, entailed = candidates[0], is_entailed(candidates[0].pairs)
    if entailed.all() or not entailed.any():  # as in a fold of few groups
        return None
    if aim.budget is not None and aim.is_budget:
        given = original.pairs, original.probabilities, original.names
        return 0, fit_shift(*given, budget=aim.budget, threshold=original.threshold)
    best = _best(candidates)
    fits = [(0, NO_SHIFT)] if aim.max_false_pass is None else []
    fits += [(best, shift) for shift in _shifts(candidates[best], original, aim, len(candidates))]
    return max(fits, key=lambda fit: candidates[fit[0]].worth(fit[1]), default=None)


def _shifts(scored: Scored, original: Scored, aim: Aim, candidates: int) -> Iterator[Shift]:
    """Yield the lowest threshold that keeps to the aim: without a slope, and with the best one.

    Rows flatter whatever they choose. So a promise's risk is divided among the candidates, and then
    between these two shifts (Bonferroni).
    """
    for slope in dict.fromkeys([0.0, best_slope(scored.pairs, scored.margin)]):
        passes = most_passes(scored, original, aim, _risk_of(slope, candidates), slope)
        if passes < 0 and slope:
            continue  # which leaves the whole risk to a threshold that no false claim passes
        if shift := scored.shift_passing(max(0, passes), slope):
            yield shift


def _risk_of(slope: float, candidates: int) -> float:
    return RISK / candidates * (_RISK_OF_A_SLOPE if slope else 1 - _RISK_OF_A_SLOPE)


def most_passes(scored: Scored, original: Scored, aim: Aim, risk: float, slope: float = 0) -> int:
    """Return how many of the false claims may pass under the aim; −1 if even none is too many."""
    false = ~is_entailed(scored.pairs)
    lead = leads(scored.pairs, scored.margin, slope)[false]
    if aim.max_false_pass is None:
        return passes_no_more(lead, is_accepted(original.answers())[false])
    return passes_allowed(lead, groupings(scored.pairs)[:, false], aim.max_false_pass, risk)


def shortfall(scored: Scored, shift: Shift, rate: float, candidates: int) -> Shortfall:
    """A curve of true claims against false passes bends down, so half of the way in false passes
    is at least half of the way in true claims."""
    entailed, lead = is_entailed(scored.pairs), leads(scored.pairs, scored.margin, shift.slope)
    accepted, false = is_accepted(scored.answers(shift)), int((~entailed).sum())
    at_rate = true_accepted(lead, entailed, np.array(math.floor(rate * false + SLACK)))
    halfway = (accepted[~entailed].mean() + rate) / 2
    needed = claims_to_allow(halfway, rate, _risk_of(shift.slope, candidates))
    worth = independent_claims(lead[~entailed], groupings(scored.pairs)[:, ~entailed], rate)
    further = math.ceil(false * (needed / worth - 1))
    return Shortfall(
        accepted=accepted[entailed].mean(), at_rate=float(at_rate), further_false_claims=further
    )


def check_groups(scored: Scored, origin: str, aim: Aim, choices: int, advice: str = "") -> None:
    """Refuse a promise for which the false claims are too closely related."""
    if aim.max_false_pass is None:
        return
    false = scored[~is_entailed(scored.pairs)]
    related = groupings(false.pairs)
    worth = independent_claims(false.margin, related, aim.max_false_pass)
    groups = min(len(pd.unique(numbers)) for numbers in related)
    count_text = (
        f"The {len(false.pairs):,} false claims of {origin} are about {groups:,} documents or "
        f"distinct claims, so they count as {int(worth):,} independent ones"
    )
    check_promise(worth, count_text, aim, choices, advice)


def cross_validated(
    candidates: Sequence[Scored], fit: Callable[[Sequence[Scored]], tuple[int, Shift] | None]
) -> Effect:
    """Return the effect of a fit, where each row is answered by one made without its group."""
    groups, distinct = pd.factorize(candidates[0].pairs[GROUP])
    folds = np.random.default_rng(0).permutation(len(distinct))[groups] % _FOLDS
    parts = []
    for fold in np.unique(folds):
        test = folds == fold
        best, shift = fit([each[~test] for each in candidates]) or (0, NO_SHIFT)
        parts.append(candidates[best][test].answers(shift).set_axis(np.flatnonzero(test)))
    return Effect.measured(
        candidates[0].pairs, candidates[0].answers(), pd.concat(parts).sort_index()
    )


def fit_calibration(
    data: Pairs, candidates: Sequence[SystemAnswers], aim: Aim
) -> CalibrationRecord:
    """Fit a checker to labelled pairs, and measure the fit by cross-validation.

    The first of the segmentations is the system as it was given.
    """
    known = np.all([each.answers["prediction"].notna() for each in candidates], axis=0)
    pairs = with_groups(at_most(data.frame[known], _MOST_ROWS, seed=0))
    check_rows(pairs, data.table.origin, aim, len(candidates))
    scored = [Scored.of(pairs, candidate) for candidate in candidates]
    advice = _fewer_without_choice(aim, len(candidates))
    check_groups(scored[_best(scored)], data.table.origin, aim, len(candidates), advice)
    if (fitted := fit_checker(scored, aim)) is None:
        raise InputError(
            f"{candidates[0].system.name} gives so many false claims a probability of exactly 1 "
            f"that no threshold keeps to a rate of {aim.max_false_pass:g}. Give probabilities that "
            "are not rounded, or raise --max-false-pass."
        )
    (best, shift), rate = fitted, aim.max_false_pass
    tried = [
        SegmentationTried(setup=candidate.system.setup, auc=own.auc)
        for candidate, own in zip(candidates, scored, strict=True)
    ]
    return CalibrationRecord.of(
        candidates[best].system,
        aim,
        shift=shift,
        threshold=scored[best].threshold,
        fitted_on=FittedOn.of(pairs, data.table.name, data.table.sha256, int((~known).sum())),
        readings=tried,
        shortfall=shortfall(scored[best], shift, rate, len(candidates)) if rate else None,
        cross_validated=cross_validated(scored, partial(fit_checker, aim=aim)),
    )


def setup_text(setup: dict[str, str]) -> str:
    """Return a system's setup as options, such as `--claims sentences --prompt (hash 1f3a…)`."""
    values = setup | ({"prompt": f"(hash {setup['prompt']})"} if "prompt" in setup else {})
    return " ".join(f"--{name} {value}" for name, value in values.items())


def segmentation_text(setup: Mapping[str, str]) -> str:
    """Return how a system reads long texts, as options; `whole` if it needs none."""
    return setup_text({side: way for side, way in setup.items() if side != "prompt"}) or "whole"


def _needed_probabilities(
    answers: pd.DataFrame, name: str
) -> tuple[NDArray[np.float64], tuple[str, ...]]:
    probabilities, names = probabilities_of(answers)
    if not names:
        raise InputError(
            f"{name} gives no probabilities, and calibration shifts a probability. Use the "
            "model itself, or predictions that hold probabilities or logits."
        )
    return np.where(pd.isna(answers["prediction"].array)[:, None], np.nan, probabilities), names


def _version(model: str, revision: str | None) -> str:
    return f"{model} (revision {revision[:12]})" if revision else model
