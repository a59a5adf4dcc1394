"""The list of what to write, and how it changes."""

from collections import Counter
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from gistmap import Document, GistmapWarning, InputError, Matcher, find_gaps, read_texts
from gistmap.encoders import Encoder, encoder

UNCOVERED = {"child-seats", "helmets", "fitness-apps"}
COLUMNS = "gap title texts certainty action doc_id passage missing examples location"
COLUMNS += " id people check checked answer outline"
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
    assert (helmets.action, len(set(helmets.examples))) == ("check", 5)
    assert helmets.texts >= 25 and helmets.certainty > 0.85


def test_missing_terms_are_whole_phrases(texts, articles, model):
    kinds = ["Turbo", "Eco", "Winter", "Cargo"]
    asked = [f"{how} I use the {kind} mode?" for kind in kinds for how in ("Can", "How do")]
    result = find_gaps(asked + texts, articles, model=model)
    assert {"Turbo mode", "mode"} & set(result.gaps[result.texts[0].gap - 1].missing)


def test_missing_terms_are_as_written_and_truly_missing(found, texts, articles):
    written = {each.id: each.text.lower() for each in articles}
    assert all(row.missing for row in found.gaps[:3])
    for row in found.gaps:
        asked = " ".join(np.array(texts)[np.array(found.texts["gap"]) == row.gap])
        for phrase in row.missing:
            assert phrase in asked and f" {phrase.lower()} " not in written[row.doc_id]


def test_missing_terms_of_an_unspaced_script_get_no_spaces():
    asked = ["儿童座椅在哪里？"] * 3
    shelf = {"login": "忘记密码时，请用电子邮件重置密码。", "refunds": "退款需要五个工作日。"}
    topics = find_gaps(asked, shelf, encoder="none", n_topics=1).topics
    assert topics["missing"] == [["儿童座椅"]]


def test_without_the_cache_no_text_is_encoded_twice(texts, articles, model, monkeypatch):
    monkeypatch.setattr(encoder, "_MOST_HELD", 10)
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


def test_a_new_article_closes_its_gap(found, texts, articles, model, tmp_path):
    found.write(tmp_path, report=False)
    kayaks = ["Do you hire out kayaks?", "Can I rent a kayak?", "Where do I get a kayak?"]
    later = find_gaps(texts + kayaks, [*articles, HELMETS], model=model, since=tmp_path).gaps

    def changes(word):
        return [row.change for row in later if word in row.title.lower()]

    assert "closed" in changes("helmet")
    assert (changes("kayak"), changes("seat")) == (["new"], ["open"])
    assert all((row.gap is None) == (row.change == "closed") for row in later)
    assert all((row.action is None) == (row.change == "closed") for row in later)


def test_a_gap_that_nobody_asks_about_any_more_stays_open(
    found, texts, themes, articles, model, tmp_path
):
    found.write(tmp_path, report=False)
    later = find_gaps(np.array(texts)[themes != "helmets"], articles, model=model, since=tmp_path)
    assert set(later.gaps["change"]) == {"open"}
    assert later.gaps["id"] == found.gaps["id"] and later.gaps["texts"] == found.gaps["texts"]


def test_the_released_versions_list_is_continued(texts, themes, articles, model):
    earlier = Path(__file__).parent.parent / "saved" / "format-2" / "gaps"
    shelf = [each for each in articles if each.id != "signing-in.md"]
    asked = np.array(texts)[themes != "student-discount"]
    gaps = {row.title: row for row in find_gaps(asked, shelf, model=model, since=earlier).gaps}
    still, closed = gaps["logging in"], gaps["discounts and offers"]
    assert (still.id, still.change, still.texts_before) == (1, "open", 19) and still.texts > 10
    assert (closed.change, closed.gap, closed.doc_id) == ("closed", None, "student-discount.md")
    assert [row.change for title, row in gaps.items() if "seat" in title] == ["new"]


def test_an_old_gap_needs_a_changed_document_to_close(articles, model, tmp_path):
    rows = "title;texts;passage;examples\nReceipts;31.0;Ride safely.;How do I get a receipt?\n"
    (tmp_path / "gaps.csv").write_text(rows)
    pl.DataFrame({"doc_id": [each.id for each in articles]}).write_csv(tmp_path / "documents.csv")
    [gap] = find_gaps(["I forgot my password"], articles, model=model, since=tmp_path).gaps
    assert (gap.title, gap.change, gap.texts, gap.texts_before) == ("Receipts", "open", 0, 31)


def test_since_needs_an_earlier_list(texts, articles, tmp_path):
    with pytest.raises(InputError, match="holds no project"):
        find_gaps(texts, articles, since=tmp_path)


def test_a_language_model_is_told_the_surveys_question(texts, articles, chat_server, tmp_path):
    pl.DataFrame({"What should we improve?": texts[:30]}).write_csv(tmp_path / "survey.csv")
    chat_server.replies.append(lambda _: f"Name {len(chat_server.requests)}")
    llm = {"llm_url": chat_server.url, "llm_model": "tiny"}
    with pytest.warns(GistmapWarning, match="and the question"):
        find_gaps(read_texts(tmp_path / "survey.csv"), articles, n_topics=2, **llm)
    assert "What should we improve?" in str(chat_server.requests[0][2])


def test_the_commands(run, examples, chat_server):
    def listed(check):
        return " ".join(pl.read_csv("out/gaps.csv").filter(check=check)["title"]).lower()

    inputs = examples / "inbox.csv", examples / "articles", "--thread", "ticket", "--out", "out"
    assert "to check" in run("gaps", *inputs).out
    assert "coins" in listed("unchecked") and "second bike" not in listed("unchecked")
    assert "holds no verdict" in run("teach", "out", "out/review.csv", status=2).err
    run("teach", "out", examples / "inbox-review.csv")
    assert "coins" in listed("dismissed") and "unlock" in listed("confirmed")
    first = pl.read_csv("out/gaps.csv")["id"][0]
    Path("edits.csv").write_text(f"id,title\n{first},Write me\n")
    run("edit", "out", "edits.csv")
    assert Path(f"out/briefs/gap-{first}.md").read_text().startswith("# Write me\n")
    review = pl.read_csv("out/review.csv").reverse().with_columns(answered=pl.lit("yes"))
    review.write_csv("review.csv")
    assert "random checks" in run("teach", "out", "review.csv").out
    chat_server.replies.append(lambda _: "Sure!")
    model = "--llm-check", "--llm-url", chat_server.url, "--llm-model", "tiny"
    again = run("gaps", *inputs, *model)
    assert "none of its verdicts count" in again.err and "and 0 new" in again.out
    assert "write me" in listed("dismissed")
    assert set(pl.read_csv("out/texts.csv")["checked"]) == {"person", None}
