"""The subcases about numbers, whose relations are computed."""

from nlibias.data.challenge.templates import FrameGroup, Sides, parse_sides

_SMALL = (
    "zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven",
    "twelve", "thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen", "nineteen",
)  # fmt: skip
_TENS = ("twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety")

# "Sold 40" can be read as "sold at least 40", so these frames name a number or say "exactly".
_NAMED = parse_sides(
    "{a} has just turned {x}. > {a} is now {x} years old.",
    "The receptionist put {a} in room {x}. > {a} was given room number {x}.",
    "{a} caught the number {x} bus{when}. > {a} got on bus {x}{when}.",
    "{a} scored exactly {x} on the test{when}. > {a} got a mark of precisely {x}{when}.",
    "{a} wore jersey number {x} in the final. > {a} had {x} on {their} shirt.",
)
_COUNTED = parse_sides(
    "{a} baked exactly {x} cookies for the fair{when}. > {a} made {x} of them{when}.",
    "{a} invited a total of {x} guests to the wedding. > {a} asked {x} people to come.",
    "{a} has exactly {x} stamps to {their} name. > {a} owns {x} stamps.",
    "In all, {a} planted {x} trees{when}. > {a} put {x} of them in the ground{when}.",
    "{a} took {x} photos in total during the trip. > {a} shot {x} pictures.",
)
_TIMED = parse_sides(
    "{a} arrived at the office at {x} sharp. > {a} got to work at {x}.",
    "It was exactly {x} when {a} woke up. > {a} awoke at {x}.",
    "{a} left the house at {x} on the dot. > {a} went out at {x}.",
    "The clock read {x} as {a} began {their} speech. > {a} started speaking at {x}.",
)
# The large unit, the small one, their ratio, and the frames that suit them.
_UNITS = (
    ("hours", "minutes", 60, parse_sides(
        "{a} waited exactly {x} for the ferry. > {a} had a wait of precisely {x}.",
        "{a} finished the hike in exactly {x}. > {a} took precisely {x} to complete it.",
    )),
    ("minutes", "seconds", 60, parse_sides(
        "{a} solved the puzzle in exactly {x}. > {a} took precisely {x} to work it out.",
        "{a} gave a toast that lasted exactly {x}. > {a} spoke for precisely {x}.",
    )),
    ("weeks", "days", 7, parse_sides(
        "{a} spent exactly {x} abroad. > {a} was out of the country for precisely {x}.",
        "{a} took a vacation of exactly {x}. > {a} had precisely {x} off.",
    )),
    ("years", "months", 12, parse_sides(
        "{a} worked at the bank for exactly {x}. > {a} held that job for precisely {x}.",
        "{a} rented the cottage for exactly {x}. > {a} was a tenant there for precisely {x}.",
    )),
    ("kilometers", "meters", 1000, parse_sides(
        "{a} jogged exactly {x}{when}. > {a} ran precisely {x}{when}.",
        "{a} paddled exactly {x} down the river. > {a} covered precisely {x}.",
    )),
    ("dozen eggs", "eggs", 12, parse_sides(
        "{a} collected exactly {x} from the henhouse{when}. > {a} gathered precisely {x}{when}.",
        "{a} ordered exactly {x} for the bakery{when}. > {a} asked for precisely {x}{when}.",
    )),
)  # fmt: skip


def number_subcases() -> dict[str, list[FrameGroup]]:
    return {
        "number_bound": [_around(bound) for bound in range(20, 100, 10)],
        "number_clock": [FrameGroup(_TIMED, _times())],
        "number_unit": [
            FrameGroup(
                frames,
                [Sides(f"{_spell(n)} {large}", f"{n * ratio:,} {small}") for n in range(2, 11)],
            )
            for large, small, ratio, frames in _UNITS
        ],
        "number_word": [FrameGroup(_NAMED, [Sides(str(n), _spell(n)) for n in range(13, 100)])],
    }


def _around(bound: int) -> FrameGroup:
    relations = [
        Sides(str(bound + step), f"{'more' if step > 0 else 'fewer'} than {_spell(bound)}")
        for step in (-9, -7, -4, -2, 3, 5, 8, 14)
    ]
    return FrameGroup(_COUNTED, relations)


def _times() -> list[Sides]:
    relations = []
    for hour in (7, 8, 9, 10, 13, 14, 15, 16, 18, 19, 20):
        part = "morning" if hour < 12 else "afternoon" if hour < 18 else "evening"
        this, following = _spell(hour % 12), _spell(hour % 12 + 1)
        spoken = {
            0: f"{this} o'clock",
            10: f"ten past {this}",
            15: f"a quarter past {this}",
            30: f"half past {this}",
            45: f"a quarter to {following}",
        }
        relations += [
            Sides(f"{hour % 12}:{minute:02} {'AM' if hour < 12 else 'PM'}", f"{said} in the {part}")
            for minute, said in spoken.items()
        ]
    return relations


def _spell(number: int) -> str:
    if number < len(_SMALL):
        return _SMALL[number]
    tens, ones = divmod(number, 10)
    return _TENS[tens - 2] + (f"-{_SMALL[ones]}" if ones else "")
