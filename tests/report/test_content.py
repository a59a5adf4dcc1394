import numpy as np
import polars as pl
import pytest

from gistmap.report import islands, page
from gistmap.report.columns import LONGEST_TEXT
from gistmap.survey.shares import shares_over_time


def test_no_column_but_the_ids_and_no_folder_reaches_the_page(demo):
    page, table = (demo / "report.html").read_text("utf-8"), (demo / "texts.csv").read_text("utf-8")
    for private in ("Ysolde", "yq@example.org", "192.0.2.77", "sealed"):
        assert private in table
        assert private not in page
    assert demo.parent.name not in page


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
    assert {"topic": 5, "document": 1, "texts": 2} in data["answers"]


def test_examples_from_an_earlier_file_give_way_to_this_ones(findings, written):
    examples = [["An old secret", "my payment 3"], ["Another old secret"], None]
    topics = findings().topics.with_columns(examples=pl.Series(examples))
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


@pytest.mark.parametrize("filler", ["word ", "<\x01", "汉字"])
def test_a_large_input_is_sampled_to_fit_and_keeps_its_smallest_topic(
    findings, written, monkeypatch, filler
):
    monkeypatch.setattr(page, "MOST_BYTES", 1_100_000)
    small = findings("topics")
    rows = [*range(20)] * 150 + [20]
    texts = [f"{row} {filler * 300}" for row in range(len(rows))]
    large = findings(
        "topics",
        texts=texts,
        labels=small.labels[rows],
        vectors=lambda wanted: small.vectors([rows[each] for each in wanted]),
    )
    path, data = written(large)
    held = data["texts"]
    assert 900_000 < path.stat().st_size < 1_250_000
    assert len(held["text"]) < data["total"] == 3001
    assert held["text"] == [texts[row - 1] for row in held["row"]]
    assert set(held["topic"]) == {0, 1, 5}


def test_a_long_text_is_cut_visibly(findings, written):
    _, data = written(findings("topics", texts=["x" * 9000, *findings().texts[1:]]))
    assert data["texts"]["text"][0] == "x" * LONGEST_TEXT + "…"


def test_the_map_says_when_it_is_a_sample(findings, written, monkeypatch):
    assert not written(findings())[1]["map"]["isSample"]
    monkeypatch.setattr(islands, "MOST_POINTS", 15)
    assert written(findings())[1]["map"]["isSample"]


def test_the_smallest_islands_share_one(findings, written, monkeypatch):
    monkeypatch.setattr(islands, "MOST_ISLANDS", 1)
    drawn = written(findings())[1]["map"]
    assert [island.get("key", "pooled") for island in drawn["islands"]] == [0, "pooled"]
    assert np.bincount(drawn["island"]).tolist() == [12, 11]


@pytest.mark.parametrize("texts", [None, ["the"] * 24])
def test_without_vectors_the_map_goes_by_words(findings, written, texts):
    drawn = written(findings("match", vectors=None, texts=texts or findings().texts))[1]["map"]
    assert [island["key"] for island in drawn["islands"]] == ["refunds.md", None, "locks.md"]


def test_examples_that_are_left_out_are_made_up_for(findings, written):
    examples = [["An old secret", "my payment 3"], None, None]
    topics = findings().topics.with_columns(examples=pl.Series(examples))
    shown = written(findings("topics", topics=topics))[1]["topics"][0]["examples"]
    assert len(set(shown)) == len(shown) == 5


def test_an_answered_text_has_the_passage_of_the_tables(findings, written):
    labels = findings().labels.with_columns(passage=pl.Series(["Ask us."] + [None] * 23))
    data = written(findings(labels=labels))[1]
    first, second = (data["passages"][at] for at in data["matches"]["passage"][:2])
    assert (first["text"], first["location"]) == ("Ask us.", None)
    assert second["text"] == "We refund in a week."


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
    trends = shares_over_time([0, 1, 5], dates, period=period).to_polars()
    assert written(findings(trends=trends))[1]["trends"]["empty"] == [0, 0, 2]
