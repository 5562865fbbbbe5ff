import numpy as np
import pytest
from typer.testing import CliRunner

from nlibias.cli.main import app
from nlibias.core.answers import from_probabilities
from nlibias.core.words import words
from nlibias.runtime.errors import InputError
from nlibias.scoring.lime import explain

PAIR = ("He never said it didn’t rain.", "It never rains.")
LABELS = ("entailment", "neutral", "contradiction")


@pytest.mark.parametrize("sentence", ["premise", "hypothesis"])
def test_lime_finds_a_planted_word_in_the_right_sentence(sentence):
    def system(pairs):
        fired = np.array(["never" in words(text) for text in pairs[sentence]])
        probabilities = np.where(fired[:, None], [0.05, 0.05, 0.9], [0.8, 0.1, 0.1])
        return from_probabilities(probabilities, LABELS)

    found = explain(system, *PAIR, samples=2000)
    top, *rest = found.features
    assert (found.label, top.sentence, top.position, top.word) == (LABELS[2], sentence, 2, "never")
    assert top.weight == pytest.approx(0.8, abs=0.02)
    assert len(rest) == 5
    assert max(abs(feature.weight) for feature in rest) < 0.01
    assert found.r2 > 0.99


def test_a_sentence_without_words_is_refused():
    with pytest.raises(InputError, match="hypothesis has no words"):
        explain(None, "It rains.", "?")


def test_the_command_explains_any_function(tmp_path):
    rule = "def judge(pairs):\n    return [0.1 if 'never' in h else 0.9 for _, h in pairs]\n"
    (tmp_path / "rule.py").write_text(rule)
    options = [
        "--premise",
        PAIR[0],
        "--hypothesis",
        PAIR[1],
        "--samples",
        "1000",
        "--features",
        "1",
    ]
    result = CliRunner().invoke(app, ["explain", f"{tmp_path}/rule.py:judge", *options])
    assert result.exit_code == 0, result.exception
    assert "P(non-entailment)" in result.output
    weight, *place = result.output.splitlines()[3].split()
    assert (float(weight), place) == (pytest.approx(0.8, abs=0.02), ["hypothesis", "2", "never"])
