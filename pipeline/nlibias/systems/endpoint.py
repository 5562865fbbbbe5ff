"""A judge behind an OpenAI-compatible server as a system."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from multiprocessing.pool import ThreadPool
from threading import Event, Semaphore
from typing import Any

import pandas as pd

from nlibias.core.answers import from_labels, from_probabilities
from nlibias.core.labels import BINARY, ENTAILMENT
from nlibias.core.prompts import TRIAL_PAIRS, fill
from nlibias.reading.predictions.replies import chance_of_yes, verdict_of
from nlibias.runtime.errors import InputError, RunError
from nlibias.runtime.progress import progress, say
from nlibias.systems.chat import LONG, SHORT, Chat, UnansweredError
from nlibias.systems.system import CacheableSystem, Keep, Outputs

FIRST_REPLIES = 10
LONG_RUN = 100  # calls, which are made only of a judge that is seen to give both verdicts
_GRACE_SECONDS = 5  # for the calls under way when it stops


@dataclass
class Endpoint(CacheableSystem):
    """Its outputs are the verdict (`yes`, `is_name`), the `chance` of yes, or else the `reply`."""

    chat: Chat
    prompt: str
    yes_means: str
    threshold: float | None
    concurrency: int
    notes: list[str] = field(default_factory=list)
    _room: int = SHORT  # the most tokens that the next reply is allowed
    _has_answered: bool = False

    noise = 0.1  # a server's batches change its probabilities

    def ask(self, pairs: pd.DataFrame, keep: Keep | None = None, kept: int = 0) -> pd.DataFrame:
        place, first = self.chat.place, min(FIRST_REPLIES, len(pairs))
        say(f"{len(pairs):,} calls to {place}, {self.concurrency} at a time.")
        self._has_answered |= bool(kept)
        outputs: dict[Any, Outputs] = {}
        failures = 0  # of the server, in a row
        with (
            self.chat.connect() as client,
            progress("Asking", kept + len(pairs), "calls", kept) as advance,
            self._replies(client, pairs, keep) as replies,
        ):
            for row, output in replies:
                failures = failures + 1 if output.pop("failed", False) else 0
                outputs[row] = output
                advance(1)
                self._has_answered |= output["yes"] is not None
                if failures >= first:
                    raise RunError(f"{place} failed {failures} times in a row: {output['reply']}")
                if len(outputs) == first and not self._has_answered:
                    raise InputError(
                        f"None of the first {first} replies of {place} says yes or no. One is "
                        f"{output['reply']!r}. Give a --prompt that asks for one of the two."
                    )
                if len(outputs) == first and len(pairs) >= LONG_RUN > kept:
                    self._check_both_verdicts(client, list(outputs.values()))
        return pd.DataFrame(list(outputs.values()), list(outputs)).loc[pairs.index]

    def _check_both_verdicts(self, client: Any, outputs: list[Outputs]) -> None:
        """If the first replies all read the same, try a pair that is true and one that is false."""

        def verdicts() -> set[bool]:
            return {output["yes"] for output in outputs} - {None}

        if len(verdicts()) > 1:
            return
        trial = [self._output(client, *pair) for pair in TRIAL_PAIRS]
        outputs += trial
        chances = [output["chance"] for output in trial if output["chance"] is not None]
        if len(verdicts()) < 2 and (len(chances) < 2 or abs(chances[0] - chances[1]) < self.noise):
            shown = [output["reply"] or ("yes" if output["yes"] else "no") for output in trial]
            raise InputError(
                f"The replies of {self.chat.place} read the same whatever the answer: {shown[0]!r} "
                f"for a claim that is plainly true, and {shown[1]!r} for one that is false. "
                "Give a --prompt that asks for yes or no."
            )

    @contextmanager
    def _replies(
        self, client: Any, pairs: pd.DataFrame, keep: Keep | None
    ) -> Iterator[Iterator[Any]]:
        """Yield each as it comes. A thread keeps its answer before it makes another call."""
        stopped = self.chat.stopped = Event()
        free = Semaphore(self.concurrency)

        def call(pair: tuple[Any, str, str]) -> tuple[Any, Outputs] | None:
            with free:
                if stopped.is_set():
                    return None
                output = self._output(client, *pair[1:])
                if keep:
                    keep(pd.DataFrame([output], [pair[0]]))
                return pair[0], output

        def replies(pool: ThreadPool) -> Iterator[Any]:
            waiting = list(pairs[["premise", "hypothesis"]].itertuples())
            yield call(waiting[0])  # alone, to learn what the server takes
            # The first replies are looked at before any later call is made.
            for part in (waiting[1:FIRST_REPLIES], waiting[FIRST_REPLIES:]):
                yield from pool.imap_unordered(call, part)

        with ThreadPool(self.concurrency) as pool:  # its threads do not delay an exit
            try:
                yield replies(pool)
            finally:
                stopped.set()
                all(free.acquire(timeout=_GRACE_SECONDS) for _ in range(self.concurrency))

    def _output(self, client: Any, premise: str, hypothesis: str) -> Outputs:
        prompt, chat = fill(self.prompt, premise, hypothesis), self.chat
        nothing = {"yes": None, "chance": None, "is_name": False}
        try:
            reply = chat.complete(client, prompt, self._room)
            if reply.is_cut and reply.room < LONG and not verdict_of(reply.text, is_cut=True):
                reply = chat.complete(client, prompt, LONG)  # it may reason before its verdict
        except UnansweredError as error:
            return nothing | {"reply": chat.shown(f"({error})"), "failed": error.is_servers}
        if (verdict := verdict_of(reply.text, reply.is_cut)) is None:
            return nothing | {"reply": chat.shown(reply.text or "(no text)")}
        self._room = self._room if reply.room == SHORT else reply.room
        # A server may list the tokens of the reasoning, too, before those of the text.
        spelled = "".join(token["token"] for token in reply.tokens)
        place = verdict.place + max(0, spelled.rfind(reply.text))
        chance = chance_of_yes(reply.tokens, place, verdict)
        return {"yes": verdict.is_yes, "chance": chance, "is_name": verdict.is_name, "reply": None}

    def is_answer(self, outputs: Mapping[str, Any]) -> bool:
        kinds = {"yes": bool, "is_name": bool, "chance": float | None, "reply": type(None)}
        return outputs.keys() == kinds.keys() and all(
            isinstance(outputs[key], kind) for key, kind in kinds.items()
        )

    def read(self, outputs: pd.DataFrame) -> pd.DataFrame:
        turned = ~outputs["is_name"].astype(bool) & (self.yes_means != ENTAILMENT)
        said, chance = ((outputs[name].astype(float) - turned).abs() for name in ("yes", "chance"))
        self._has_answered |= said.notna().any()
        name, self.notes[:] = self.chat.name, []
        if "temperature" not in self.chat.options:
            self.notes.append(f"{name} refused a temperature of 0, so its replies may be sampled.")
        if chance.isna().all():
            self.notes.append(f"{name} gave no log-probabilities, so it has labels but no scores.")
            answers = from_labels(said.map({1: BINARY[0], 0: BINARY[1]}).to_numpy(dtype=object))
        else:
            support = chance.fillna(said).to_numpy()[:, None]
            answers = from_probabilities(support, (ENTAILMENT,), self.threshold)
        return answers.assign(reply=outputs["reply"].astype("string"))
