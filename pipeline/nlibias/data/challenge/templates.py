"""The templates of the built-in sets, one file for each subcase, and the people who fill them.

Blank lines split a file into groups. In a group, a line that starts with `=` is a frame and any
other is a relation, which fills the frame's `{x}`. Both read `premise side > hypothesis side`,
where the left entails the right. A line without `>` is the same on both sides.

If a group speaks of two people, `{a}` and `{b}`, they change places in its non-entailments, so each
relation must hold in one direction only. Otherwise a premise meets the hypothesis of another
relation, so no left side may entail another's right side.

A new file is a new subcase. An edit redraws its subcase, whose ids then name other pairs.
"""

from importlib.resources import files
from importlib.resources.abc import Traversable
from typing import NamedTuple


class Sides(NamedTuple):
    premise: str
    hypothesis: str


class FrameGroup(NamedTuple):
    frames: list[Sides]
    relations: list[Sides]

    @property
    def has_two_people(self) -> bool:
        return "{b}" in self.frames[0].premise + self.relations[0].premise


def read_subcases(folder: str) -> dict[str, list[FrameGroup]]:
    """Return the groups of each file in a folder beside this module, by the file's name."""
    return {
        name: [_group(block.splitlines()) for block in text.split("\n\n")]
        for name, text in template_files(files(__package__) / folder).items()
    }


def template_files(folder: Traversable) -> dict[str, str]:
    paths = sorted(folder.iterdir(), key=lambda path: path.name)
    return {
        path.name.removesuffix(".txt"): path.read_text("utf-8").strip()
        for path in paths
        if path.name.endswith(".txt")
    }


def parse_sides(*lines: str) -> list[Sides]:
    return [Sides(parts[0], parts[-1]) for parts in (line.split(" > ") for line in lines)]


def _group(lines: list[str]) -> FrameGroup:
    return FrameGroup(
        frames=parse_sides(*(line.removeprefix("= ") for line in lines if line.startswith("="))),
        relations=parse_sides(*(line for line in lines if not line.startswith("="))),
    )


class Gender(NamedTuple):
    subject: str
    object: str
    possessive: str
    names: tuple[str, ...]


GENDERS = (
    Gender("she", "her", "her", (
        "Emma", "Maria", "Sophie", "Fatima", "Hannah", "Priya", "Laura", "Olivia", "Aisha", "Julia",
        "Elena", "Sarah", "Alice", "Nadia", "Clara", "Isabel", "Rachel", "Monica", "Diana", "Lucy",
    )),
    Gender("he", "him", "his", (
        "Tom", "Carlos", "David", "Omar", "Peter", "Rahul", "James", "Daniel", "Ahmed", "Victor",
        "Ivan", "Michael", "Henry", "Marco", "George", "Pablo", "Simon", "Edward", "Paul", "Oscar",
    )),
)  # fmt: skip
