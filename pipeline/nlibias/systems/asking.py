"""How a model is asked: the options that `load_model`, `audit` and the commands share."""

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from nlibias.core.asking import CONCURRENCY, SENTENCES, TIMEOUT, WHOLE
from nlibias.core.prompts import PLACES
from nlibias.reading.decoding import text_of
from nlibias.runtime.errors import InputError
from nlibias.runtime.files import key_of


@dataclass(frozen=True)
class Asking:
    trust_remote_code: bool = False
    prompt: str | os.PathLike | None = None
    endpoint: str | None = None
    cache: str | os.PathLike | None = None
    claims: str = WHOLE
    evidence: str = WHOLE
    concurrency: int = CONCURRENCY
    timeout: float = TIMEOUT
    api_key_env: str | None = None

    def __post_init__(self) -> None:
        for name in ("claims", "evidence"):
            if (value := getattr(self, name)) not in (WHOLE, SENTENCES):
                raise InputError(f"--{name} is {WHOLE} or {SENTENCES}, not {value!r}.")
        if self.concurrency < 1 or not 0 < self.timeout < float("inf"):
            raise InputError("--concurrency and --timeout must be numbers above 0.")
        if self.api_key_env and not self.endpoint:
            raise InputError("--api-key-env names the key of an --endpoint, and none was given.")

    @cached_property
    def prompt_text(self) -> str | None:
        """The prompt's text, without the line break that an editor puts at its end."""
        if self.prompt is None or (isinstance(self.prompt, str) and PLACES[0] in self.prompt):
            text, origin = self.prompt, "The prompt"
        else:
            text, origin = _file_text(Path(self.prompt)), str(self.prompt)
        if text is not None and (lacking := [place for place in PLACES if place not in text]):
            raise InputError(
                f"{origin} has no {' and no '.join(lacking)}. A prompt holds "
                f"{' and '.join(PLACES)} where the two texts go."
            )
        return text

    def setup(self) -> dict[str, str]:
        """What, besides the model, decides the answers. Empty for a model that is asked plainly."""
        split = {name: getattr(self, name) for name in ("claims", "evidence")}
        prompt = {"prompt": key_of(self.prompt_text)[:12]} if self.prompt_text else {}
        return prompt | {name: value for name, value in split.items() if value != WHOLE}

    def refuse_without_model(self) -> None:
        if given := [*self.setup(), *filter(self.__dict__.get, ("endpoint", "cache"))]:
            raise InputError(
                f"--{given[0]} is about how a MODEL is asked, and none was given. Name one; with "
                "--endpoint, as the server knows it."
            )


def _file_text(path: Path) -> str:
    try:
        with text_of(path, str(path)).open() as file:
            return file.read().replace("\r\n", "\n").rstrip("\n")
    except OSError as error:
        raise InputError(f"--prompt {path}: {error.strerror}. Give a text file.") from None
    except InputError:
        raise InputError(f"--prompt {path} is not plain text. Save it as UTF-8.") from None


def setup_text(setup: dict[str, str]) -> str:
    """Such as `--claims sentences --prompt (hash 1f3a…)`."""
    values = setup | ({"prompt": f"(hash {setup['prompt']})"} if "prompt" in setup else {})
    return " ".join(f"--{name} {value}" for name, value in values.items())
