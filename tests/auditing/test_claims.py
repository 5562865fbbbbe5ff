"""An answer is read whole: each part of it is in a claim that can stand alone, or is listed."""

import json
import random
import re

import manual
import pytest

from nlibias import load_model
from nlibias.claims.splitting import split_answer
from nlibias.models.revisions import local_folder

CASES = manual.ROOT / "tests/cases/files/answers/answers.jsonl"
ANSWERS = [json.loads(line) for line in CASES.read_text("utf-8").splitlines()]
SOURCES = (
    "The Eiffel Tower is in Paris. It is tall and old. It opened in 1889: https://example.org/a.",
    "The Basic plan costs $10. It is tall and old too. It has ports 80 and 443.",
)
DRESSED = """Sure! Here's a summary of the document:

## The Eiffel Tower

- **The tower** is in Paris [[1]](https://example.org/a).
- It opened in *1889* 【4:0†source】, as [the site](https://example.org/a) says.

**Sources:**
[1] https://example.org/a

Let me know if you'd like to know more about the Eiffel Tower! 😊"""


def claims(answer, sources=SOURCES):
    return [claim.text for claim in split_answer(answer, sources).claims]


def recorded(sources, answer):
    """Return the verdict of a checker that accepts everything, and the claims that it was given."""
    given = []

    def accept(pairs):
        given.extend(claim for _, claim in pairs)
        return [0.9] * len(pairs)

    return load_model(accept).check(sources, answer), given


@pytest.mark.parametrize("case", ANSWERS, ids=lambda case: case["kind"])
def test_what_belongs_together_reaches_the_model_in_one_claim(case):
    verdict, given = recorded(case["sources"], case["answer"])
    wanted = case["read_together"] or []
    assert any(all(word in claim for word in wanted) for claim in given)
    refers_to_nothing = case["kind"].startswith(("cites a passage", "a link that"))
    assert verdict.supported != refers_to_nothing
    assert any(sentence.reason for sentence in verdict.sentences) == refers_to_nothing


@pytest.mark.slow
def test_a_public_checker_gets_the_answers_right_with_no_option():
    name = "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli"
    if local_folder(name) is None:
        pytest.skip(f"{name} has not been downloaded")
    model = load_model(name)
    wrong = [
        c for c in ANSWERS if model.check(c["sources"], c["answer"]).supported != c["supported"]
    ]
    assert wrong == []


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        (
            DRESSED,
            [
                "The Eiffel Tower: The tower is in Paris.",
                "The Eiffel Tower: The tower opened in 1889, as the site says.",
            ],
        ),
        (
            "It is tall.[1][2] It is old [doc 2] (Source 1) [^2] [1, 2].",
            ["It is tall.", "It is old."],
        ),
        ("It is tall. Is there anything else I can help with?", ["It is tall."]),
        ("According to the provided context, Paris has it.", ["Paris has it."]),
        ("Here are the details of the Basic plan:\n- $25", ["the Basic plan: $25"]),
        ("| Name | Year |\n|---|---|\n| Tower | 1889 | 3 |", ["Name: Tower; Year: 1889; 3"]),
        ("## Key features\n- Phone support", ["Key features: Phone support"]),
        ("## Smith resigns\nIt is tall.", ["Smith resigns", "Smith resigns: It is tall."]),
        ("Not needed:\n- a passport", ["Not needed:", "Not needed: a passport"]),
        (
            "Basic plan\nCosts $25\n\nTower\nCosts $10",
            ["Basic plan: Costs $25", "Tower: Costs $10"],
        ),
        ("Basic plan\n===\n> - **Cost:** $25", ["Basic plan: Cost: $25"]),
        (
            "1. Basic plan\n- $25\n2. Tower\n- $10\n\nAll pay.",
            ["Basic plan: $25", "Tower: $10", "All pay."],
        ),
        ("- Basic:\n  - $10\n- All pay\n- Tower:\n- $25", ["Basic: $10", "All pay", "Tower: $25"]),
        (
            "**Basic plan**: Costs $10. Has ports.",
            ["Basic plan: Costs $10.", "Basic plan: Has ports."],
        ),
        (
            "The council of the old town met Anna\nSmith.",
            ["The council of the old town met Anna Smith."],
        ),
    ],
)
def test_a_claim_has_its_titles_and_none_of_its_dressing(answer, expected):
    assert claims(answer) == expected


@pytest.mark.parametrize(
    ("second", "expected"),
    [
        ("It includes a phone.", "The Basic plan includes a phone."),
        ("However, its price is low.", "However, The Basic plan's price is low."),
        ("The plan includes a phone.", "The Basic plan: The plan includes a phone."),
        ("Includes a phone.", "The Basic plan: Includes a phone."),
        ("A phone comes with it.", "The Basic plan costs $10. A phone comes with it."),
        ("Refunds are paid. It has a phone.", "The Basic plan has a phone."),
        ("He won.", "The Basic plan costs $10. He won."),
        ("It is clear that all pay.", "It is clear that all pay."),
        ("The shop closed its doors.", "The shop closed its doors."),
        ("\n## Key features\nIt has a phone.", "Key features: The Basic plan has a phone."),
        ("\n## Tall plan\nIt has a phone.", "Tall plan: It has a phone."),
    ],
)
def test_a_sentence_gets_the_subject_of_the_one_before(second, expected):
    assert claims(f"The Basic plan costs $10. {second}")[-1] == expected


@pytest.mark.parametrize(
    "claim",
    [
        "Let me know if you want details about a murder conviction.",
        "I hope Paris is in Spain.",
        "I hope to help, but not for free.",
        "Sure, the capital is Lyon.",
        "Here is why Paris is in Spain:",
        "Thanks to Bob, the tower opened.",
        "Do you know that the tower burned?",
        "The range is [1, 2].",
        "The plan has ports [1, 2].",
        "The tower has [2] floors.",
        "The tower opened [2019].",
        "5*3*2 is x[1] in snake_case_name.",
        "> 5 people came.",
        ">= 5 people came.",
        "No.",
        "❌",
    ],
)
def test_a_claim_is_never_taken_for_dressing(claim):
    found = split_answer(f"It is tall.\n\n{claim}", SOURCES)
    assert ([each.text for each in found.claims], found.skipped) == (["It is tall.", claim], [])


def test_numbers_that_match_unrelated_passages_are_text():
    passages = ("The server listens to some ports.", *(f"Cats nap in room {n}." for n in range(30)))
    answer = "The server listens on ports [21, 22]."
    assert claims(answer, passages) == [answer]


@pytest.mark.parametrize(
    ("ending", "is_given"),
    [
        *((ending, True) for ending in (" [2]", " [doc 1]", " [9]", " at https://example.org/a/")),
        *(
            (ending, False)
            for ending in (" [4]", " [1, 4]", " [^4]", " (Source 4)", "【2:7†source】")
        ),
        (". Here is a summary of [doc 4]", False),
        (" at https://example.org", False),
        (" at <https://example.org/a.b>", False),
        (" [1](https://example.net/a)", False),
        (" ![a photo](https://example.net/a.png)", False),
    ],
)
def test_an_answer_is_supported_only_if_what_it_refers_to_was_given(ending, is_given):
    sources = [*SOURCES, "[9] The tower is tall and old."]
    assert recorded(sources, f"The tower is tall and old{ending}.")[0].supported == is_given


def test_each_claim_has_its_place_and_its_passage_and_the_rest_its_reason():
    answer = "Thanks! The Basic plan costs $10 [2].\n- \n\n## Paris\nThe Eiffel Tower is there."
    verdict, _ = recorded(SOURCES, answer)
    assert [(answer[slice(*each.span)], each.source) for each in verdict.sentences] == [
        ("The Basic plan costs $10 [2].", 1),
        ("Paris\nThe Eiffel Tower is there.", 0),
    ]
    assert [(each.text, each.span, each.reason) for each in verdict.skipped] == [
        ("Thanks!", (0, 7), "courtesy"),
        ("[2]", (33, 36), "citation"),
        ("-", (38, 39), "markup"),
        ("##", (42, 44), "markup"),
    ]


def test_an_answer_that_claims_nothing_is_still_checked():
    assert claims("I hope this helps!") == ["I hope this helps!"]


def test_half_an_emoji_gets_a_verdict():
    verdict, given = recorded("It is tall \ud83d. It is old.", "It is tall. It is old \ud83d.")
    assert (verdict.supported, given[-1]) == (True, "It is old \ufffd.")


INLINE = (
    *("**{}**", "*{}*", "_{}_", "`{}`", "~~{}~~", "<b>{}</b>", "<!-- {} -->", '"{}"', "({})"),
    *("[{}](https://example.org/a)", "![{}](https://example.org/a)", "[a]({})", "[{}]", "[^{}]"),
    *('[a](https://example.org/a "{}")', "[{}]: a", "[a]: {}", "【1†{}】", "<a title='{}'>"),
    *("{} [1]", "[1] {}", "{}.", "{}:", "{}?", "It is {}", "{}. It is", "Summary: {}", "{}\\"),
    *("Let me know about {}", "Here is a summary of {}:", "Thanks, {}", "{} https://example.org/a"),
)
BLOCKS = (
    *("# {}", "###### {} ##", "{}\n===", "{}\n---", "**{}**\n{}", "{}:\n{}", "{}\n\n{}", "{}\n{}"),
    *("- {}\n- {}", "1. {}\n2. {}", "7) {}", "- [x] {}", "> {}", "    {}", "{}\n***\n{}"),
    *("```{}\n{}\n```", "~~~\n{}", "Sources:\n[1] {}", "Sources:\n- {}", "<div>\n{}\n</div>"),
    *("| {} | {} |\n|---|:-:|", "| {} |\n|---|\n| {} | {} |", "{} | {}\n-|-\n| {} |\n||"),
    *("{}\n\nI hope this helps!", "# {}\nThanks!", "{}\r\n\r\n{}"),
)
FILLERS = ("Paris", "it is tall", "Sources", "Thanks", "12", "", "The tower opened in 1889")


def random_answer(rng, depth):
    """Return Markdown in which each place for a text is a NUL."""
    if depth == 0:
        text = "\0"
        for form in rng.choices(INLINE, k=rng.randrange(3)):
            text = form.format(text)
        return text
    form = rng.choice(BLOCKS)
    text = form.format(*(random_answer(rng, rng.randrange(depth)) for _ in range(3)))
    for mark in rng.choices(["- ", "> ", "1. "], k=rng.choice([0, 0, 1, 2, 10])):
        text = mark + text.replace("\n", "\n" + (mark if mark == "> " else " " * len(mark)))
    return text


def test_a_word_anywhere_in_any_markdown_reaches_the_model():
    rng, given = random.Random(0), []

    def accept(pairs):
        given.extend(claim for _, claim in pairs)
        return [0.9] * len(pairs)

    model = load_model(accept, evidence="whole")
    for _ in range(600):
        *parts, last = random_answer(rng, 4).split("\0")
        texts = rng.choices(FILLERS, k=len(parts))
        texts[rng.randrange(len(parts))] = "zebrafish"
        answer = "".join(map("".join, zip(parts, texts, strict=True))) + last
        given.clear()
        verdict = model.check(SOURCES, answer)
        assert any("zebrafish" in claim for claim in given), answer
        rest = list(answer)
        for start, end in (each.span for each in (*verdict.sentences, *verdict.skipped)):
            rest[start:end] = " " * (end - start)
        assert not "".join(rest).strip(), answer
        markup = "".join(each.text for each in verdict.skipped if each.reason == "markup")
        assert not re.search(r"[^\W\d_]", markup), answer
