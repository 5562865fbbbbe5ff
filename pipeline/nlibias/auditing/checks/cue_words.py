"""Do some words of the hypothesis pull a system to a wrong label? It needs no list of words."""

from collections.abc import Iterator

from nlibias.auditing.check import Case, Check, Shown
from nlibias.auditing.record import Finding
from nlibias.auditing.wording import not_checked, pull_text
from nlibias.data.sampling import at_most
from nlibias.render.document import Block
from nlibias.render.style import percent, shortened
from nlibias.render.table import Row, Table
from nlibias.runtime.records import Record
from nlibias.scoring.cue_words import words_that_pull
from nlibias.scoring.pull import FEWEST_TEXTS, Pulls

_SAMPLE = 50_000  # so that the cost does not grow with the data
_QUOTED = 3  # words whose figures a finding gives


class CueWords(Record):
    cue_words: Pulls


class CueWordsCheck(Check[CueWords]):
    record, position = CueWords, 45

    def applies(self, case: Case) -> bool:
        """The built-in sets come from templates, whose words stand for the skill that is tested."""
        return case.is_graded and not case.test_set.generated and not case.test_set.template

    def measure(self, case: Case) -> CueWords:
        pairs, answers = case.distinct
        sample = at_most(pairs, _SAMPLE, seed=0)
        return CueWords(cue_words=words_that_pull(sample, answers.loc[sample.index]))

    def findings(self, found: CueWords, case: Case) -> Iterator[Finding]:
        if not found.cue_words.tried:
            why = f"no word is in {FEWEST_TEXTS} different hypotheses, with as many premises"
            yield not_checked("A shortcut by cue words", why)
        if pulls := found.cue_words.found:
            texts = [pull_text(f"“{each.feature[:40]}”", each) for each in pulls[:_QUOTED]]
            rest = ", ".join(f"“{each.feature[:40]}”" for each in pulls[_QUOTED:])
            text = f"Cue words in the hypothesis: {'; '.join(texts)}."
            text += f" Other such words are {rest}." * bool(rest)
            yield Finding(kind="bias", text=text, bias="cue_words")

    def show(self, found: CueWords, shown: Shown) -> Iterator[Block]:
        if found.cue_words.found:
            yield _table(found.cue_words)


def _table(pulls: Pulls) -> Table:
    rows = [
        Row(
            [
                shortened(each.feature, 40) + ", if new to the premise" * each.new_to_premise,
                each.label,
                f"{each.n:,}",
                *(f"{percent(share)}%" for share in (each.share, each.expected)),
            ]
        )
        for each in pulls.found
    ]
    note = (
        "Only pairs with another gold label count. Pairs like them have the same gold label and "
        f"about the same word overlap. The test is corrected for {pulls.tried:,} comparisons."
    )
    columns = ["Word", "Wrong label", "Pairs", "That get it", "Of pairs like them"]
    return Table("Words that pull it to a wrong label", columns, rows, labels=2, note=note)
