"""What the opening claims: the things that it links to and its numbers, whatever the wording."""

import re

import polars as pl
import pytest

from gistmap.gaps.backlog import Share
from gistmap.report.summary import Link, summarise


def linked(sentences):
    return [[each.name for each in words if isinstance(each, Link)] for words in sentences]


def in_words(sentences):
    return " ".join("".join(getattr(each, "name", each) for each in words) for words in sentences)


def numbers(words):
    return re.findall(r"\d[\d,.]*\d%?|\d%?", words)


def notes_of(findings):
    return dict(summarise(findings).notes)


def values(findings):
    return [value for value, _ in summarise(findings).figures]


@pytest.mark.parametrize(
    ("columns", "counted", "named"),
    [
        ({"check": ["confirmed", "unchecked"]}, ["1", "1"], [["helmet hire"], ["stuck locks"]]),
        ({"check": ["confirmed"] * 2, "action": "write"}, ["2"], [["helmet hire", "stuck locks"]]),
        ({"check": ["dismissed", "unchecked"]}, ["1"], [["stuck locks"]]),
        ({"gap": [1, None], "change": ["new", "closed"]}, ["1"], [["helmet hire"], []]),
    ],
)
def test_only_open_gaps_are_counted_and_named(findings, parts, columns, counted, named):
    gaps = parts.gaps.with_columns(pl.DataFrame(columns))
    headline, sentences, *_ = summarise(findings(gaps=gaps))
    assert (numbers(headline), linked(sentences)) == (counted, named)
    assert ("confirmed" in headline) == ("confirmed" in gaps["check"])


def test_a_gap_is_linked_by_its_id_and_not_its_rank(findings):
    assert Link("helmet hire", "gap", 7) in summarise(findings()).sentences[0]


def test_the_share_unanswered_is_claimed_only_with_its_interval(findings):
    assert not any("%" in value for value in values(findings()))
    figure = summarise(findings(share=Share(0.4, 0.25, 0.56, 30))).figures[0]
    assert numbers(" ".join(figure)) == ["40%", "25%", "56%", "30"]


def test_a_survey_counts_mentions_and_leaves_out_what_is_excluded(survey):
    headline, sentences, *_ = summarise(survey())
    assert numbers(headline) == ["20", "2"]
    assert (linked(sentences), numbers(in_words(sentences))) == ([["helmets"]], ["70%"])
    assert values(survey()) == ["4", "1", "3"]
    assert numbers(in_words(notes_of(survey())["Tone"])) == ["40%", "45%"]
    assert numbers(in_words(notes_of(survey())["Agreement"])) == ["71%", "66%"]


@pytest.mark.parametrize(
    ("effect", "high_is_good", "word"),
    [("lowers", True, "Worse"), ("lowers", False, "Better"), ("lowers", None, "Lower")],
)
def test_a_rating_is_better_or_worse_only_where_that_is_known(survey, effect, high_is_good, word):
    said = notes_of(survey({"effect": [effect, "none", "raises"]}, high_is_good=high_is_good))
    assert linked(said["Rating"]) == [["refunds"]]
    assert in_words(said["Rating"]).startswith(word)


def test_no_code_is_named_for_a_rating_that_could_be_chance(survey):
    assert linked(notes_of(survey({"effect": ["none"] * 3}))["Rating"]) == [[]]


def test_a_trend_that_vanishes_within_groups_is_not_called_one(findings):
    assert ["helmets"] in linked(notes_of(findings("topics", by=None))["Over time"])
    within = notes_of(findings("topics"))
    assert "Over time" not in within
    assert linked(within["Groups"]) == [["helmets"]]
    assert numbers(in_words(within["Groups"])) == ["100%", "35%"]


def test_no_trend_rests_on_doubtful_texts(findings, parts):
    is_helmet = pl.col("topic").eq_missing(1)
    labels = parts.labels.with_columns(
        status=pl.when(is_helmet).then(pl.lit("unsure")).otherwise("status")
    )
    said = notes_of(findings("topics", by=None, labels=labels)).get("Over time", [])
    assert "helmets" not in in_words(said)


def test_topics_count_only_the_texts_that_have_one(findings):
    headline, sentences, *_ = summarise(findings("topics"))
    assert numbers(headline + in_words(sentences)) == ["23", "3", "52%"]


def test_an_update_opens_on_what_changed(findings):
    changes = {"topic": [0, 1, 5], "before": [0.9, 0, 0.1], "after": [0.5, 0.4, 0.1]}
    changes = pl.DataFrame(changes | {"change": ["shrank", "new", "steady"]})
    headline, sentences, *_ = summarise(findings("topics", changes=changes))
    assert (numbers(headline), linked(sentences)) == (["24", "1"], [["helmets"], ["refunds"]])


def test_a_sample_of_matches_is_counted_from_the_documents_totals(findings, parts):
    documents = parts.documents.with_columns(pl.col("texts") * 1000)
    headline, sentences, figures, _ = summarise(
        findings("match", total=14_001, documents=documents)
    )
    assert numbers(headline + in_words(sentences)) == ["14,000", "14,001", "12,000", "2,000"]
    assert figures[0][0] == "38%"
    assert "sample" in figures[0][1]


def test_an_assignment_gives_its_loads_and_its_poor_pairs(findings, parts):
    documents = parts.documents.with_columns(texts=pl.Series([0, 4, 20]))
    assigned = findings("assign", documents=documents)
    assert numbers(in_words(summarise(assigned).sentences)) == ["1", "4", "20"]
    assert values(assigned) == ["38%", "10"]
