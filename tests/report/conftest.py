import csv
import dataclasses
import json
import re
import shutil

import numpy as np
import polars as pl
import pytest

from gistmap.cli import main
from gistmap.report import Findings, Report
from gistmap.survey.shares import shares_by_group, shares_over_time


def small_gaps(**changes):
    """24 texts: 12 on refunds (answered), 8 on helmets (a gap), 3 on locks and a blank."""
    texts = [f"Refund my payment {number}" for number in range(12)]
    texts += [f"Do you rent helmets {number}" for number in range(8)]
    texts += ["🚲 The café lock jams", "My lock is stuck", "A lock that won't open", ""]
    ids = [0] * 12 + [1] * 8 + [5] * 3 + [None]
    coverage = [0.9] * 12 + [0.1] * 8 + [0.8, 0.499, 0.5, None]
    best = ["refunds.md"] * 20 + ["locks.md"] * 4
    vectors = np.eye(8)[[each or 0 for each in ids]] + np.random.default_rng(0).random((24, 8)) / 9
    groups = shares_by_group(ids[:23], ["card"] * 12 + ["cash"] * 8 + ["card"] * 3)
    findings = Findings(
        kind="gaps",
        source="tickets.csv",
        texts=texts,
        language="en",
        seed=0,
        labels=pl.DataFrame(
            {
                "topic": ids,
                "confidence": [*np.linspace(0.5, 0.9, 23).tolist(), None],
                "status": ["ok"] * 22 + ["unsure", "empty"],
                "other_topics": [[5]] + [[]] * 23,
                "coverage": coverage,
                "gap": [None] * 12 + [1] * 8 + [None, 2, None, None],
            }
        ),
        topics=pl.DataFrame(
            {
                "topic": [0, 1, 5],
                "name": ["refunds", "helmets", "locks"],
                "size": [12, 8, 3],
                "share": [12 / 23, 8 / 23, 3 / 23],
                "words": [["refund", "payment"], ["helmets", "rent"], ["lock"]],
                "examples": [texts[:2], texts[12:14], texts[21:22]],
                "theme": ["refunds", "gear", "gear"],
                "coverage": [0.9, 0.1, 0.6],
                "verdict": ["covered", "gap", "partial"],
                "unanswered": [0, 8, 1],
                "doc_id": ["refunds.md", "refunds.md", "locks.md"],
                "missing": [[], ["helmets", "rent"], ["stuck"]],
            }
        ),
        gaps=pl.DataFrame(
            {
                "gap": [1, 2],
                "title": ["helmet hire", "stuck locks"],
                "texts": [8, 1],
                "certainty": [0.95, 0.69],
                "action": ["write", "extend"],
                "doc_id": ["refunds.md", "locks.md"],
                "passage": ["We refund in a week.", "🔒 If the locks stick, push."],
                "location": ["refunds.md, page 2", "locks.md"],
                "missing": [["helmets", "rent"], ["stuck"]],
                "examples": [texts[12:15], texts[21:22]],
            }
        ),
        vectors=lambda rows: vectors[list(rows)],
        documents=pl.DataFrame(
            {
                "doc_id": ["7", "locks.md", "refunds.md"],
                "title": [None, "Locks", "Refunds"],
                "texts": [0, 2, 12],
            }
        ),
        matches=pl.DataFrame(
            {
                "position": range(24),
                "doc_id": best,
                "rank": 1,
                "score": np.linspace(1, 0, 24),
                "verdict": ["strong"] * 9 + ["weak"] * 3 + ["none"] * 8 + ["weak", "none"] * 2,
                "evidence": [["Refund"]] * 12 + [[]] * 8 + [["lock", "jams → sticks"]] * 3 + [[]],
                "passage": ["We refund in a week."] * 20 + ["🔒 If the locks stick, push."] * 4,
                "location": [f"{each}, page 2" for each in best],
            }
        ),
        trends=shares_over_time(
            ids[:23],
            [f"2026-{month:02}-15" for month in [1] * 6 + [2] * 6 + [3] * 8 + [1, 2, 3]],
            period="month",
        ).to_polars(),
        groups=groups.to_polars().with_columns(by=pl.lit("paid by")),
    )
    return dataclasses.replace(findings, **changes)


@pytest.fixture(scope="session")
def findings():
    """Small findings of a kind, with any of their fields changed."""

    def make(kind="gaps", **changes):
        left_out = {
            "gaps": [],
            "topics": ["documents", "matches", "gaps"],
            "match": ["labels", "topics", "trends", "groups", "gaps"],
            "assign": ["labels", "topics", "trends", "groups", "gaps"],
        }[kind]
        return small_gaps(kind=kind, **dict.fromkeys(left_out) | changes)

    return make


@pytest.fixture(scope="session")
def survey(findings):
    """The same texts as a coded survey with ratings and tone. Locks are excluded."""
    plain = findings("topics")
    labels = plain.labels.drop("coverage", "gap").with_columns(
        status=pl.Series(["ok"] * 20 + ["excluded"] * 3 + ["empty"]),
        other_topics=pl.Series([[1]] * 6 + [[]] * 18),
        tone=pl.Series(["negative"] * 9 + ["neutral"] * 3 + ["positive"] * 11 + [None]),
    )
    columns = {
        "description": ["Money back", "", ""],
        "mentions": [12, 14, 3],
        "excluded": [False, False, True],
        "repeated_text": ["Refund my payment", None, None],
        "repeated_share": [0.5, None, None],
        "mean_score": [2.0, 4.0, None],
        "mean_low": [1.5, 3.0, None],
        "mean_high": [2.5, 5.0, None],
        "impact": [-1.2, 0.3, None],
        "impact_low": [-1.8, -0.1, None],
        "impact_high": [-0.6, 0.7, None],
        "effect": ["lowers", "none", "none"],
        "negative": [0.75, 6 / 14, None],
        "positive": [0.0, 8 / 14, None],
        "complaints": [plain.texts[:2], plain.texts[3:4], []],
        "praise": [[], plain.texts[12:14], []],
    }
    agreement = {
        "name": ["All codes", "refunds", "helmets", "locks"],
        "coded": [26, 12, 11, 3],
        "precision": [0.71, 0.9, 0.5, None],
        "recall": [0.66, 0.8, 0.4, 0.0],
        "f1": [0.68, 0.85, 0.44, 0.0],
        "note": ["", "", "", "too few coded rows to judge"],
    }
    return findings(
        "topics",
        labels=labels,
        topics=plain.topics.drop("coverage", "verdict", "unanswered").hstack(pl.DataFrame(columns)),
        trends=None,
        groups=None,
        counts_mentions=True,
        shows_themes=False,
        coded=[True] * 4 + [False] * 20,
        agreement=pl.DataFrame(agreement),
        review=pl.DataFrame({"position": [13, 5], "topics": [[1], [0, 1]]}),
        score_name="stars",
        scores=np.array([2.0] * 12 + [5.0] * 8 + [np.nan] * 4),
        high_is_good=True,
    )


@pytest.fixture
def written(tmp_path):
    """Write findings, and return the page's path and its data."""

    def write(findings):
        path = tmp_path / "report.html"
        Report(findings).save(path)
        [data] = re.findall(r'id="data">(.*?)</script>', path.read_text("utf-8"))
        return path, json.loads(data)[0]

    return write


@pytest.fixture(scope="session")
def demo(tmp_path_factory, messages, examples):
    """The output of `gaps` on the examples, given with columns that must stay private."""
    folder = tmp_path_factory.mktemp("private-folder")
    with (folder / "messages.csv").open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, [*messages[0], "name", "email", "ip"])
        writer.writeheader()
        for row in messages:
            private = {"name": "Ysolde Quark", "email": "yq@example.org", "ip": "192.0.2.77"}
            writer.writerow(row | private | {"id": f"customer-{row['id']}", "theme": "sealed"})
    command = ["gaps", folder / "messages.csv", examples / "articles", "--out", folder / "out"]
    assert main([*map(str, command), "--time", "created", "--by", "plan", "--quiet"]) == 0
    return folder / "out"


@pytest.fixture(scope="module")
def window(need):
    """A window that stays open for its tabs, since a new one takes longer than most tests."""
    need("playwright")
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    need("Chromium", program is not None)
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=["--disable-gpu"])
        context = browser.new_context()
        context.new_page()
        yield context


@pytest.fixture
def visit(window, written):
    """Open findings or a file. The test fails if the page logs, throws or requests anything."""
    pages, faults = [], []

    def open_page(source, address="", viewport=None, **settings):
        url = (written(source)[0] if isinstance(source, Findings) else source).as_uri()
        page = window.browser.new_page(**settings) if settings else window.new_page()
        if viewport:
            page.set_viewport_size(viewport)
        page.set_default_timeout(15_000)
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", faults.append)
        page.on("request", lambda sent: sent.url.startswith(url) or faults.append(sent.url))
        page.goto(url + address)
        page.texts = lambda selector: page.locator(selector).all_text_contents()
        pages.append(page)
        return page

    yield open_page
    for page in pages:
        page.close()
    assert faults == []
