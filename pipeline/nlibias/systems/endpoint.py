"""A model behind an OpenAI-compatible server as a system. The key reaches no output."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from multiprocessing.pool import ThreadPool
from threading import Event, Semaphore
from typing import Any
from urllib.parse import urlsplit

import openai
import pandas as pd

from nlibias.core.labels import BINARY, ENTAILMENT
from nlibias.core.prompts import fill
from nlibias.runtime.errors import InputError, RunError
from nlibias.runtime.progress import progress, say
from nlibias.scoring.answers import from_labels, from_probabilities
from nlibias.systems.replies import chance_of_yes, verdict_of
from nlibias.systems.system import Keep, Respondent

KEY = "OPENAI_API_KEY"
RETRIES = 6  # by the client, which waits as long as a 429 asks, or else about 20 s in all
FIRST_REPLIES = 10
_GRACE_SECONDS = 5  # for the calls under way when it stops
_SHOWN_CHARACTERS = 200
# Tokens of a reply: for a verdict; for a few words before it; for a model that always reasons.
_SHORT, _MEDIUM, _LONG = 16, 256, 4096
_WISHES = {"temperature": 0, "logprobs": True, "top_logprobs": 5}  # which a server may refuse


def shown_url(url: str) -> str:
    """Without a password or a query, either of which may hold a key."""
    try:
        parts = urlsplit(url)
        is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_valid = False
    if not is_valid:
        raise InputError("--endpoint takes a server's base URL, such as http://localhost:8000/v1.")
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path.rstrip('/')}"


class _Unanswered(Exception):
    """One call failed for good. `is_servers` unless the request itself was refused."""

    def __init__(self, cause: str, is_servers: bool) -> None:
        super().__init__(cause)
        self.is_servers = is_servers


@dataclass
class Endpoint(Respondent):
    """Its outputs are the verdict (`yes`, `is_name`), the `chance` of yes, or else the `reply`."""

    url: str = field(repr=False)
    name: str
    prompt: str
    yes_means: str
    threshold: float | None
    concurrency: int
    timeout: float
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.place = f"{self.name} at {shown_url(self.url)}"
        self._key = os.environ.get(KEY, "").strip()
        self._wishes: dict[str, Any] = dict(_WISHES)
        self._limit, self._length = "max_tokens", _SHORT
        self._has_answered = self._is_brief = False

    def ask(self, pairs: pd.DataFrame, keep: Keep | None = None, kept: int = 0) -> pd.DataFrame:
        say(f"{len(pairs):,} calls to {self.place}, {self.concurrency} at a time.")
        self._has_answered |= bool(kept)
        outputs: dict[Any, dict[str, Any]] = {}
        failures = 0  # of the server, in a row
        with (
            progress("Asking", kept + len(pairs), "calls", kept) as advance,
            self._replies(pairs, keep) as replies,
        ):
            for row, output in replies:
                failures = failures + 1 if output.pop("failed", False) else 0
                outputs[row] = output
                advance(1)
                self._has_answered |= output["yes"] is not None
                if failures >= min(FIRST_REPLIES, len(pairs) + kept):
                    raise RunError(
                        f"{self.place} failed {failures} times in a row: {output['reply']}"
                    )
                if not self._has_answered and len(outputs) == min(FIRST_REPLIES, len(pairs)):
                    raise InputError(
                        f"None of the first {len(outputs)} replies of {self.place} says yes or no. "
                        f"One is {output['reply']!r}. Give a --prompt that asks for one of the two."
                    )
        return pd.DataFrame(list(outputs.values()), list(outputs)).loc[pairs.index]

    @contextmanager
    def _replies(self, pairs: pd.DataFrame, keep: Keep | None) -> Iterator[Iterator[Any]]:
        """Each as it comes. A thread keeps its answer before it makes another call."""
        stopped, free = Event(), Semaphore(self.concurrency)
        # A local server takes any key, but the client needs one.
        client = openai.OpenAI(
            base_url=self.url,
            api_key=self._key or "none",
            timeout=self.timeout,
            max_retries=RETRIES,
        )

        def call(pair: tuple[Any, str, str]) -> tuple[Any, dict[str, Any]] | None:
            with free:
                if stopped.is_set():
                    return None
                output = self._output(client, fill(self.prompt, *pair[1:]))
                if keep and output["yes"] is not None:
                    keep(pd.DataFrame([output], [pair[0]]))
                return pair[0], output

        def each(pool: ThreadPool) -> Iterator[Any]:
            waiting = pairs[["premise", "hypothesis"]].itertuples()
            yield call(next(waiting))  # alone, to learn what the server takes
            yield from pool.imap_unordered(call, waiting)

        with client, ThreadPool(self.concurrency) as pool:  # its threads do not delay an exit
            try:
                yield each(pool)
            finally:
                stopped.set()
                all(free.acquire(timeout=_GRACE_SECONDS) for _ in range(self.concurrency))

    def _output(self, client: openai.OpenAI, prompt: str) -> dict[str, Any]:
        nothing = {"yes": None, "chance": None, "is_name": False}
        try:
            length = self._length
            text, tokens, is_cut = self._completion(client, prompt, length)
            if length == _SHORT and is_cut and not verdict_of(text, is_cut):  # it may reason first
                length = _MEDIUM if self._is_brief else _LONG
                text, tokens, is_cut = self._completion(client, prompt, length)
        except _Unanswered as error:
            return nothing | {"reply": self._shown(f"({error})"), "failed": error.is_servers}
        if (found := verdict_of(text, is_cut)) is None:
            return nothing | {"reply": self._shown(text or "(no text)")}
        self._is_brief |= length == _SHORT
        self._length = _LONG if length == _LONG else self._length
        # A server may list the tokens of the reasoning, too, before those of the text.
        spelled = "".join(token.token for token in tokens)
        chance = chance_of_yes(tokens, found.place + max(0, spelled.rfind(text)), found.is_yes)
        return {"yes": found.is_yes, "chance": chance, "is_name": found.is_name, "reply": None}

    def _completion(self, client: Any, prompt: str, length: int) -> tuple[str, list[Any], bool]:
        """The reply's text, its tokens if the server gives them, and whether it was cut short."""
        asked = {**self._wishes, self._limit: length}
        try:
            reply = client.chat.completions.create(
                model=self.name, messages=[{"role": "user", "content": prompt}], **asked
            )
            choice = reply.choices[0]
            tokens = choice.logprobs and choice.logprobs.content
            return choice.message.content or "", tokens or [], choice.finish_reason == "length"
        except openai.APIStatusError as error:
            if self._goes_without(error, asked):
                return self._completion(client, prompt, length)
            raise self._refusal(error) from None
        except openai.APITimeoutError:
            raise _Unanswered(f"no reply within --timeout {self.timeout:g}", True) from None
        except openai.APIConnectionError:
            raise RunError(
                f"{self.place} cannot be reached. Check the URL and the server."
            ) from None
        except (AttributeError, IndexError, TypeError, ValueError):
            raise _Unanswered("a body that is no chat completion", False) from None

    def _goes_without(self, error: openai.APIStatusError, asked: dict[str, Any]) -> bool:
        """Give up the part of the request that the server names as its reason to refuse."""
        cause = error.message.lower()
        if error.status_code in (401, 404, 429):
            return False
        if "max_completion_tokens" in cause and "max_tokens" in asked:
            self._limit = "max_completion_tokens"
            return True
        refused = [name for name in _WISHES if name in asked and name.removeprefix("top_") in cause]
        self._wishes = {name: value for name, value in self._wishes.items() if name not in refused}
        return bool(refused)

    def _refusal(self, error: openai.APIStatusError) -> Exception:
        status = error.status_code
        if status in (401, 403):  # the server's words may quote a part of the key
            remedy = f"Check {KEY}" if self._key else f"Put your key in {KEY}"
            return InputError(f"{self.place} refused access ({status}). {remedy}.")
        cause = self._shown(error.message)
        if status in (404, 405):
            return InputError(
                f"{self.place} was not found ({cause}). Give the name that the server knows, and "
                "its base URL, which usually ends in /v1."
            )
        if status == 429:
            return RunError(f"{self.place} still says 429 ({cause}). Wait, or lower --concurrency.")
        return _Unanswered(cause, status >= 500)

    def _shown(self, text: str) -> str:
        parts = urlsplit(self.url)
        for secret in filter(None, (self._key, parts.password, parts.query)):
            text = text.replace(secret, "[hidden]")
        return text[:_SHOWN_CHARACTERS].encode(errors="replace").decode()

    def read(self, outputs: pd.DataFrame) -> pd.DataFrame:
        turned = ~outputs["is_name"].astype(bool) & (self.yes_means != ENTAILMENT)
        said, chance = ((outputs[name].astype(float) - turned).abs() for name in ("yes", "chance"))
        self._has_answered |= said.notna().any()
        if chance.isna().all():
            self.notes[:] = [
                f"{self.name} gave no log-probabilities, so it has labels but no scores."
            ]
            answers = from_labels(said.map({1: BINARY[0], 0: BINARY[1]}).to_numpy(dtype=object))
        else:
            support = chance.fillna(said).to_numpy()[:, None]
            answers = from_probabilities(support, (ENTAILMENT,), self.threshold)
        return answers.assign(reply=outputs["reply"].astype("string"))
