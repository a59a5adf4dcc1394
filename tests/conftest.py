import csv
import importlib.util
import os
import signal
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

import gistmap
from gistmap.cli import main
from gistmap.errors import in_command

settings.register_profile("quick", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("quick")

EXAMPLES = Path(__file__).parent.parent / "examples"


@pytest.fixture(scope="session", autouse=True)
def private_vector_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GISTMAP_CACHE", str(tmp_path_factory.mktemp("vectors")))
        yield


@pytest.fixture(autouse=True)
def flags_in_messages(request):
    """The tests of the readers and encoders quote messages as a command's user sees them."""
    token = in_command.set(bool({"files", "embedding"} & set(request.path.parts[-3:-1])))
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
