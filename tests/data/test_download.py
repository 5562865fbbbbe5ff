"""Downloads, against a loopback server that also stands in for the Hub."""

import hashlib
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pytest
from huggingface_hub import constants

from nlibias.data import download
from nlibias.data.sources import File, Pin
from nlibias.data.vectors import read_glove, word_vectors
from nlibias.runtime.errors import InputError, RunError

BODY = b"premise,hypothesis,label\n" * 100
HASH = hashlib.sha256(BODY).hexdigest()
REVISION = "a" * 40
FOLDER = Path("data/raw/hans")


@pytest.fixture
def server(tmp_path, monkeypatch):
    """Answers each request as the next entry of `script` says, and well once that is empty."""

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.send_response(200)
            self.send_header("Content-Length", str(len(BODY)))
            self.send_header("ETag", f'"{HASH}"')
            self.send_header("X-Repo-Commit", REVISION)
            self.end_headers()

        def do_GET(self):
            served.asked.append(self.path)
            action = served.script.pop(0) if served.script else "whole"
            if isinstance(action, int):
                self.send_error(action)
            else:
                self.do_HEAD()
                self.wfile.write(BODY if action == "whole" else BODY[:10])

        def log_message(self, *_):
            pass

    served = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    served.script, served.asked, served.url = [], [], f"http://127.0.0.1:{served.server_port}"
    threading.Thread(target=served.serve_forever, args=(0.01,), daemon=True).start()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(download, "FIRST_WAIT", 0)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(constants, "ENDPOINT", served.url)
    template = served.url + "/{repo_id}/resolve/{revision}/{filename}"
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
    yield served
    served.shutdown()
    served.server_close()


def fetch(server, sha256=HASH):
    source = File(url=f"{server.url}/hans.txt", sha256=sha256)
    return download.download_file(source, FOLDER, "downloads.hans[0]")


def test_errors_and_cut_off_bodies_are_retried(server):
    server.script += [503, "cut"]
    assert fetch(server).read_bytes() == BODY
    assert len(server.asked) == 3


@pytest.mark.parametrize(("script", "requests"), [([404], 1), (["cut"] * 9, download.ATTEMPTS)])
def test_a_failure_leaves_no_file_and_says_where_to_put_one(server, script, requests):
    server.script += script
    with pytest.raises(RunError, match=r"save it as downloads/hans/hans\.txt"):
        fetch(server)
    assert (list(FOLDER.iterdir()), len(server.asked)) == ([], requests)


def test_a_wrong_hash_names_both_hashes_and_the_setting(server):
    with pytest.raises(InputError, match=rf"hans\.txt .*{HASH}.*{'0' * 64}.*hans\[0\]\.sha256"):
        fetch(server, "0" * 64)
    assert not list(FOLDER.iterdir())


def test_the_hub_client_asks_for_the_pinned_revision(server):
    source = File(repository="datasets/o/n", revision=REVISION, file="data/a.csv", sha256=HASH)
    assert download.download_file(source, FOLDER, "x").read_bytes() == BODY
    assert f"/datasets/o/n/resolve/{REVISION}/data/a.csv" in server.asked


def test_offline_a_file_put_by_hand_stands_in(server, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(RunError, match=r"downloads/hans/hans\.txt"):
        fetch(server)
    Path("downloads/hans").mkdir(parents=True)
    Path("downloads/hans/hans.txt").write_bytes(BODY)
    assert fetch(server).read_bytes() == BODY
    assert server.asked == []


def test_offline_a_model_put_by_hand_stands_in_and_is_hashed(server, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    pin = Pin(model="o/m", revision=REVISION, sha256=HASH)
    with pytest.raises(RunError, match="--local-dir downloads/o/m"):
        download.model_folder("o/m", pin, "transformers.bert.model")
    weights = Path("downloads/o/m/model.safetensors")
    weights.parent.mkdir(parents=True)
    weights.write_bytes(BODY)
    assert download.model_folder("o/m", pin, "x") == weights.parent
    weights.write_bytes(b"other")
    with pytest.raises(InputError, match=HASH):
        download.model_folder("o/m", pin, "x")


GLOVE = "The 9 9\nthe 1 2\n. . . 7 7\nat name@x.org 8 8\nat 3 4\nParis 5 6\nPARIS 0 0\n"


def test_glove_keys_with_spaces_and_other_casings(tmp_path):
    with zipfile.ZipFile(tmp_path / "glove.zip", "w") as archive:
        archive.writestr("glove.txt", GLOVE)
    table, found = word_vectors(tmp_path, ["the", "at", "paris", "unseen"])
    assert table[:4].tolist() == [[0, 0], [1, 2], [3, 4], [5, 6]]
    assert found == 3
    assert np.abs(table[4]).min() > 0


def test_a_damaged_glove_line_is_named(tmp_path):
    (tmp_path / "glove.txt").write_text("the 1 2\nat 3")
    with pytest.raises(InputError, match="line 2: expected a word and 2 numbers"):
        read_glove(tmp_path / "glove.txt", ["the", "at"])


def test_a_contraction_that_glove_lacks_is_the_mean_of_its_parts(tmp_path):
    lines = ["do 2 0", "ca 4 0", "n't 0 2", "she 3 0", "'d 0 3", "'ve 0 0", "don't 9 9"]
    (tmp_path / "glove.txt").write_text("\n".join(lines))
    table, found = word_vectors(tmp_path, ["don't", "can't", "she'd've", "shan't", "o'clock"])
    assert table[1:4].tolist() == [[9, 9], [2, 1], [1, 1]]
    assert found == 3
