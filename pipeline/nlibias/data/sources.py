"""Where a download comes from, and the hash that it must have."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from nlibias.core.plan import Section

Sha256 = Annotated[str, Field(pattern="^[0-9a-f]{64}$")]


class File(Section):
    """One file: `file` in the Hub repository `repository` at `revision`, or a `url`."""

    repository: str | None = None  # such as datasets/owner/name
    revision: str | None = None
    file: str | None = None
    url: str | None = None
    sha256: Sha256

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        hub = (self.repository, self.revision, self.file)
        if any(hub) if self.url else not all(hub):
            raise ValueError("give either url, or repository, revision and file")
        return self


class Pin(Section):
    model: str
    revision: str
    sha256: Sha256  # of model.safetensors
