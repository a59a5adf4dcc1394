"""Fetching, from a stand-in for the hub that listens on loopback."""

import json
import threading
from hashlib import sha1
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import onnx
import pytest
from huggingface_hub import constants, hf_hub_download, try_to_load_from_cache

from gistmap import InputError
from gistmap.encoders import Resources, choose_encoder, restore_encoder
from gistmap.encoders.sources import ENGLISH, MULTILINGUAL, PINS, SENTIMENT, locate

NAME, OLD, NEW = "some/model", "a" * 40, "b" * 40
WEIGHTS = "onnx/model_quantized.onnx"
CLS = {
    "modules.json": json.dumps(
        [{"type": "models.Transformer", "path": ""}, {"type": "models.Pooling", "path": "pool"}]
    ).encode(),
    "pool/config.json": b'{"pooling_mode_cls_token": true}',
    "config_sentence_transformers.json": b'{"prompts": {"query": "find: "}}',
}


class Handler(BaseHTTPRequestHandler):
    """As a mirror does, it answers a bare 404 for a file or a revision that it lacks."""

    def do_HEAD(self):
        hub = self.server
        revision, _, file = self.path.partition("/resolve/")[2].partition("/")
        commit = hub.main if revision == "main" else revision
        content = hub.commits.get(commit, {}).get(file)
        status, headers = hub.refusals.get(file, (404 if content is None else 200, {}))
        hub.asked.append(file)
        content = content if status == 200 else b""
        if status == 200:
            headers = {"X-Repo-Commit": commit, "ETag": sha1(content).hexdigest()}
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(content)}).items():
            self.send_header(name, value)
        self.end_headers()
        return content

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def plain():
    folder = locate(ENGLISH, ["int8"]).folder
    return {
        file: (folder / file).read_bytes() for file in (WEIGHTS, "tokenizer.json", "config.json")
    }


@pytest.fixture
def hub(plain, tmp_path, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.main, server.commits, server.refusals, server.asked = OLD, {OLD: plain | CLS}, {}, []
        address = f"http://127.0.0.1:{server.server_port}"
        template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, address)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "ENDPOINT", address)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        server.go_offline = lambda: monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def identity(name=NAME):
    return choose_encoder(name, False, Resources(cache=False)).identity


def cache_as_another_program_would(files, name=NAME):
    for file in files:
        hf_hub_download(name, file)


def test_settings_are_fetched_though_the_rest_is_cached(hub, plain):
    cache_as_another_program_would(plain)
    assert (identity().pooling, identity().query_prompt) == ("cls", "find: ")


def test_settings_that_cant_be_fetched_arent_taken_for_absent(hub, plain):
    cache_as_another_program_would(plain)
    hub.refusals["modules.json"] = 403, {}
    with pytest.raises(InputError, match="status 403"):
        identity()
    hub.commits, hub.refusals, hub.main = {}, {}, NEW
    with pytest.raises(InputError, match=r"doesn't serve modules\.json"):
        identity()
    hub.go_offline()
    with pytest.raises(InputError, match="HF_HUB_OFFLINE"):
        identity()


def test_a_second_run_asks_nothing(hub):
    first = identity()
    hub.asked.clear()
    assert (identity(), hub.asked) == (first, [])


def test_a_built_in_encoder_stays_at_its_revision(hub, plain):
    hub.commits[PINS[ENGLISH][0]] = plain
    assert identity("auto").revision == PINS[ENGLISH][0]
    assert set(hub.asked) == set(plain)


def test_a_mirror_of_the_main_branch_alone_serves_a_built_in_encoder(hub, plain, caplog):
    hub.commits[OLD] = plain
    with caplog.at_level("INFO", "gistmap"):
        assert identity("auto").revision == OLD
    assert "at revision aaaaaaaa" in caplog.text


def test_a_saved_model_opens_offline_without_the_files_that_format_1_ignored(hub, plain):
    saved = identity()._replace(query_prompt="", max_tokens=None, pooling=None, name="other/model")
    cache_as_another_program_would([*plain, "modules.json", "pool/config.json"], "other/model")
    hub.go_offline()
    by_cls = restore_encoder(saved._replace(name=NAME, pooling="cls"), "auto", Resources())
    found = restore_encoder(saved, "auto", Resources()).encode(["A lost card"])
    assert np.array_equal(found, by_cls.encode(["A lost card"]))


def test_the_multilingual_encoder_is_the_tested_file_though_the_hub_has_an_export(plain, request):
    real = locate(MULTILINGUAL, ["rounded"])
    hub = request.getfixturevalue("hub")
    hub.commits[real.revision] = plain | {"onnx/model_quint8_avx2.onnx": b""}
    snapshot = hf_hub_download(MULTILINGUAL, "config.json", revision=real.revision)
    Path(snapshot).with_name("model.safetensors").symlink_to(real.weights)
    assert identity("multilingual").precision == "rounded"


@pytest.mark.parametrize(
    ("status", "code", "cause"),
    [(401, "GatedRepo", "gated.*HF_TOKEN"), (401, "RepoNotFound", "no such model")],
)
def test_a_refusal_gives_its_cause(hub, status, code, cause):
    hub.refusals["tokenizer.json"] = status, {"X-Error-Code": code}
    with pytest.raises(InputError, match=cause):
        identity()


def test_a_cache_that_cant_be_written_is_named(hub, tmp_path):
    (tmp_path / "hub").touch()
    with pytest.raises(InputError, match="HF_HOME"):
        identity()


def test_an_export_in_two_files_is_fetched_whole(hub, plain, tmp_path):
    expected = choose_encoder(NAME, False, Resources(cache=False)).encode(["a flat tyre"])
    graph, data = tmp_path / "graph", tmp_path / "model.onnx_data"
    model = onnx.load_from_string(plain[WEIGHTS])
    onnx.save(model, graph, save_as_external_data=True, location=data.name)
    hub.commits[OLD][WEIGHTS] = graph.read_bytes()
    with pytest.raises(InputError, match=r"lacks model\.onnx_data"):
        identity("cut/model")
    hub.commits[OLD]["onnx/model.onnx_data"] = data.read_bytes()
    found = choose_encoder("split/model", False, Resources(cache=False)).encode(["a flat tyre"])
    assert np.vdot(found, expected) > 0.99


def test_the_sentiment_model_is_never_run_from_its_classifier(hub, plain):
    """The hub has an export of it, which gives logits."""
    hub.commits[PINS[SENTIMENT][0]] = plain | {"onnx/model.onnx": b"the classifier"}
    with pytest.raises(InputError, match="no weights that can run"):
        choose_encoder(SENTIMENT, False, Resources(cache=False))
    assert "model.safetensors" in hub.asked
    assert not [file for file in hub.asked if file.endswith(".onnx")]


def test_pooling_is_fetched_without_modules_and_no_absence_misleads_other_programs(hub, plain):
    hub.commits[OLD] = plain | {"1_Pooling/config.json": CLS["pool/config.json"]}
    assert choose_encoder(NAME, False, Resources(cache=False)).identity.pooling == "cls"
    assert try_to_load_from_cache(NAME, "modules.json") is None
