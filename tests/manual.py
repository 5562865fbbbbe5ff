"""The manual's own code blocks, so that tests run what readers copy."""

import re
from pathlib import Path

ROOT = Path(__file__).parent.parent


def section(page, heading):
    """The text between a heading and the next one."""
    text = (ROOT / page).read_text(encoding="utf-8")
    parts = re.split(r"^##+ (.*)\n", text, flags=re.M)
    return parts[parts.index(heading) + 1]


def blocks(page, heading, language="sh"):
    found = re.findall(rf"```{language}\n(.*?)```", section(page, heading), re.S)
    assert found, f"{page} has no {language} block under {heading}"
    return found


def with_real_names(text):
    """Give a score on generated pairs the name that the manual says it has on real ones."""
    table = section("docs/methods.md", "The names of generated scores")
    real = dict(re.findall(r"^\| `(toy_\w+)` \| `(\w+)` \|", table, re.M))
    return re.sub("|".join(sorted(real, key=len, reverse=True)), lambda found: real[found[0]], text)
