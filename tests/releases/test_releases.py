"""A program written against a release keeps working in every later one.

Each JSON file here is what `surface` gave at that release, and is never rewritten.
"""

import json
import tomllib
from pathlib import Path

import manual
import pytest
import surface

HERE = Path(__file__).parent
RELEASES = {path.stem: json.loads(path.read_text("utf-8")) for path in sorted(HERE.glob("*.json"))}
# Defaults that now depend on another flag or on the data. The changelog has those that differ.
WORKED_OUT = {
    "export --out",
    *(f"repair {dashes}{name}" for dashes in ("--", "") for name in ("budget", "method")),
} | {
    f"{owner}{side}"
    for owner in ("audit --", "calibrate --", "audit ", "load_model ")
    for side in ("claims", "evidence")
}


def broken(released, today):
    """What is gone or has changed, and what a caller now has to give and did not before."""
    lost = [
        name
        for name, promise in released.items()
        if name not in today
        or (promise not in (today[name], surface.REQUIRED) and name not in WORKED_OUT)
    ]
    owners = {name.partition(" ")[0] for name in released}
    needed = [name for name in today if today[name] == surface.REQUIRED and name not in released]
    return lost + [name for name in needed if name.partition(" ")[0] in owners]


@pytest.mark.parametrize("release", RELEASES)
@pytest.mark.parametrize("part", ["commands", "python", "settings"])
def test_flags_signatures_and_settings_stand(release, part):
    assert broken(RELEASES[release][part], getattr(surface, part)()) == []


def test_the_commands_still_write_every_key(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    today = surface.command_outputs()
    for release in RELEASES.values():
        assert broken(release["command_outputs"], today) == []


@pytest.mark.parametrize(
    ("change", "faults"),
    [
        (lambda today: today.pop("audit --group"), ["audit --group"]),
        (lambda today: today.update({"audit --out": "audits"}), ["audit --out"]),
        (lambda today: today.update({"audit --name": surface.REQUIRED}), ["audit --name"]),
        (lambda today: today.update({"audit --name": "None", "serve --port": "required"}), []),
        (lambda today: today.update({"calibrate --data": "None"}), []),
    ],
)
def test_a_break_is_noticed_and_an_addition_is_not(change, faults):
    today = surface.commands()
    change(today)
    assert broken(RELEASES["0.1"]["commands"], today) == faults


def test_the_wheel_has_the_manual_and_none_of_the_published_predictions():
    project = tomllib.loads((manual.ROOT / "pyproject.toml").read_text())
    listed = project["tool"]["hatch"]["build"]["targets"]["wheel"]["force-include"]
    shipped = {file for name in listed for file in manual.ROOT.glob(f"{name}/**/*")}
    shipped |= {manual.ROOT / name for name in listed}
    docs = manual.ROOT / "docs"
    assert {*docs.glob("*.md"), *docs.rglob("*.html"), *docs.glob("figures/*")} <= shipped
    assert shipped.isdisjoint(docs.rglob("*.parquet"))


def test_the_version_is_the_same_everywhere(cli):
    version = tomllib.loads((manual.ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert cli("--version") == (0, f"nlibias {version}\n")
    assert f"\nversion: {version}\n" in (manual.ROOT / "CITATION.cff").read_text()
    assert version.rpartition(".")[0] in RELEASES
