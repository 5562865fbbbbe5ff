"""The people of the built-in sets."""

from typing import NamedTuple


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
