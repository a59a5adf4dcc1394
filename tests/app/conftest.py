import os
import re
import shutil
import subprocess
import sys

import polars as pl
import pytest

from gistmap.cli import main


class Server:
    """`gistmap open`, in a process of its own and with a home of its own."""

    def __init__(self, home, *arguments):
        command = [sys.executable, "-m", "gistmap", "open", *map(str, arguments), "--no-browser"]
        environment = os.environ | {"XDG_DATA_HOME": str(home), "HOME": str(home)}
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment)
        self.address = self.process.stdout.readline().strip()
        self.origin, self.port = re.match(r"(http://127.0.0.1:(\d+))/", self.address).groups()

    def stop(self):
        self.process.terminate()
        self.process.communicate()
        return self.process.returncode


@pytest.fixture
def serve(tmp_path):
    servers = []

    def start(*arguments):
        servers.append(Server(tmp_path / "home", *arguments))
        return servers[-1]

    yield start
    for server in servers:
        if server.process.poll() is None:
            assert server.stop() == 0


@pytest.fixture(scope="session")
def survey_file(tmp_path_factory, examples):
    """The example survey, with ids that are numbers but not those of the rows."""
    path = tmp_path_factory.mktemp("survey") / "survey.csv"
    table = pl.read_csv(examples / "survey.csv").drop("all_codes")
    table.with_columns(id=pl.col("id").reverse()).write_csv(path)
    return path


@pytest.fixture(scope="session")
def coded_project(survey_file):
    folder = survey_file.parent / "coded"
    command = ["topics", survey_file, "--column", "text", "--coded", "codes", "--by", "city"]
    assert main([*map(str, command), "--out", str(folder), "--quiet"]) == 0
    return folder


@pytest.fixture
def project(coded_project, tmp_path):
    return shutil.copytree(coded_project, tmp_path / "survey")


@pytest.fixture(scope="module")
def browser(need):
    need("playwright")
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    need("Chromium", program is not None)
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=120_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-gpu"])


@pytest.fixture
def visit(browser):
    """Open a tab. The test fails if the page throws, or asks anything of another host."""
    faults = []
    with browser.new_context(permissions=["clipboard-read", "clipboard-write"]) as context:
        context.set_default_timeout(120_000)

        def open_tab(server, query=""):
            page, own = context.new_page(), (server.origin + "/", "blob:", "data:")
            page.on("pageerror", lambda error: faults.append(error.stack))
            page.on("request", lambda sent: sent.url.startswith(own) or faults.append(sent.url))
            page.goto(server.address + query)
            return page

        yield open_tab
    assert faults == []
