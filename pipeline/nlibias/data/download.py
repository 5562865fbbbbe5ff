"""Downloads that are pinned, hashed, retried and never half-written."""

import http.client
import shutil
import urllib.request
from collections.abc import Callable
from pathlib import Path, PurePosixPath
from typing import TypeVar
from urllib.parse import urlsplit

import huggingface_hub as hub
from huggingface_hub.errors import HFValidationError
from tenacity import Retrying, retry_if_exception, stop_after_attempt, wait_exponential

from nlibias.data.sources import File, Pin
from nlibias.runtime.errors import InputError, RunError
from nlibias.runtime.files import replacing, sha256
from nlibias.runtime.paths import WEIGHTS

# Files put here by hand are used in place of a download. No stage ever deletes them.
BY_HAND = Path("downloads")
ATTEMPTS, FIRST_WAIT = 4, 1.0
_MODEL_FILES = ["config.json", "tokenizer*", "vocab*", "merges.txt", "*_tokens*.json", "*.model"]

T = TypeVar("T")


def _status(error: BaseException) -> int | None:
    response = getattr(error, "response", None)
    return getattr(error, "code", None) or getattr(response, "status_code", None)


def _may_pass(error: BaseException) -> bool:
    """Return whether another try could succeed. None can offline, or after an error like 404."""
    status = _status(error)
    refused = status is not None and status < 500 and status not in (408, 429)
    return isinstance(error, Exception) and not (
        refused or isinstance(error, HFValidationError) or hub.is_offline_mode()
    )


def _retried(action: Callable[[], T], what: str, remedy: str) -> T:
    retrying = Retrying(
        stop=stop_after_attempt(ATTEMPTS),
        wait=wait_exponential(FIRST_WAIT),
        retry=retry_if_exception(_may_pass),
        reraise=True,
    )
    try:
        return retrying(action)
    except Exception as error:  # the Hub client raises its HTTP library's errors as well as its own
        cause = (str(error).strip() or type(error).__name__).splitlines()[0]
        raise RunError(f"Could not download {what}: {cause}\n{remedy}") from error


def _verify(path: Path, expected: str, name: str, setting: str) -> None:
    if (found := sha256(path)) != expected:
        raise InputError(
            f"{name} has SHA-256 {found}, but params.yaml expects {expected}. "
            f"If you trust this file, set {setting} to its hash."
        )


def _save_url(url: str, path: Path) -> None:
    if hub.is_offline_mode():
        raise OSError("HF_HUB_OFFLINE is set")
    with urllib.request.urlopen(url, timeout=60) as response, path.open("wb") as file:
        shutil.copyfileobj(response, file)
        if response.length:  # http.client ends a cut-off body without an error
            raise http.client.IncompleteRead(b"", response.length)


def _from_hub(source: File) -> str:
    repository = str(source.repository)
    return hub.hf_hub_download(
        repository.removeprefix("datasets/"),
        str(source.file),
        repo_type="dataset" if repository.startswith("datasets/") else "model",
        revision=source.revision,
    )


def download_file(source: File, folder: Path, setting: str) -> Path:
    """Put one verified file into `folder`. `setting` is its place in params.yaml."""
    url = source.url or (
        f"https://huggingface.co/{source.repository}/resolve/{source.revision}/{source.file}"
    )
    target = folder / PurePosixPath(urlsplit(url).path).name
    by_hand = BY_HAND / folder.name / target.name
    remedy = f"Fetch it on another machine, save it as {by_hand}, and run again."
    with replacing(target) as temporary:
        if by_hand.is_file():
            shutil.copyfile(by_hand, temporary)
        elif source.url:
            _retried(lambda: _save_url(url, temporary), url, remedy)
        else:
            shutil.copyfile(_retried(lambda: _from_hub(source), url, remedy), temporary)
        name = str(by_hand) if by_hand.is_file() else url
        _verify(temporary, source.sha256, name, f"{setting}.sha256")
    return target


def model_folder(model: str, pin: Pin | None, setting: str) -> Path:
    """Return the folder with a model's weights and tokenizer. A Hub model is downloaded first."""
    if Path(model).is_dir():
        return Path(model)
    folder = BY_HAND / model
    if not folder.is_dir():
        revision = pin.revision if pin else None
        remedy = (
            f"Check {setting}. Offline, run `hf download {model} --revision {revision or 'main'} "
            f"--local-dir {folder}` on another machine, and copy that folder here."
        )

        def snapshot(*weights: str) -> Path:
            patterns = [*_MODEL_FILES, *weights]
            found = hub.snapshot_download(model, revision=revision, allow_patterns=patterns)
            return Path(str(found))

        folder = _retried(lambda: snapshot(WEIGHTS, "model-*", f"{WEIGHTS}.*"), model, remedy)
        if not any(folder.glob("*.safetensors")):  # an older repository; torch reads tensors only
            folder = _retried(lambda: snapshot("pytorch_model*"), model, remedy)
    if pin:
        if not (folder / WEIGHTS).is_file():
            raise InputError(f"{folder} has no {WEIGHTS}, which `pins` in params.yaml names.")
        _verify(folder / WEIGHTS, pin.sha256, f"{model}'s {WEIGHTS}", "its sha256 under `pins`")
    return folder
