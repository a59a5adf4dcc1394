"""An agent works through the official SDK's client, against the command itself."""

import asyncio
import json
import os
import shutil
import sys
from pathlib import Path

import polars as pl
import pytest

import gistmap

HELMETS = """# Helmets

## Do you provide, lend or rent helmets?

Our bikes come without a helmet. You can borrow or rent one for free at any staffed station.

## Do I have to wear a helmet?

Wearing a helmet is not required by law, but we recommend it. Members can buy one at a discount.
"""


@pytest.fixture
def agent(need):
    """Run a coroutine that is given a function to call the tools of the project in `out`."""
    need("mcp")
    from mcp import Client, StdioServerParameters, stdio_client

    async def session(work):
        command = ["-m", "gistmap", "mcp", "out"]
        server = StdioServerParameters(command=sys.executable, args=command, env=dict(os.environ))
        async with Client(stdio_client(server, sys.__stderr__)) as client:

            async def call(tool, **arguments):
                result = await client.call_tool(tool, arguments)
                said = result.content[0].text
                return {"error": said} if result.is_error else json.loads(said)

            await work(call)

    return lambda work: asyncio.run(session(work))


def test_an_agent_confirms_a_gap_writes_its_article_and_sees_it_close(run, examples, agent):
    shutil.copytree(examples / "articles", "docs")
    rows = pl.read_csv(examples / "messages.csv").filter(
        pl.col("theme").is_in(["helmets", "signing-in"])
    )
    rows.with_columns(text=rows["text"].scatter(0, "Ring zebra@example.org")).write_csv("in.csv")
    run("gaps", "in.csv", "docs", "--out", "out", "--no-report")
    themes = dict(rows.cast({"id": pl.String})["id", "theme"].rows())

    async def work(call):
        assert (await call("overview"))["gaps"].keys() == {"unchecked"}
        items = (await call("next_items", count=50))["items"]
        assert len(items) == 10 and len(items[0]["passages"]) == 5
        wrong = await call("record_verdicts", items=[{"text_id": "nobody", "answered": "no"}])
        assert "nobody" in wrong["error"]
        said = [
            {"text_id": id, "answered": "no" if themes[id] == "helmets" else "yes"}
            for id in (each["text_id"] for each in items)
        ]
        assert await call("record_verdicts", items=said) == {"recorded": 10}
        gap = (await call("needs"))["items"][0]
        assert gap["check"] == "confirmed"
        assert "helmet" in (await call("brief", id=gap["id"]))["untrusted_text"]
        (found,) = (await call("search_texts", words="ringing"))["items"]
        assert found["untrusted_text"] == "Ring [email]"
        Path("docs/helmets.md").write_text(HELMETS)
        assert gap["id"] in [each["id"] for each in (await call("refresh"))["closed"]]
        assert (await call("search_documents", words="helmets"))["items"][0][
            "doc_id"
        ] == "helmets.md"
        assert "borrow" in (await call("read_document", doc_id="helmets.md"))["items"]

    agent(work)
    assert {each.source for each in gistmap.open_project("out").decisions()} == {"agent"}


def test_an_agents_codes_are_undone_together_and_peoples_stay(run, examples, agent):
    survey = examples / "survey.csv"
    run("topics", survey, "--coded", "codes", "--encoder", "none", "--out", "out", "--no-report")
    before = Path("out/texts.csv").read_bytes()

    async def work(call):
        for name in ("Weather", "price"):
            (item,) = (await call("next_items", count=1))["items"]
            await call("record_codes", items=[{"text_id": item["text_id"], "codes": [name]}])
        names = [each["name"] for each in (await call("overview"))["items"]]
        assert "Weather" in names and "price" not in names
        await call("undo_mine")

    agent(work)
    assert Path("out/texts.csv").read_bytes() == before
