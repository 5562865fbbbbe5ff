"""The NVIDIA GPUs of this machine, whether or not torch can use them."""

import os
import re
import subprocess


def _ask_driver(fields: str, *options: str) -> str:
    """Return a line for each GPU, or nothing if there is no driver or it fails."""
    query = ["nvidia-smi", f"--query-gpu={fields}", "--format=csv,noheader,nounits", *options]
    try:
        return subprocess.check_output(query, text=True, stderr=subprocess.PIPE, timeout=60)
    except (OSError, subprocess.SubprocessError):
        return ""


def visible_gpus() -> list[str]:
    """Return the devices in CUDA_VISIBLE_DEVICES or, without it, all that the driver lists."""
    listed = os.environ.get("CUDA_VISIBLE_DEVICES")
    if listed is None:
        listed = _ask_driver("index")
    # CUDA ignores an invalid index, such as -1, and all that follow it.
    valid, _, _ = f" {listed.replace(',', ' ')}".partition(" -")
    return valid.split()


def bytes_to_share(gpus: list[str]) -> int:
    """Return the free memory of the fullest of these GPUs.

    It is 0 if one of them admits a single process, is divided by MIG, or does not say.
    """
    told = _ask_driver("memory.free,compute_mode,mig.mode.current", f"--id={','.join(gpus)}")
    free = [re.fullmatch(r"(\d+), Default, (?!Enabled).*", line) for line in told.splitlines()]
    return 2**20 * min((int(found[1]) if found else 0 for found in free), default=0)
