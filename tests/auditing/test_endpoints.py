import json
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from collections import Counter
from itertools import count

import manual
import pandas as pd
import pytest
import tiny
from servers import completion, refusal, serving
from waiting import wait_until

from nlibias import InputError, audit, load_model
from nlibias.runtime.errors import RunError
from nlibias.systems.replies import verdict_of

E, X = "entailment", "non-entailment"
PROMPT = "{premise}|{hypothesis}"
KEY = "sk-test-0123456789"


def data(rows):
    claims = [f"claim {n} is {'right' if n % 2 else 'wrong'}" for n in range(rows)]
    return pd.DataFrame({"premise": "a text", "hypothesis": claims, "label": [X, E] * (rows // 2)})


def truth(prompt, request=None):
    return "Yes." if "right" in prompt else "No."


def served(server, **options):
    return load_model("judge", endpoint=server.url, **{"prompt": PROMPT, **options})


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("Yes", True),
        ("no.", False),
        ("**Yes**, the text says so.", True),
        ("No, although yes in part.", False),
        ("No because the date differs.", False),
        ("TRUE", True),
        ("0", False),
        ("Not supported.", False),
        ("Unsupported", False),
        ("Supported by the text.", True),
        ("neutral", False),
        ('{"verdict": "no", "why": "yes"}', False),
        ("The dates match. Answer: yes", True),
        ("The answer is no.", False),
        ("The dates differ.\n\nNo", False),
        ("<think>No, wait. Answer: no</think>Yes", True),
        ("<think>Yes, and then", None),
        ("Yes or no?", None),
        ("Yes and no.", None),
        ("yes/no", None),
        ("No idea.", None),
        ("No doubt it follows.", None),
        ("Nobody knows.", None),
        ("True Grit is a film.", None),
        ("Support for the claim is lacking.", None),
        ("1 of the dates differs.", None),
        ("Yesterday it rained.", None),
        ("0.9", None),
        ("1. Read the text.", None),
        ("I cannot say yes to that.", None),
        ("", None),
    ],
)
def test_what_a_reply_says(reply, expected):
    found = verdict_of(reply)
    assert (found and found[0]) == expected


@pytest.mark.parametrize(
    ("text", "chances", "expected"),
    [
        ("Yes", {"Yes": 0.5, " yes": 0.1, "No": 0.2, "The": 0.1}, 0.6 / 0.8),
        ("No", {"No": 0.9, "Yes": 0.1}, 0.1),
        ("Yes", {"Yes": 0.9, "The": 0.02}, 0.9 / 0.92),  # no has at most the least that is listed
    ],
)
def test_log_probabilities_give_the_score(text, chances, expected):
    with serving(lambda *_: completion(text, chances)) as server:
        answers = served(server).predict([("a", "b")])
        turned = served(server, model_labels="hallucinated").predict([("a", "b")])
        strict = served(server, threshold=0.99).predict([("a", "b")])
    assert answers["p_entailment"].item() == pytest.approx(expected)
    assert turned["p_entailment"].item() == pytest.approx(1 - expected)
    assert strict["prediction"].item() == X
    assert len(server.requests) == 1


def test_a_labels_name_keeps_its_meaning_whatever_yes_means():
    with serving(lambda prompt, _: prompt.partition("|")[2]) as server:
        model = served(server, model_labels="hallucinated")
        answers = model.predict(
            [("a", word) for word in ("Yes", "No", "Hallucinated", "Supported")]
        )
    assert answers["prediction"].tolist() == [X, E, X, E]


def test_the_score_is_read_at_the_verdict_and_not_in_the_reasons():
    def reply(*_):
        _, body = completion("No gaps. Answer: yes", {"No": 0.9, "Yes": 0.1})
        last = completion("", {" yes": 0.7, " no": 0.3})[1]["choices"][0]["logprobs"]["content"]
        body["choices"][0]["logprobs"]["content"] += [
            {"token": " gaps. Answer:", "logprob": 0},
            *last,
        ]
        return 200, body

    with serving(reply) as server:
        assert served(server).predict([("a", "b")])["p_entailment"].item() == pytest.approx(0.7)


def test_a_server_that_refuses_some_options_is_asked_without_them():
    def reply(prompt, request):
        for name, cause in (
            ("logprobs", "logprobs are not supported"),
            ("temperature", "'temperature' does not support 0"),
            ("max_tokens", "Use 'max_completion_tokens' instead"),
        ):
            if name in request:
                return refusal(400, cause)
        is_short = request["max_completion_tokens"] < 1000  # it thinks first
        return completion("", finish="length") if is_short else truth(prompt)

    with serving(reply) as server:
        result = audit("judge", data(20), endpoint=server.url)
    assert result.datasets["data"]["accuracy"] == 1
    assert len(server.requests) == 20 + 4
    assert "no log-probabilities" in str(result)


def test_the_calls_are_counted_first_and_run_side_by_side(cli):
    data(60).to_csv("d.csv", index=False)
    together, calls = threading.Barrier(3, timeout=30), count()

    def reply(prompt, request):
        if next(calls):  # the first goes alone
            together.wait()
        return truth(prompt)

    with serving(reply) as server:
        code, printed = cli(
            f"audit j --data d.csv --endpoint {server.url} --limit 10 --concurrency 3"
        )
    assert (code, len(server.requests)) == (0, 10)
    assert "10 calls to j" in printed
    assert "(beyond --limit): 50" in printed


def test_a_429_is_waited_for():
    times = []

    def reply(prompt, request):
        times.append(time.monotonic())
        return refusal(429, "slow down", wait=0.7) if len(times) == 1 else "Yes"

    with serving(reply) as server:
        assert served(server).predict([("a", "b")])["prediction"].item() == E
    assert times[1] - times[0] >= 0.7  # the client's own first pause is at most 0.5


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_a_killed_audit_finishes_with_no_answered_pair_asked_twice(tmp_path, how):
    data(200).to_csv(tmp_path / "d.csv", index=False)
    (tmp_path / "p.txt").write_text(PROMPT)
    answered, tries, lock = Counter(), Counter(), threading.Lock()
    held, released = threading.Barrier(5, timeout=120), threading.Event()

    def reply(prompt, request):
        number = int(prompt.split()[2])
        with lock:
            tries[prompt] += 1
            if released.is_set() or len(answered) < 100:
                if number % 7 == 3 and tries[prompt] < 3:
                    return refusal(429, "slow down")
                if number % 10 == 5 and (not released.is_set() or number == 5):
                    return "Bananas."
                answered[prompt] += 1
                return truth(prompt)
        held.wait()
        released.wait(120)
        return refusal(400, "too late")

    with serving(reply) as server:
        line = f"-m nlibias audit j --data d.csv --prompt p.txt --endpoint {server.url}"
        command = [sys.executable, *line.split()]
        own = {
            "PYTHONPATH": str(manual.ROOT / "pipeline"),
            "HOME": str(tmp_path),
            "XDG_CACHE_HOME": "",
        }
        options = {"cwd": tmp_path, "env": os.environ | own}
        # A shell's background job would hand on its deafness to Ctrl-C.
        earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
        with subprocess.Popen(command, **options) as first:
            signal.signal(signal.SIGINT, earlier)
            held.wait()  # each of its four threads has a call under way
            first.send_signal(how)
            assert first.wait(120) != 0
        assert len(answered) == 100
        released.set()
        second = subprocess.run(command, **options, capture_output=True, text=True, timeout=120)
    assert second.returncode == 0, second.stderr
    assert "100 calls to j" in second.stderr
    assert (len(answered), set(answered.values())) == (199, {1})
    scores = json.loads((tmp_path / "audit/audit.json").read_text())["datasets"]["d"]
    assert (scores["accuracy"], scores["missing"]) == (1, 1)
    assert "'Bananas.' (d.csv, line 7)" in second.stdout


def test_another_model_prompt_or_pair_is_asked_again():
    with serving(truth) as server:
        for expected, name, prompt, rows in [
            (10, "judge", PROMPT, 10),
            (10, "judge", PROMPT, 10),
            (14, "judge", PROMPT, 14),
            (24, "other", PROMPT, 10),
            (34, "judge", f"{PROMPT}?", 10),
        ]:
            audit(name, data(rows), endpoint=server.url, prompt=prompt)
            assert len(server.requests) == expected


def test_it_stops_if_the_first_replies_are_all_unreadable():
    with (
        serving(lambda *_: "As a model, I") as server,
        pytest.raises(InputError, match="As a model"),
    ):
        served(server, concurrency=1).predict(data(500))
    assert len(server.requests) < 15


def test_a_rerun_goes_on_though_only_unreadable_pairs_are_left():
    with serving(lambda prompt, _: "Yes" if "right" in prompt else "Hmm") as server:
        for _ in range(2):
            result = audit("judge", data(40), endpoint=server.url, max_missing=0.1)
            assert (result.datasets["data"]["missing"], result.passed) == (20, False)


@pytest.mark.parametrize(
    ("failure", "shown"),
    [
        (refusal(400, "too many tokens"), "too many tokens"),
        (refusal(500, "it broke"), "it broke"),
        ((200, {"choices": []}), "no chat completion"),
        ((200, "<html>"), "no chat completion"),
    ],
)
def test_one_failed_call_is_a_missing_prediction(failure, shown):
    with serving(lambda prompt, _: failure if " 4 " in prompt else truth(prompt)) as server:
        scores = audit("judge", data(20), endpoint=server.url).datasets["data"]
    assert (scores["rows"], scores["accuracy"]) == (19, 1)
    assert shown in scores["unreadable"]["examples"][0]["reply"]


def test_a_call_that_takes_too_long_is_a_missing_prediction(monkeypatch):
    monkeypatch.setattr("nlibias.systems.endpoint.RETRIES", 0)
    over = threading.Event()
    with serving(lambda prompt, _: (" 4 " in prompt and over.wait(60)) or truth(prompt)) as server:
        answers = served(server, timeout=2).predict(data(6))
        over.set()
    assert answers["prediction"].isna().tolist() == [False] * 4 + [True, False]
    assert "--timeout 2" in answers["reply"][4]


@pytest.mark.parametrize("status", [429, 503])
def test_a_server_that_stays_down_stops_the_audit_and_loses_nothing(status):
    calls = count()
    with serving(lambda p, _: truth(p) if next(calls) < 8 else refusal(status, "down")) as server:
        with pytest.raises(RunError, match="answers so far are kept"):
            served(server).predict(data(40))
        server.reply, before = truth, len(server.requests)
        assert served(server).predict(data(40))["prediction"].tolist() == [X, E] * 20
    assert len(server.requests) - before == 32


@pytest.mark.parametrize(
    ("reply", "code"),
    [
        (lambda p, _: f"Your key is {KEY}" if " 4 " in p else truth(p), 0),
        (lambda p, _: refusal(400, f"bad {KEY}") if " 4 " in p else truth(p), 0),
        (lambda *_: refusal(401, f"Incorrect key: {KEY[:12]}***"), 2),
        (lambda *_: refusal(404, f"no model for {KEY}"), 2),
        (lambda *_: refusal(429, f"no quota for {KEY}"), 3),
    ],
)
def test_the_key_is_sent_and_reaches_no_output(cli, monkeypatch, tmp_path, reply, code):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    data(20).to_csv("d.csv", index=False)
    with serving(reply) as server:
        found, printed = cli(f"audit j --data d.csv --endpoint {server.url} --summary s.md")
    assert (found, server.keys) == (code, {f"Bearer {KEY}"})
    written = [path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()]
    assert not any(KEY[:12].encode() in each for each in [printed.encode(), *written])


def test_a_password_in_the_url_is_not_shown(cli):
    data(4).to_csv("d.csv", index=False)
    with serving(truth) as server:
        code, printed = cli(
            f"audit j --data d.csv --endpoint {server.url.replace('//', '//me:hush@')}"
        )
    assert (code, "hush" in printed) == (0, False)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("j --endpoint localhost:8000", "base URL"),
        ("--endpoint http://127.0.0.1/v1", "none was given"),
        ("j --endpoint http://127.0.0.1/v1 --concurrency 0", "above 0"),
        ("j --claims all", "whole or sentences"),
        ("j --limit 0", "leaves no rows"),
    ],
)
def test_bad_options_are_refused_before_any_call(cli, options, message):
    data(4).to_csv("d.csv", index=False)
    code, printed = cli(f"audit --data d.csv {options}")
    assert (code, message in printed) == (2, True)


def test_an_endpoint_can_be_calibrated_for_its_own_prompt(cli, tmp_path, make_pairs):
    make_pairs().to_csv("d.csv", index=False)
    (tmp_path / "p.txt").write_text(PROMPT)
    with serving(lambda *_: completion("Yes", {"Yes": 0.6, "No": 0.4})) as server:
        asked = f"j --data d.csv --endpoint {server.url}"
        assert cli(f"calibrate {asked} --prompt p.txt")[0] == 0
        assert cli(f"audit {asked} --prompt p.txt --calibration calibration.json")[0] == 0
        code, printed = cli(f"audit {asked} --calibration calibration.json")
    assert (code, "was fitted with --prompt" in printed, len(server.requests)) == (2, True, 300)


def is_listening(port):
    with socket.socket() as probe:
        return not probe.connect_ex(("127.0.0.1", port))


@pytest.mark.slow
def test_a_real_server_gives_the_labels_of_the_same_model_in_a_folder(tmp_path):
    folder = str(tiny.save_judge(tmp_path / "judge", "llama", says=(" yes", " no")))
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    line = f"-m transformers.cli.transformers serve --host 127.0.0.1 --port {port} --device cpu"
    environment = os.environ | {"HF_HUB_OFFLINE": "1"}
    with subprocess.Popen([sys.executable, *line.split()], env=environment) as server:
        try:
            wait_until(lambda: server.poll() is not None or is_listening(port), 180)
            premises = tiny.corpus("mnli_matched")["premise"].head(10)
            pairs = [(premise, f"a {word}") for premise in premises for word in ("yes", "no")]
            remote = load_model(folder, endpoint=f"http://127.0.0.1:{port}/v1", prompt=PROMPT)
            found = remote.predict(pairs)["prediction"].tolist()
        finally:
            server.kill()
    assert found == load_model(folder, prompt=PROMPT).predict(pairs)["prediction"].tolist()
    assert set(found) == {E, X}
