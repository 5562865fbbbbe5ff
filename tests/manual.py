"""The manual's own code blocks, so that tests run what readers copy."""

import re
from pathlib import Path

ROOT = Path(__file__).parent.parent


def blocks(page, heading, language="sh"):
    """The code blocks between a heading and the next one of the second level."""
    text = (ROOT / page).read_text(encoding="utf-8")
    section = text.partition(f"\n## {heading}\n")[2].partition("\n## ")[0]
    found = re.findall(rf"```{language}\n(.*?)```", section, re.S)
    assert found, f"{page} has no {language} block under {heading}"
    return found
