"""The NVIDIA GPUs of this machine, whether or not torch can use them."""

import os
import subprocess


def visible_gpus() -> list[str]:
    """Return the devices in CUDA_VISIBLE_DEVICES or, without it, all that the driver lists."""
    listed = os.environ.get("CUDA_VISIBLE_DEVICES")
    if listed is None:
        query = ["nvidia-smi", "--query-gpu=index", "--format=csv,noheader"]
        try:
            listed = subprocess.check_output(query, text=True, stderr=subprocess.PIPE, timeout=60)
        except (OSError, subprocess.SubprocessError):
            return []
    # CUDA ignores an invalid index, such as -1, and all that follow it.
    valid, _, _ = f" {listed.replace(',', ' ')}".partition(" -")
    return valid.split()
