import polars as pl
import pytest

from gistmap.gaps.backlog import Share
from gistmap.report.summary import Link, summarise


def in_words(findings):
    headline, sentences, figures, notes = summarise(findings)
    sentences += [words for heading, said in notes for words in said if heading != "Base"]
    lede = " ".join("".join(getattr(each, "name", each) for each in words) for words in sentences)
    return headline, lede.replace("\xa0", " "), [" ".join(figure) for figure in figures]


def test_gaps_name_the_gap_the_trends_and_the_group(findings):
    assert in_words(findings()) == (
        "1 gap confirmed, and 1 candidate to check",
        "Write new articles on helmet hire (6 people). Check next: stuck locks (1 person). "
        "2 topics rise or fall overall, but not after allowing for paid by. "
        "Where paid by is cash, 100% of texts are about helmets, against 35% of all.",
        ["1 of 24 texts read", "1 of 3 documents unused"],
    )
    assert Link("helmet hire", "gap", 7) in summarise(findings()).sentences[0]


@pytest.mark.parametrize(
    ("columns", "headline", "lede"),
    [
        (
            {"check": ["confirmed"] * 2, "action": ["write", "extend"]},
            "2 gaps confirmed",
            "Write new articles on helmet hire (6 people). "
            "Extend an article to cover stuck locks (1 person).",
        ),
        (
            {"check": ["dismissed", "unchecked"]},
            "1 possible gap in the documents, to check",
            "Check first: stuck locks (1 person).",
        ),
        (
            {"gap": [1, None], "change": ["new", "closed"]},
            "1 gap confirmed",
            "Write new articles on helmet hire (6 people). "
            "Since the earlier run, 1 gap closed, 0 stayed open and 1 is new.",
        ),
    ],
)
def test_the_summary_follows_the_gaps(findings, parts, columns, headline, lede):
    gaps = parts.gaps.with_columns(pl.DataFrame(columns))
    assert in_words(findings(gaps=gaps, dates=None, by=None))[:2] == (headline, lede)


def test_the_share_unanswered_is_claimed_only_with_its_interval(findings):
    assert not any("%" in figure for figure in in_words(findings())[2])
    assert in_words(findings(share=Share(0.4, 0.25, 0.56, 30)))[2][0] == (
        "40% aren't fully answered (25% to 56%, from 30 random checks)"
    )


def test_a_survey_counts_mentions_and_leaves_out_what_is_excluded(survey):
    assert in_words(survey()) == (
        "20 texts, sorted into 2 codes",
        "The most mentioned is helmets (70%). "
        "In refunds, 6 of 12 texts say only “Refund my payment” "
        "Worse ratings go with refunds. About 40% of the texts praise, and 45% complain. "
        "On rows that it hadn't seen, 71% of gistmap's codes were also the person's, and it "
        "found 66% of theirs.",
        ["4 coded by people", "1 set aside as empty or non-answers", "3 excluded from the shares"],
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
    lede = in_words(survey({"effect": [effect, "none", "raises"]}, high_is_good=high_is_good))[1]
    assert claim in lede
    assert lede.count("ratings") == 1


def test_a_trend_that_vanishes_within_groups_is_not_called_one(findings):
    lede = in_words(findings("topics"))[1]
    assert "rise or fall overall, but not after allowing for paid by" in lede
    assert "rising" not in lede
    assert in_words(findings("topics", by=None))[1].endswith("who wrote can cause that too.")


def test_topics_count_only_the_texts_that_have_one(findings):
    assert in_words(findings("topics", dates=None, by=None)) == (
        "23 texts fall into 3 topics",
        "The largest is refunds (52%).",
        ["4.3% have a doubtful topic", "1 set aside as empty or non-answers"],
    )


def test_an_update_opens_on_what_changed(findings):
    changes = {"topic": [0, 1, 5], "before": [0.9, 0, 0.1], "after": [0.5, 0.4, 0.1]}
    changes = pl.DataFrame(changes | {"change": ["shrank", "new", "steady"]})
    assert in_words(findings("topics", changes=changes, dates=None, by=None))[:2] == (
        "24 new texts bring 1 new topic",
        "New: helmets (8 texts). Shrinking: refunds.",
    )


def test_a_sample_of_matches_is_counted_from_the_documents_totals(findings, parts):
    documents = parts.documents.with_columns(pl.col("texts") * 1000)
    assert in_words(findings("match", total=14_001, documents=documents)) == (
        "14,000 of 14,001 texts have a matching document",
        "The most needed are Refunds (12,000 texts) and Locks (2,000).",
        ["38% of a sample match strongly", "<0.1% match nothing", "1 of 3 documents unused"],
    )


def test_an_assignment_gives_its_loads_and_its_poor_pairs(findings, parts):
    documents = parts.documents.with_columns(texts=pl.Series([0, 4, 20]))
    assert in_words(findings("assign", documents=documents))[:2] == (
        "24 texts assigned to 2 documents",
        "Each text has 1 document, and each of those has 4 to 20 texts. "
        "10 of 24 pairs show little in common: check those by hand.",
    )
