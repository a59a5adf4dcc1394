"""The list of what to write, and how it changes."""

from collections import Counter
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from gistmap import Document, GistmapWarning, InputError, Matcher, find_gaps, read_texts
from gistmap.encoders import Encoder, vectors
from gistmap.gaps.coverage import OwnMatches
from gistmap.gaps.nearest import nearest_place
from gistmap.gaps.since import read_earlier

UNCOVERED = {"child-seats", "helmets", "fitness-apps"}
COLUMNS = "gap title texts certainty action doc_id passage missing examples location"
HELMETS = Document(
    "helmets",
    "Do I have to wear a helmet? The law doesn't require a helmet, but we recommend one.\n"
    "You can rent, borrow or buy a helmet at any staffed station, in all sizes.\n"
    "We don't provide helmets with the bikes. Shared helmets are cleaned after each rider.",
    "Helmets: rules, rental and sale",
)


@pytest.fixture(scope="module")
def found(texts, articles, model):
    return find_gaps(texts, articles, model=model)


def theme_of(result, gap, themes):
    return Counter(themes[np.array(result.texts["gap"]) == gap]).most_common(1)[0][0]


def test_the_first_gaps_are_the_uncovered_themes(found, themes):
    assert found.gaps.columns == COLUMNS.split()
    by_theme = {theme_of(found, row.gap, themes): row for row in found.gaps[:3]}
    assert set(by_theme) == UNCOVERED
    helmets = by_theme["helmets"]
    assert "helmet" in helmets.title.lower() and "helmet" in helmets.missing[0].lower()
    assert (helmets.action, len(set(helmets.examples))) == ("write", 5)
    assert helmets.texts >= 25 and helmets.certainty > 0.85


def asking(*subjects):
    return [f"{opening} {each}?" for each in subjects for opening in ("Can I", "How do I")]


def gap_of(asked, texts, articles, model, **settings):
    result = find_gaps(asked + texts, articles, model=model, **settings)
    return result.gaps[result.texts[0].gap - 1]


def test_a_gap_on_kinds_of_one_thing_names_them(texts, articles, model):
    kinds = ["Turbo", "Eco", "Winter", "Cargo"]
    gap = gap_of(asking(*(f"use the {kind} mode" for kind in kinds)), texts, articles, model)
    assert gap.title.endswith(" and other modes")
    assert set(gap.missing) >= {f"{kind} mode" for kind in kinds}


def test_a_gap_on_two_things_names_both(texts, articles, model):
    colours = ["Color", "Color Tone", "Color Space", "Color Depth", "Color Profile"]
    things = [*colours, "Contrast", "High Contrast", "Contrast Enhancer", "Contrast Level"]
    gap = gap_of(asking(*(f"configure {each}" for each in things)), texts, articles, model)
    assert gap.title.lower() == "color and contrast"


def test_missing_terms_are_as_written_and_truly_missing(found, texts, articles):
    written = {each.id: each.text.lower() for each in articles}
    assert all(row.missing for row in found.gaps[:3])
    for row in found.gaps:
        asked = " ".join(np.array(texts)[np.array(found.texts["gap"]) == row.gap])
        for phrase in row.missing:
            assert phrase in asked and f" {phrase.lower()} " not in written[row.doc_id]


def test_missing_terms_of_an_unspaced_script_get_no_spaces():
    asked = ["儿童座椅在哪里租", "有没有儿童座椅", "我想要儿童座椅", "儿童座椅多少钱"]
    shelf = {"login": "忘记密码时，请用电子邮件重置密码。", "refunds": "退款需要五个工作日。"}
    topics = find_gaps(asked, shelf, encoder="none", n_topics=1).topics
    assert topics["missing"] == [["儿童座椅"]]


def test_the_nearest_document_suits_all_the_texts_and_not_only_the_most():
    # Two texts barely prefer document 0, and the third is far from it.
    leaders = np.array([[0, 1, 2], [0, 1, 2], [1, 2, 0]])
    scores = np.array([[1.0, 0.9, 0.1], [1.0, 0.9, 0.1], [1.2, 0.3, 0.2]])
    quotes = leaders.ravel().astype(str)
    ranked = pl.DataFrame({"passage": quotes, "location": quotes, "score": scores.ravel()})
    own = OwnMatches(np.zeros(3), {"held": np.ones(3)}, leaders, scores, ranked)
    assert nearest_place(own, np.arange(3)) == (1, "1", "1", False)
    assert nearest_place(own, np.arange(2)) == (0, "0", "0", True)


def test_without_the_cache_no_text_is_encoded_twice(texts, articles, model, monkeypatch):
    monkeypatch.setattr(vectors, "_MOST_HELD", 10)
    encoded, encode = [], Encoder.encode

    def noting(self, batch, *rest, **named):
        encoded.extend(batch)
        return encode(self, batch, *rest, **named)

    monkeypatch.setattr(Encoder, "encode", noting)
    long = [text for text in texts if len(text.split()) > 8][:40]
    find_gaps(long, articles[:2], model=model, cache=False)
    assert encoded and set(long).isdisjoint(encoded)


def test_the_tables_agree(found, articles):
    texts, written = found.texts.to_polars(), {each.id: each.text for each in articles}
    assert found.gaps["gap"] == list(range(1, len(found.gaps) + 1))
    assert found.gaps["texts"] == [(texts["gap"] == gap).sum() for gap in found.gaps["gap"]]
    assert min(found.gaps["texts"]) >= 3
    for row in found.texts:
        if row.coverage >= 0.5:
            assert row.gap is None and row.passage in written[row.doc_id]
        else:
            assert row.passage is None
    for row in found.gaps:
        assert row.passage in written[row.doc_id]


def test_gaps_ignore_the_topics_and_the_order_of_rows(found, texts, articles):
    assert find_gaps(texts[::-1], articles, n_topics=2).gaps == found.gaps


def test_a_stray_text_is_no_gap_but_its_copies_are(articles, model):
    asked = ["I forgot my password", "Is there a student discount?", "Do you hire out kayaks?"]
    result = find_gaps(asked, articles, model=model)
    assert not result.gaps
    assert [each >= 0.5 for each in result.texts["coverage"]] == [True, True, False]
    assert find_gaps(asked + asked[2:] * 4, articles, model=model).gaps["texts"] == [5]


@pytest.mark.parametrize("theme", ["helmets", "student-discount"])
def test_texts_that_all_ask_one_thing_are_judged_as_among_others(
    texts, themes, articles, model, theme
):
    asked = np.array(texts)[themes == theme]
    result = find_gaps(asked, articles, model=model)
    assert (sum(result.gaps["texts"]) > 0.7 * len(asked)) == (theme == "helmets")
    assert (np.median(result.texts["coverage"]) < 0.5) == (theme == "helmets")


def test_naming_the_product_answers_nothing(texts, articles, model):
    shelf = [Document(each.id, each.text.replace("bike", "Velolink bike")) for each in articles]
    strays = [f"How do I {each} with Velolink?" for each in ("bake bread", "tune a guitar")]
    named = [f"Velolink: {text}" for text in texts[:100]]
    assert max(find_gaps(strays + named, shelf, model=model).texts["coverage"][:2]) < 0.5


@pytest.mark.parametrize("copies", [1, 12])
def test_a_shelf_of_three_with_or_without_near_copies(articles, model, copies):
    kept = [each for each in articles if each.id.startswith("s")]
    shelf = [
        Document(f"{each.id} {number}", f"{each.text}\nVersion {number}.", each.title)
        for each in kept
        for number in range(copies)
    ]
    asked = ["How do I reset my password?", "Do you sell helmets?"]
    answered, unanswered = find_gaps(asked, shelf, model=model).texts["coverage"]
    assert answered > 0.75 and unanswered < 0.3


def test_one_text_alone_has_the_matchers_own_verdict(articles, model):
    matcher = Matcher().fit(articles)
    for text in ("How do I get a receipt?", "Do you sell helmets?", "The saddle wobbles"):
        [coverage] = find_gaps(text, matcher, model=model).texts["coverage"]
        verdict = "none" if coverage < 0.25 else "weak" if coverage < 0.75 else "strong"
        assert matcher.match(text, top=1)["verdict"] == [verdict]


@pytest.mark.parametrize("format", ["csv", "xlsx", "parquet"])
def test_a_new_article_closes_its_gap(found, texts, articles, model, tmp_path, format):
    found.write(tmp_path, format, report=False)
    kayaks = ["Do you hire out kayaks?", "Can I rent a kayak?", "Where do I get a kayak?"]
    later = find_gaps(texts + kayaks, [*articles, HELMETS], model=model, since=tmp_path).gaps

    def changes(word):
        return [row.change for row in later if word in row.title.lower()]

    assert "closed" in changes("helmet")
    assert (changes("kayak"), changes("seat")) == (["new"], ["open"])
    assert all((row.gap is None) == (row.texts == 0) for row in later)
    assert all((row.action is None) == (row.change == "closed") for row in later)


def test_a_gap_that_nobody_asks_about_any_more_stays_open(
    found, texts, themes, articles, model, tmp_path
):
    found.write(tmp_path, report=False)
    assert set(find_gaps(texts, articles, model=model, since=tmp_path).gaps["change"]) == {"open"}
    later = find_gaps(np.array(texts)[themes != "helmets"], articles, model=model, since=tmp_path)
    [helmets] = [row for row in later.gaps if "helmet" in row.title.lower()]
    assert (helmets.change, helmets.gap, helmets.texts) == ("open", None, 0)
    assert helmets.texts_before >= 25


def test_an_earlier_list_may_have_been_through_a_spreadsheet(tmp_path):
    rows = "title;texts;action;passage;examples\nHelmets;31.0;write;Ride safely.;Any helmets?\n"
    (tmp_path / "gaps.csv").write_text(rows)
    assert read_earlier(tmp_path) == [("Helmets", 31, "write", "Ride safely.", ["Any helmets?"])]


def test_since_needs_an_earlier_list(texts, articles, tmp_path):
    with pytest.raises(InputError, match="no table of gaps"):
        find_gaps(texts, articles, since=tmp_path)


def test_a_language_model_confirms_dismisses_or_fails(found, texts, articles, model, chat_server):
    def answer(question):
        asked = question.partition("Passage 1")[0].lower()
        if "Passage 1" not in question or "seat" in asked:
            return "I can't tell, sorry."
        return "**ANSWERED**" if "helmet" in asked else "GAP\n- Linking an app\n2. Exporting"

    chat_server.replies.append(answer)
    with pytest.warns(GistmapWarning) as said:
        llm = {"llm_url": chat_server.url, "llm_model": "tiny", "llm_check": True}
        result = find_gaps(texts, articles, model=model, **llm)
    notices = " ".join(str(each.message) for each in said)
    assert "nearest passages" in notices and "Kept our own judgement" in notices
    assert set(result.gaps["check"]) == {"confirmed", "dismissed", "unchecked"}
    assert ["Linking an app", "Exporting"] in result.gaps["outline"]
    last = result.gaps[-1]
    assert (last.check, last.gap) == ("dismissed", len(found.gaps))
    assert "helmet" in last.title.lower()
    assert result.texts["gap"].count(last.gap) == last.texts


def test_a_language_model_is_told_the_surveys_question(texts, articles, chat_server, tmp_path):
    pl.DataFrame({"What should we improve?": texts[:30]}).write_csv(tmp_path / "survey.csv")
    chat_server.replies.append(lambda _: f"Name {len(chat_server.requests)}")
    llm = {"llm_url": chat_server.url, "llm_model": "tiny"}
    with pytest.warns(GistmapWarning, match="and the question"):
        find_gaps(read_texts(tmp_path / "survey.csv"), articles, n_topics=2, **llm)
    assert "What should we improve?" in str(chat_server.requests[0][2])


def test_the_command(run, examples):
    inputs = examples / "messages.csv", examples / "articles", "--no-report"
    assert "--llm-url" in run("gaps", *inputs, "--llm-check", "--out", "out", status=2).err
    run("gaps", *inputs, "--out", "out")
    assert "Closed: 0" in run("gaps", *inputs, "--since", "out", "--out", "out").out
    assert set(pl.read_csv(Path("out/gaps.csv"))["change"]) == {"open"}
