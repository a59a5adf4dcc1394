"""With the encoder cached, a run asks nothing of the network and leaves no identifier."""

import os
import subprocess
import sys
import threading
from pathlib import Path
from socketserver import StreamRequestHandler, ThreadingTCPServer

import pytest
from huggingface_hub.constants import HF_HUB_CACHE

from gistmap.encoders.sources import ENGLISH, locate

# Python's own sockets are watched as well, since a client may ignore the proxy.
WATCHED = """
import sys
def watch(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.sendto"):
        print("A SOCKET WAS USED", arguments, file=sys.stderr)
sys.addaudithook(watch)
"""
COMMAND = "from gistmap.cli import start; start()"
OPT_OUTS = ("TELEMETRY", "OFFLINE", "DO_NOT_TRACK", "PROXY", "XDG_", "GISTMAP_", "HF_")


class Refuser(StreamRequestHandler):
    def handle(self):
        self.server.requests.append(self.rfile.readline())
        self.wfile.write(b"HTTP/1.1 403 Forbidden\r\n\r\n")


@pytest.fixture
def watched(tmp_path):
    """Run Python in an empty home, behind a proxy that logs. Gives the requests and the stderr."""
    home = tmp_path / "home"
    home.mkdir()
    with ThreadingTCPServer(("127.0.0.1", 0), Refuser) as proxy:
        proxy.requests = []
        threading.Thread(target=proxy.serve_forever, args=[0.01]).start()
        address = f"http://127.0.0.1:{proxy.server_address[1]}"
        kept = {k: v for k, v in os.environ.items() if not any(o in k.upper() for o in OPT_OUTS)}
        names = ["http_proxy", "https_proxy", "all_proxy"]
        kept |= dict.fromkeys([*names, *map(str.upper, names)], address)
        # Some libraries keep quiet by themselves where they see CI.
        kept.pop("CI", None)

        def run(code, *arguments):
            done = subprocess.run(
                [sys.executable, "-c", WATCHED + code, *map(str, arguments)],
                env=kept | {"HOME": str(home), "HF_HUB_CACHE": HF_HUB_CACHE},
                capture_output=True,
                text=True,
            )
            assert done.returncode == 0, done.stderr
            return proxy.requests, done.stderr

        yield run
        proxy.shutdown()


def test_a_request_would_be_seen(watched):
    code = """
import contextlib, os, urllib.request
with contextlib.suppress(OSError):
    urllib.request.urlopen(os.environ["http_proxy"])
"""
    [request], said = watched(code)
    assert request.startswith(b"GET http://127.0.0.1:")
    assert "A SOCKET WAS USED" in said


@pytest.mark.skipif(sys.platform != "linux", reason="It knows where Linux keeps caches")
def test_a_default_run_makes_no_request_and_leaves_only_its_vectors(watched, examples, tmp_path):
    locate(ENGLISH, ["int8"])
    inputs = examples / "messages.csv", examples / "articles"
    requests, said = watched(COMMAND, "gaps", *inputs, "--out", tmp_path / "out")
    assert not requests
    assert "A SOCKET WAS USED" not in said
    cache = tmp_path / "home/.cache/gistmap"
    [left] = filter(Path.is_file, (tmp_path / "home").rglob("*"))
    assert left == cache / "vectors.sqlite"
    assert (cache.stat().st_mode & 0o777, left.stat().st_mode & 0o777) == (0o700, 0o600)


def test_a_cached_encoder_that_runs_through_pytorch_makes_no_request(need, watched):
    need("sentence_transformers")
    name = "sentence-transformers/all-MiniLM-L6-v2"
    locate(name, ["torch"])
    code = f"""
from gistmap.encoders.sources import locate
from gistmap.encoders.transformer import Transformer
assert Transformer(locate({name!r}, ["torch"]), "cpu", 1, 256)(["A helmet"]).shape == (1, 384)
"""
    requests, said = watched(code)
    assert not requests
    assert "A SOCKET WAS USED" not in said
