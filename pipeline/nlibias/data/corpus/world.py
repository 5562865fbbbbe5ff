"""The words of the corpus. Each entry lists its plain word first, then its synonyms."""

from itertools import chain

Entry = tuple[str, ...]


def _entries(text: str) -> tuple[Entry, ...]:
    return tuple(tuple(entry.strip().split("/")) for entry in text.split(","))


PEOPLE = _entries(
    "doctor/physician, lawyer/attorney, teacher/schoolteacher, writer/author, pilot/aviator, "
    "cook/chef, singer/vocalist, student/pupil, sailor/seaman, reporter/journalist, "
    "manager/boss, scientist/researcher, guard/watchman, dancer, "
    "farmer, merchant/trader, tourist, nurse, "
    "priest/clergyman, soldier"
)
ANYONE = ("someone", "somebody", "a person")

# No action implies or rules out another, and each suits every thing.
ACTIONS = _entries(
    "bought/purchased, fixed/repaired, found/discovered, chose/selected, checked/inspected, "
    "hid/concealed, moved/shifted, drew/sketched"
)
_PLAIN_FORMS = _entries(
    "buy/purchase, fix/repair, find/discover, choose/select, check/inspect, "
    "hide/conceal, move/shift, draw/sketch"
)
INFINITIVES = dict(zip(chain(*ACTIONS), chain(*_PLAIN_FORMS), strict=True))

# Things, under the more general word for them.
THINGS = {
    "vehicle": _entries(
        "car/automobile, truck/lorry, bicycle/bike, taxi/cab, motorcycle/motorbike"
    ),
    "seat": _entries("sofa/couch, stool, bench, armchair"),
    "instrument": _entries("violin/fiddle, piano, guitar, trumpet"),
    "device": _entries("phone/telephone, television/TV, laptop, camera, fridge/refrigerator"),
    "container": _entries("box, basket, bucket/pail, barrel/cask"),
}

# Within a kind of detail, each entry rules out the others.
DETAILS = {
    "company": _entries("alone/without company, with a friend/with a pal"),
    "place": _entries(
        "in Paris/in the French capital, in Rome/in the Italian capital, "
        "in London, in Tokyo, in Cairo, in Boston"
    ),
    "day": _entries("on Monday, on Tuesday, on Friday, on Sunday"),
    "time": _entries("in the morning/before noon, in the afternoon, in the evening"),
}

# What one person does to another, for the templates in the style of HANS.
DEALINGS = (
    "thanked", "helped", "called", "followed", "visited", "greeted",
    "praised", "warned", "paid", "blamed", "avoided", "advised",
)  # fmt: skip
