import polars as pl
import pytest

from gistmap.report.summary import Link, summarise


def in_words(findings):
    headline, sentences, figures = summarise(findings)
    lede = " ".join("".join(getattr(each, "name", each) for each in words) for words in sentences)
    return headline, lede.replace("\xa0", " "), [" ".join(figure) for figure in figures]


def test_gaps_name_the_gap_the_trends_and_the_group(findings):
    assert in_words(findings()) == (
        "1 of 3 topics has no answer in the documents",
        "The gap is helmets (8 texts). Only partly answered: locks. "
        "Over time, helmets is rising. Over time, refunds is falling. "
        "Where paid by is cash, 100% of texts are about helmets, against 0% elsewhere.",
        ["39% of 23 texts unanswered", "1 of 3 documents unused"],
    )
    assert Link("helmets", "#topic-1") in summarise(findings()).sentences[0]


@pytest.mark.parametrize(
    ("verdicts", "headline"),
    [
        (["covered"] * 3, "The documents answer every topic"),
        (["covered", "partial", "partial"], "No gaps, but 2 of 3 topics are only partly answered"),
        (["gap", "gap", "covered"], "2 of 3 topics have no answer in the documents"),
        (["gap"] * 3, "The documents answer none of the topics"),
    ],
)
def test_the_headline_follows_the_verdicts(findings, verdicts, headline):
    topics = findings().topics.with_columns(verdict=pl.Series(verdicts))
    assert summarise(findings(topics=topics)).headline == headline


def test_topics_count_only_the_texts_that_have_one(findings):
    assert in_words(findings("topics", trends=None, groups=None)) == (
        "23 texts fall into 3 topics",
        "The largest is refunds (52%).",
        ["4.3% fit no topic well", "1 set aside as empty or non-answers"],
    )


def test_an_update_opens_on_what_changed(findings):
    changes = {"topic": [0, 1, 5], "before": [0.9, 0, 0.1], "after": [0.5, 0.4, 0.1]}
    changes = pl.DataFrame(changes | {"change": ["shrank", "new", "steady"]})
    assert in_words(findings("topics", changes=changes, trends=None, groups=None))[:2] == (
        "24 new texts bring 1 new topic",
        "New: helmets (8 texts). Shrinking: refunds.",
    )


def test_a_sample_of_matches_is_counted_from_the_documents_totals(findings):
    documents = findings().documents.with_columns(pl.col("texts") * 1000)
    assert in_words(findings("match", total=14_001, documents=documents)) == (
        "14,000 of 14,001 texts have a matching document",
        "The most needed are Refunds (12,000 texts) and Locks (2,000).",
        ["38% of a sample match strongly", "<0.1% match nothing", "1 of 3 documents unused"],
    )


def test_an_assignment_gives_its_loads_and_its_poor_pairs(findings):
    documents = findings().documents.with_columns(texts=pl.Series([0, 4, 20]))
    assert in_words(findings("assign", documents=documents))[:2] == (
        "24 texts assigned to 2 documents",
        "Each text has 1 document, and each of those has 4 to 20 texts. "
        "9 of 24 pairs are no real match.",
    )
