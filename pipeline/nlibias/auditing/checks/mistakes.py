"""Which are a system's worst mistakes? The page quotes them, with their shared words marked."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from pydantic import Field

from nlibias.auditing.check import Case, Check, Shown
from nlibias.auditing.row_lists import closest_sentence
from nlibias.auditing.wording import TEXT_LABELS
from nlibias.core.answers import is_entailed, mark, support_of
from nlibias.core.words import word_spans, words
from nlibias.render.document import Block, Heading, Paragraph, Quote, Span, Text
from nlibias.render.style import percent, shortened
from nlibias.runtime.records import Record

_PER_LABEL = 4
_SHOWN_CHARACTERS = 500


class Mistakes(Record):
    # By heading. They are on the page only, and not in audit.json.
    quotes: dict[str, list[Any]] = Field(exclude=True)


class MistakesCheck(Check[Mistakes]):
    record, position = Mistakes, 80

    def applies(self, case: Case) -> bool:
        return case.is_graded and not case.test_set.template

    def measure(self, case: Case) -> Mistakes:
        """Take the surest mistakes; without probabilities, those of most misleading overlap."""
        pairs, answers = case.pairs, case.answers
        support, wrong = support_of(answers), ~mark(pairs, answers).correct_binary
        support = pairs["overlap"].to_numpy() if support is None else support
        entailed, quotes = is_entailed(pairs), {}
        for heading, side, sign in (
            ("false claims accepted", ~entailed, -1),
            ("true claims rejected", entailed, 1),
        ):
            rows = np.flatnonzero(side & wrong)
            if len(worst := rows[np.argsort(sign * support[rows], kind="stable")[:_PER_LABEL]]):
                quotes[heading] = [_quote(case, row) for row in pairs.index[worst]]
        return Mistakes(quotes=quotes)

    def show(self, found: Mistakes, shown: Shown) -> Iterator[Block]:
        for heading, quotes in found.quotes.items():
            yield Heading(f"Worst mistakes: {heading}", 3)
            yield from quotes
        if found.quotes:
            yield Paragraph(
                "Shared words are marked. Among a good model's surest mistakes, expect some wrong "
                "gold labels.",
                "note",
            )


def _quote(case: Case, row: int) -> Quote:
    pair, answer = case.pairs.loc[row], case.answers.loc[row]
    hypothesis, premise = pair["hypothesis"], answer.get("best_evidence", pair["premise"])
    label = TEXT_LABELS["premise" if premise == pair["premise"] else "best_evidence"]
    if len(premise) > _SHOWN_CHARACTERS:
        premise = closest_sentence(premise, hypothesis)
    shared = set(words(hypothesis)) & set(words(premise))
    texts = {
        label: _marked(premise, shared),
        TEXT_LABELS["hypothesis"]: _marked(hypothesis, shared),
    }
    if (worst := answer.get("worst_sentence", hypothesis)) != hypothesis:
        texts[TEXT_LABELS["worst_sentence"]] = shortened(worst, _SHOWN_CHARACTERS)
    note = f"{case.test_set.place_of(row).name}: gold {pair['label']}, "
    note += f"predicted {answer['prediction']}. "
    note += f"Overlap {percent(pair['overlap'], 0)}%"
    if (support := answer.get("p_entailment")) is not None:
        note += f", P(entailment) {percent(support)}%"
    return Quote(texts, f"{note}.")


def _marked(text: str, shared: set[str]) -> Text:
    text, end = shortened(text, _SHOWN_CHARACTERS), 0
    pieces: list[str | Span] = []
    for start, stop in word_spans(text):
        if shared.issuperset(words(text[start:stop])):
            pieces += [text[end:start], Span(text[start:stop], "mark")]
            end = stop
    return [*pieces, text[end:]]
