"""The models of one backbone share a test set's token ids, and get those that they would make."""

import numpy as np
import pytest
import tiny

from nlibias.models.loading import open_model
from nlibias.models.predict import encode_pairs
from nlibias.runtime import paths
from nlibias.study.models import stored_tokens

ROWS = tiny.corpus().head(20)


@pytest.fixture
def tokenises(pretrained, tmp_path, monkeypatch):
    """Return a function that saves a new model, and says whether it had to tokenise the rows."""
    monkeypatch.chdir(tmp_path)
    calls, seeds = [], iter(range(100))
    monkeypatch.setattr(
        stored_tokens, "encode_pairs", lambda *given: calls.append(1) or encode_pairs(*given)
    )

    def ask(family="bert", max_length=16, prompt=(), rows=ROWS):
        run = paths.Run("backbone", "method", next(seeds))
        model = open_model(pretrained(family), {"max_length": max_length}, prompt=prompt)
        model.save(run.under(paths.MODELS))
        calls.clear()
        found = stored_tokens.encode_once(model, run, "test", rows, key=str(len(rows)))
        np.testing.assert_equal(vars(found), vars(encode_pairs(model, rows)))
        return bool(calls)

    return ask


def test_a_second_model_does_not_tokenise_and_a_prompt_keeps_its_own_ids(tokenises):
    prompt = ("yes", "maybe", "no")
    assert [tokenises(prompt=words) for words in ((), prompt) * 2] == [True, True, False, False]


@pytest.mark.parametrize("change", [{"family": "roberta"}, {"max_length": 64}, {"rows": ROWS[1:]}])
def test_other_ids_are_not_taken(tokenises, change):
    assert [tokenises(), tokenises(**change), tokenises(**change)] == [True, True, False]


@pytest.mark.parametrize("kept", [0, 1, 500])
def test_a_damaged_file_is_made_again(tokenises, kept):
    tokenises()
    [file] = paths.TOKENS.rglob("*.npz")
    file.write_bytes(file.read_bytes()[:kept])
    assert [tokenises(), tokenises()] == [True, False]
