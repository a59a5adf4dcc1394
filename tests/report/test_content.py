import numpy as np
import polars as pl
import pytest

from gistmap.report import layout, page
from gistmap.report.tables import LONGEST_TEXT


def test_no_column_but_the_ids_and_no_folder_reaches_the_page(demo):
    page, table = (demo / "report.html").read_text("utf-8"), (demo / "texts.csv").read_text("utf-8")
    for private in ("Ysolde", "yq@example.org", "192.0.2.77", "sealed"):
        assert private in table
        assert private not in page
    assert demo.parent.name not in page


def test_texts_lose_their_markup_and_personal_details(findings, parts, written):
    text = "<p><strong>Help</strong> &amp; write to ada@example.org</p>"
    for kind in ("gaps", "match"):
        _, data = written(findings(kind, texts=[text, *parts.texts[1:]]))
        assert data["texts"]["text"][0] == "Help & write to [email]"


def test_the_same_findings_give_the_same_bytes(findings, written):
    first = written(findings())[0].read_bytes()
    assert written(findings())[0].read_bytes() == first


def test_gaps_go_by_unanswered_texts_and_topics_by_size(findings, written):
    for kind, order in (("gaps", [1, 5, 0]), ("topics", [0, 1, 5])):
        assert [topic["topic"] for topic in written(findings(kind))[1]["topics"]] == order


def test_a_text_is_answered_by_its_coverage_before_rounding(findings, written):
    _, data = written(findings())
    assert data["texts"]["coverage"][-3:] == [50, 50, None]
    assert data["texts"]["answered"][-3:] == [0, 1, None]


def test_examples_from_an_earlier_file_give_way_to_this_ones(findings, parts, written):
    examples = [["An old secret", "my payment 3"], ["Another old secret"], None]
    topics = parts.topics.with_columns(examples=pl.Series(examples))
    path, data = written(findings("topics", topics=topics))
    assert "old secret" not in path.read_text("utf-8")
    assert [topic["examples"][0] for topic in data["topics"]] == [
        "my payment 3",
        "Do you rent helmets 7",
        "A lock that won't open",
    ]


def test_an_untitled_number_is_called_a_document(findings, written):
    documents = written(findings("match"))[1]["documents"]
    assert [each["name"] for each in documents] == ["Refunds", "Locks", "Document 7"]


def test_a_sample_claims_no_row_numbers_and_no_counts_of_strong_matches(findings, written):
    _, data = written(findings("match", total=5000))
    assert (len(data["texts"]["text"]), data["total"]) == (24, 5000)
    assert "row" not in data["texts"]
    assert "strong" not in data["documents"][0]
    assert written(findings("match"))[1]["documents"][0]["strong"] == 9


@pytest.mark.parametrize("filler", ["word.", "<\x01", "汉字"])
def test_a_large_input_is_sampled_to_fit_and_keeps_its_smallest_topic(
    findings, parts, written, monkeypatch, filler
):
    monkeypatch.setattr(page, "MOST_BYTES", 1_100_000)
    rows = [*range(20)] * 150 + [20]
    texts = [f"{row} {filler * 300}" for row in range(len(rows))]
    large = findings(
        "topics",
        texts=texts,
        labels=parts.labels[rows],
        dates=None,
        by=None,
        vectors=lambda wanted: parts.vectors([rows[each] for each in wanted]),
    )
    small = written(findings("topics"))[0].stat().st_size
    path, data = written(large)
    held = data["texts"]
    assert 800_000 < path.stat().st_size - small < 1_150_000
    assert len(held["text"]) < data["total"] == 3001
    assert held["text"] == [texts[row - 1] for row in held["row"]]
    assert set(held["topic"]) == {0, 1, 5}


def test_a_long_text_is_cut_visibly(findings, parts, written):
    _, data = written(findings("topics", texts=["x" * 9000, *parts.texts[1:]]))
    assert data["texts"]["text"][0] == "x" * LONGEST_TEXT + "…"


def test_the_map_says_when_it_is_a_sample(findings, written, monkeypatch):
    assert not written(findings())[1]["map"]["isSample"]
    monkeypatch.setattr(layout, "MOST_POINTS", 15)
    assert written(findings())[1]["map"]["isSample"]


def test_the_smallest_islands_share_one(findings, written, monkeypatch):
    monkeypatch.setattr(layout, "MOST_ISLANDS", 1)
    drawn = written(findings())[1]["map"]
    assert [island["pooled"] for island in drawn["islands"]] == [False, True]
    assert np.bincount(drawn["island"]).tolist() == [12, 11]


@pytest.mark.parametrize("texts", [None, ["the"] * 24])
def test_without_vectors_the_map_goes_by_words(findings, parts, written, texts):
    drawn = written(findings("match", vectors=None, texts=texts or parts.texts))[1]["map"]
    assert [island["key"] for island in drawn["islands"]] == ["refunds.md", None, "locks.md"]


def test_examples_that_are_left_out_are_made_up_for(findings, parts, written):
    examples = [["An old secret", "my payment 3"], None, None]
    topics = parts.topics.with_columns(examples=pl.Series(examples))
    shown = written(findings("topics", topics=topics))[1]["topics"][0]["examples"]
    assert len(set(shown)) == len(shown) == 5


@pytest.mark.parametrize(
    ("period", "dates"),
    [
        ("hour", ["2025-12-31 22:10", "2025-12-31 23:10", "2026-01-01 02:59"]),
        ("day", ["2024-02-26", "2024-02-27", "2024-03-01"]),
        ("week", ["2020-12-14", "2020-12-27", "2021-01-11"]),
        ("month", ["2025-10-01", "2025-11-30", "2026-02-01"]),
        ("quarter", ["2025-04-01", "2025-09-30", "2026-04-01"]),
        ("year", ["2021-12-31", "2022-01-01", "2025-01-01"]),
    ],
)
def test_periods_without_texts_are_counted(findings, written, period, dates):
    assert written(findings(dates=dates * 8, period=period))[1]["trends"]["empty"] == [0, 0, 2]
