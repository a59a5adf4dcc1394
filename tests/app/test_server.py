"""Who may talk to the app, and what it takes and gives."""

import json
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlencode, urlsplit

import pytest

from gistmap import open_project
from gistmap.app.starting import MOST_BYTES, described
from gistmap.app.views import view
from gistmap.io import read_table


def request(server, path, body=None, query=None, headers=None, token=True):
    own = urlsplit(server.address).query * token
    connection = HTTPConnection("127.0.0.1", server.port)
    address = f"{path}?{own}&{urlencode(query or {})}"
    connection.request("GET" if body is None else "POST", address, body, headers or {})
    response = connection.getresponse()
    return response.status, response.read().decode()


def test_only_its_own_page_with_the_token_is_answered(serve, project, tmp_path):
    server = serve(project)
    undo = json.dumps({"batches": [1]})
    assert request(server, "/")[0] == request(server, "/api/version")[0] == 200
    version = request(server, "/api/version")
    for path, body in (("/", None), ("/api/start", None), ("/api/undo", undo)):
        assert request(server, path, body, token=False)[0] == 403
        assert request(server, path, body, {"token": "wröng"}, token=False)[0] == 403
        for headers in ({"Host": f"example.org:{server.port}"}, {"Origin": "http://example.org"}):
            assert request(server, path, body, headers=headers)[0] == 403
    assert request(server, "/api/undo")[0] == request(server, "/project.sqlite")[0] == 404
    assert request(server, "/api/version") == version

    assert request(server, "/api/version", query={"project": str(project)})[0] == 400
    assert request(server, "/api/download", query={"what": "../project.sqlite"})[0] == 400
    upload = {"setup": "a", "part": "texts", "first": "true"}
    for path in (str(tmp_path / "outside.csv"), "../../outside.csv"):
        assert request(server, "/api/upload", "text", upload | {"path": path})[0] == 400
    assert not (tmp_path / "outside.csv").exists()
    too_long = {"Content-Length": str(MOST_BYTES + 1)}
    assert request(server, "/api/upload", "", upload | {"path": "a.csv"}, too_long) == (
        413,
        "That is over the limit of 500 MB.",
    )


def test_a_port_that_is_taken_is_named(serve, run, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    port = serve().port
    assert f"Port {port} isn't free" in run("open", "--port", port, "--no-browser", status=2).err


@pytest.mark.parametrize(
    ("header", "row", "job", "roles"),
    [
        (
            "ticket_id,created,author,role,subject,body",
            "T{half},2026-01-{day:02},user{n},{side},Mail fails {half},I cannot send mail {n}",
            "gaps",
            ["thread", "time", "author", "role", "text", "text"],
        ),
        (
            "respondent,wave,Level,Would you recommend us?,Best?,Worst?,weight",
            "R{n},Wave {two},{side},{two},I like its speed {n},It is hard to learn {n},1.{n}",
            "topics",
            ["id", "time", "by", "score", "text", "text", "weight"],
        ),
    ],
)
def test_columns_are_guessed(tmp_path, header, row, job, roles):
    sides = ["customer", "agent"]
    rows = [
        row.format(n=n, half=n // 2, two=n % 2 + 1, day=n % 28 + 1, side=sides[n % 2])
        for n in range(60)
    ]
    (tmp_path / "file.csv").write_text("\n".join([header, *rows]))
    found = described(read_table(tmp_path / "file.csv"))
    assert (found["job"], [column["role"] for column in found["columns"]]) == (job, roles)


def test_the_history_names_each_questions_own_topics(run, examples):
    questions = "What do you like best?", "What should we improve?"
    asked = [word for each in questions for word in ("--question", each)]
    run("topics", examples / "waves.csv", *asked, "--out", "study", "--no-report")
    Path("edits.csv").write_text(
        "question,topic,name\n{},0,Liked\n{},0,Wished\n".format(*questions)
    )
    project = open_project("study")
    project.edit("edits.csv")
    [entry] = view(project, "0", "history", "false", "{}")["history"]
    assert entry["what"] == "Renamed to “Liked”; Renamed to “Wished”"
