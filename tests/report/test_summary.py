from dataclasses import replace

import polars as pl
import pytest

from gistmap.report.sentences import Link
from gistmap.report.summary import summarise


def in_words(findings):
    headline, sentences, figures, notes = summarise(findings)
    sentences = [*sentences, *(words for note in notes for words in note.sentences)]
    lede = " ".join("".join(getattr(each, "name", each) for each in words) for words in sentences)
    return headline, lede.replace("\xa0", " "), [" ".join(figure) for figure in figures]


def test_gaps_name_the_gap_the_trends_and_the_group(findings):
    assert in_words(findings()) == (
        "The documents have 1 likely gap and 1 uncertain one",
        "Write new articles on helmet hire (8 texts). "
        "helmets is rising, while refunds is falling. "
        "Where paid by is cash, 100% of texts are about helmets, against 0% elsewhere.",
        ["39% of 23 texts seem unanswered", "1 of 3 documents unused"],
    )
    assert Link("helmet hire", "gap", 1) in summarise(findings()).sentences[0]


@pytest.mark.parametrize(
    ("columns", "headline", "lede"),
    [
        (
            {"certainty": [0.7, 0.7]},
            "The documents have 2 likely gaps",
            "Write new articles on helmet hire (8 texts). "
            "Extend an article to cover stuck locks (1 text).",
        ),
        (
            {"check": ["dismissed", "confirmed"]},
            "No clear gap in the documents, but 1 possible one",
            "Look into stuck locks (1 text).",
        ),
        (
            {"gap": [1, None], "change": ["new", "closed"]},
            "The documents have 1 likely gap",
            "Write new articles on helmet hire (8 texts). "
            "Since the earlier run, 1 gap closed, 0 stayed open and 1 is new.",
        ),
    ],
)
def test_the_summary_follows_the_gaps(findings, columns, headline, lede):
    gaps = findings().gaps.with_columns(pl.DataFrame(columns))
    assert in_words(findings(gaps=gaps, trends=None, groups=None))[:2] == (headline, lede)


def test_unanswered_texts_outside_the_gaps_are_counted(findings):
    labels = findings().labels.with_columns(pl.col("gap").replace(2, None))
    lede = in_words(findings(labels=labels, gaps=findings().gaps.head(1)))[1]
    assert "Of the unanswered texts, 1 is in no listed gap." in lede


def test_no_gap_is_no_claim_that_every_text_is_answered(findings):
    assert in_words(findings(gaps=findings().gaps.clear(), trends=None, groups=None))[:2] == (
        "No gap found in the documents",
        "9 texts seem unanswered, but no shared need stands out.",
    )


def test_a_survey_counts_mentions_and_leaves_out_what_is_excluded(survey):
    assert in_words(survey) == (
        "20 texts, sorted into 2 codes",
        "The most mentioned is helmets (70%). "
        "In refunds, 6 of 12 texts say only “Refund my payment” "
        "Worse ratings go with refunds. About 40% of the texts praise, and 45% complain. "
        "On coded rows that it hadn't seen, 71% of gistmap's codes were also the person's, and it "
        "found 66% of theirs.",
        ["4 coded by people", "1 set aside as empty or non-answers", "3 excluded from the shares"],
    )


def test_an_excluded_texts_further_codes_count_toward_no_share(survey):
    labels = survey.labels.with_columns(
        other_topics=pl.Series([[1]] * 6 + [[]] * 14 + [[1]] * 3 + [[]])
    )
    topics = survey.topics.with_columns(mentions=pl.Series([12, 17, 3]))
    assert "helmets (70%)" in in_words(replace(survey, labels=labels, topics=topics))[1]


def test_codes_given_too_often_or_too_seldom_are_named(survey):
    columns = {"coded": [160, 100, 57, 3], "precision": [0.7, 0.9, 0.63, 0.1]}
    columns["recall"] = [0.7, 0.5, 0.84, 1.0]
    agreement = survey.agreement.with_columns(pl.DataFrame(columns))
    assert in_words(replace(survey, agreement=agreement, agreement_errs_low=True))[1].endswith(
        "so this errs low. "
        "The shares are estimates, and there it gave helmets too often; and refunds too seldom."
    )


@pytest.mark.parametrize(
    ("effect", "high_is_good", "claim"),
    [
        ("lowers", False, "Better ratings go with refunds."),
        ("lowers", None, "Lower ratings go with refunds."),
        ("none", True, "No code clearly goes with higher or lower ratings."),
    ],
)
def test_a_rating_is_better_or_worse_only_where_that_is_known(survey, effect, high_is_good, claim):
    topics = survey.topics.with_columns(effect=pl.Series([effect, "none", "raises"]))
    lede = in_words(replace(survey, topics=topics, high_is_good=high_is_good))[1]
    assert claim in lede
    assert lede.count("ratings") == 1


def test_a_trend_that_vanishes_within_groups_is_not_called_one(findings):
    trends = findings().trends.with_columns(
        overall_trend="trend", trend=pl.col("trend").replace("falling", "steady")
    )
    assert in_words(findings("topics", trends=trends, trends_within=["city"], groups=None))[1] == (
        "The largest is refunds (52%). Allowing for city, helmets is rising. "
        "1 topic rises or falls overall, but not after allowing for city."
    )
    assert in_words(findings("topics", groups=None))[1].endswith("who wrote can cause that too.")


def test_topics_count_only_the_texts_that_have_one(findings):
    assert in_words(findings("topics", trends=None, groups=None)) == (
        "23 texts fall into 3 topics",
        "The largest is refunds (52%).",
        ["4.3% have a doubtful topic", "1 set aside as empty or non-answers"],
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
        "10 of 24 pairs show little in common: check those by hand.",
    )
