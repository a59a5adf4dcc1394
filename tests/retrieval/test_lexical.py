from collections import Counter
from math import log

import numpy as np
import pytest

import gistmap
from gistmap import Document, GistmapWarning, Matcher
from gistmap.text.words import analyzer

QUESTION = "Can I rent a helmet?"


def test_the_words_part_is_bm25_as_a_share_of_the_text():
    documents = ["Helmets helmets locks", "Locks and docks", "Docks docks docks open at dawn"]
    counts = [Counter(analyzer("en").terms(each)) for each in documents]
    mean = np.mean([each.total() for each in counts])
    # "tandem" is in no document, and counts as if in one.
    idf = {term: log(1 + (3 - df + 0.5) / (df + 0.5)) for term, df in (("helmet", 1), ("dock", 2))}
    matcher = Matcher(encoder="none").fit(documents)
    for number, own in enumerate(counts, 1):
        half = 2 * (0.1 + 0.9 * own.total() / mean)
        wanted = sum(idf[term] * own[term] / (own[term] + half) for term in idf)
        found = matcher.explain("helmet, dock, tandem", number).parts["words"]
        assert found == pytest.approx(wanted / (2 * idf["helmet"] + idf["dock"]), rel=1e-5)


def test_adjacent_words_beat_scattered_ones():
    matcher = Matcher(encoder="none").fit(
        ["Exchange cards, rate bikes", "Exchange rate, bike cards"]
    )
    assert matcher.predict("exchange rate").tolist() == ["2"]
    assert matcher.explain("the exchange rate", 2).pairs[0][:2] == (
        "exchange rate",
        "Exchange rate",
    )


@pytest.mark.parametrize("encoder", ["auto", "none"])
def test_placeholders_answer_nothing_and_are_named(encoder, articles, tmp_path):
    bodies = [
        "TODO",
        "TODO: explain how helmets are rented, and in which sizes",
        "Coming soon!",
        "This page is under construction. Please check back later.",
        "Lorem ipsum dolor sit amet, consectetur adipiscing elit.",
        QUESTION,
        "Riders often ask: is it possible to hire a helmet with the bike?",
        "This article explains how to rent a helmet.",
        "",
    ]
    pages = [
        Document(f"stub{at}", f"{QUESTION}\n{body}", QUESTION) for at, body in enumerate(bodies)
    ]
    with pytest.warns(GistmapWarning, match="9 placeholder pages.*'stub0'"):
        Matcher(encoder=encoder).fit([*pages, *articles]).save(tmp_path / "index")
    matcher = gistmap.load(tmp_path / "index")
    assert not matcher.score(QUESTION)[0, :9].any()
    assert matcher.match(QUESTION, top=1)[0].verdict != "strong"


@pytest.mark.parametrize(
    "body",
    [
        "No.",
        "You can rent a helmet.",
        "£2",
        "Ask at the desk.",
        "Our Coming Soon banner lets visitors leave their address.",
        "Add a todo with N.",
    ],
)
def test_a_short_answer_is_no_placeholder(body, articles):
    page = Document("helmets", f"{QUESTION}\n{body}", QUESTION)
    assert Matcher(encoder="none").fit([page, *articles]).predict(QUESTION)[0] == "helmets"


def test_an_unwritten_section_answers_nothing_though_its_page_does(tmp_path):
    (tmp_path / "kit.md").write_text("# Kit\n\nLocks hang on the basket.\n\n## Helmets\n\nTBD\n")
    matcher = Matcher(encoder="none").fit(gistmap.read_documents(tmp_path))
    assert [each > 0 for each in matcher.score(["locks", "helmets"])[:, 0]] == [True, False]


def test_a_corpus_of_bare_questions_can_be_matched():
    asked = [QUESTION, "Where do I park?", "What does it cost?"]
    matcher = Matcher(encoder="none").fit([Document(each, each, each) for each in asked])
    assert matcher.predict("helmet hire")[0] == QUESTION


def test_a_saved_index_keeps_urls(tmp_path):
    pages = [Document("a", "Locks", url="https://example.org/a"), Document("b", "Docks")]
    Matcher(encoder="none").fit(pages).save(tmp_path / "index")
    assert list(gistmap.load(tmp_path / "index").index_.corpus.urls) == [
        "https://example.org/a",
        "",
    ]
