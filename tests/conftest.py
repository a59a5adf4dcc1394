import csv
import gc
import importlib.util
import json
import os
import signal
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import settings

import gistmap
from gistmap.cli import main
from gistmap.feedback import in_command
from gistmap.papers.tsctm.training import SCHEDULES

settings.register_profile("quick", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("quick")

# As in the command. With PyTorch loaded, each full collection takes a good part of a second.
gc.set_threshold(100_000, 20, 20)

EXAMPLES = Path(__file__).parent.parent / "examples"


@pytest.fixture(scope="session", autouse=True)
def private_vector_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GISTMAP_CACHE", str(tmp_path_factory.mktemp("vectors")))
        yield


@pytest.fixture(scope="session", autouse=True)
def short_training():
    """TSCTM's least number of steps is for real corpora. The tests' are learned in far fewer."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(SCHEDULES, "fast", SCHEDULES["fast"]._replace(min_steps=330))
        yield


@pytest.fixture(autouse=True)
def flags_in_messages(request):
    """The tests of the readers and encoders quote messages as a command's user sees them."""
    token = in_command.set(bool({"io", "encoders"} & set(request.path.parts[-3:-1])))
    yield
    in_command.reset(token)


@pytest.fixture(scope="session")
def need():
    """Skip a test whose extra or program is missing, except in CI, where that is a failure."""

    def check(name, present=None):
        if present is None:
            present = importlib.util.find_spec(name) is not None
        if not present:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")

    return check


@pytest.fixture(scope="session")
def examples():
    return EXAMPLES


@pytest.fixture(scope="session")
def messages():
    """The example messages, as rows with `id`, `created`, `plan`, `text` and `theme`."""
    with (EXAMPLES / "messages.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="session")
def texts(messages):
    return [row["text"] for row in messages]


@pytest.fixture(scope="session")
def themes(messages):
    return np.array([row["theme"] for row in messages])


@pytest.fixture(scope="session")
def model(texts):
    """The default topic model of the example messages. Edits and updates don't change it."""
    return gistmap.TopicModel().fit(texts)


@pytest.fixture(scope="session")
def articles():
    return gistmap.read_documents(EXAMPLES / "articles")


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """Run a command in an empty folder, check its exit status, and return what it printed."""
    monkeypatch.chdir(tmp_path)

    def command(*arguments, status=0):
        found = main(list(map(str, arguments)))
        printed = capsys.readouterr()
        assert found == status, printed.err
        return printed

    return command


@pytest.fixture(scope="session", autouse=True)
def ctrl_c_interrupts():
    """A shell starts its background jobs with Ctrl-C ignored."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.fixture
def chat_server():
    """A local chat endpoint at `url`, which notes its `requests` and gives its `replies` in turn.

    A reply is the model's words, a status and a body, None for no answer, or a function of the
    question that gives one of those. A function serves all later requests too.
    """
    served, done = SimpleNamespace(replies=[], requests=[]), threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            served.requests.append((self.path, self.headers, body))
            if callable(served.replies[0]):
                answer = served.replies[0](body["messages"][-1]["content"])
            elif (answer := served.replies.pop(0)) is None:
                done.wait()
                return
            if isinstance(answer, str):
                answer = 200, json.dumps({"choices": [{"message": {"content": answer}}]})
            self.send_response(answer[0])
            self.send_header("Retry-After", "0")
            self.end_headers()
            self.wfile.write(answer[1].encode())

        def log_message(self, *_):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    served.url = f"http://127.0.0.1:{server.server_port}/v1"
    yield served
    done.set()
    server.shutdown()
    server.server_close()
