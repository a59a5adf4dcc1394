from itertools import chain

import numpy as np
import pandas as pd
import pytest

import gistmap
from gistmap import GistmapWarning, InputError, Matcher
from gistmap.retrieval.dense import PROBES

OFF_TOPIC = ["Glaciers retreat as the climate warms", "qwzx vvkj", "", None]
NEAR_CAPTIONS = ["Subtitles", "Programme titles", "Teletext pages", "Menus"]


@pytest.fixture(scope="module", params=["auto", "none"])
def matcher(request, articles):
    return Matcher(encoder=request.param).fit(articles)


@pytest.fixture(scope="module")
def covered(messages, articles):
    ids = {article.id for article in articles}
    pairs = [(row["text"], f"{row['theme']}.md") for row in messages]
    return tuple(zip(*(pair for pair in pairs if pair[1] in ids), strict=True))


def test_messages_find_their_articles(matcher, covered):
    texts, wanted = covered
    best = matcher.match(texts, top=1)
    assert best["doc_id"] == matcher.predict(texts).tolist()
    assert np.mean(np.array(best["doc_id"]) == wanted) > (0.8 if matcher.encoder == "auto" else 0.7)
    assert best["verdict"].count("none") <= 0.1 * len(texts)


def test_a_text_that_matches_nothing_keeps_its_rows(matcher):
    found = matcher.match(OFF_TOPIC, top=2)
    assert found["text_id"] == ["1", "1", "2", "2", "3", "3", "4", "4"]
    assert set(found["verdict"]) == {"none"}
    assert min(found["score"]) >= 0


def test_an_explanation_adds_up_to_the_score(matcher, texts):
    for row in matcher.match(texts[:10], top=2):
        why = matcher.explain(texts[int(row.text_id) - 1], row.doc_id)
        assert why.score == row.score == pytest.approx(sum(why.parts.values()))
        by_words = sum(why.parts[name] for name in ("words", "pairs"))
        assert sum(why.pairs["earned"]) == pytest.approx(by_words)
        assert (why.passage, why.verdict) == (row.passage, row.verdict)


def test_evidence_is_in_the_documents_own_words(matcher):
    [row] = matcher.match("How do I get the Student Discount?", top=1)
    assert (row.doc_id, row.verdict) == ("student-discount.md", "strong")
    assert row.evidence == ["Student discount"]
    assert row.location.startswith("student-discount.md")


def test_threads_batches_and_reloading_change_no_score(matcher, texts, tmp_path):
    matcher.save(tmp_path / "index")
    loaded = gistmap.load(tmp_path / "index", n_jobs=1, cache=False)
    alone = np.vstack([loaded.score([text]) for text in texts[:15]])
    np.testing.assert_array_equal(alone, matcher.score(texts)[:15])
    assert loaded.match(texts[:40]) == matcher.match(texts[:40])


def test_top_all_lists_every_pair_and_explains_the_first(matcher):
    found = matcher.match("The dock won't take my bike back", top="all")
    assert found["rank"] == list(range(1, 16))
    assert found["score"] == sorted(found["score"], reverse=True)
    assert found[0].passage and found[5].passage is None
    assert len(matcher.match("dock", top=99)) == 15


def test_concepts_change_only_the_evidence(matcher, texts):
    plain, grouped = (matcher.match(texts[:30], concepts=each) for each in (False, True))
    assert plain["score"] == grouped["score"]
    assert any("/" in piece and ": " in piece for row in grouped for piece in row.evidence)


@pytest.mark.parametrize("encoder", ["auto", "none"])
def test_the_answer_on_the_last_page_is_found(encoder, articles):
    long = "\n\n".join(each.text for each in articles) + "\n\nUnicycles are hired at the zoo."
    matcher = Matcher(encoder=encoder).fit({"long": long, "short": "Bikes are hired by the hour."})
    [row] = matcher.match("unicycle at the zoo", top=1)
    assert row.doc_id == "long"
    assert "Unicycles" in row.passage


@pytest.mark.parametrize("corpus", [["Refunds take five days."], ["Refunds take days.", "Log in."]])
def test_a_text_equal_to_one_of_very_few_documents_finds_it(corpus):
    [row] = Matcher(encoder="none").fit(corpus).match(corpus[0], top=1)
    assert (row.doc_id, row.verdict) == ("1", "strong")


def test_indexing_again_encodes_only_what_changed(articles, monkeypatch):
    from gistmap.encoders.transformer import Transformer

    corpus = {article.id: article.text for article in articles}
    Matcher().fit(corpus)
    corpus["new"] = "Tandems can be booked a week ahead."
    encoded, encode = [], Transformer.with_tokens
    monkeypatch.setattr(
        Transformer, "with_tokens", lambda *given: encoded.extend(given[1]) or encode(*given)
    )
    again = Matcher().fit(corpus)
    assert [text for text in encoded if text not in chain(*PROBES.items())] == [corpus["new"]]
    fresh = Matcher(cache=False).fit(corpus)
    assert again.match(["book a tandem", "refund"]) == fresh.match(["book a tandem", "refund"])


def test_a_series_gives_its_index_as_ids(matcher):
    assert matcher.match(pd.Series(["a", "b"], [7, 3]), top=1)["text_id"] == ["7", "3"]


def test_another_language_gets_a_warning(matcher):
    with pytest.warns(GistmapWarning, match="multilingual"):
        matcher.match(["Ich kann mein Fahrrad nicht zurückgeben, weil die Station voll ist."])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda matcher: matcher.match("a", top=0), "top must be"),
        (lambda matcher: matcher.explain("a", "nowhere.md"), "nowhere.md"),
        (lambda _: Matcher(encoder="none").fit([]), "nothing to match"),
        (lambda _: Matcher(encoder="none").fit(["a", "b"], ids=["x", "x"]), "'x'"),
    ],
)
def test_bad_input_is_named(matcher, call, message):
    with pytest.raises(InputError, match=message):
        call(matcher)


def test_a_path_is_not_taken_for_a_document(examples):
    folder = examples / "articles"
    for given in (str(folder), folder, folder.glob("*.md")):
        with pytest.raises(InputError, match="read_documents"):
            Matcher(encoder="none").fit(given)
    assert Matcher(encoder="none").fit("Refunds take five days. " * 500).doc_ids_ == ["1"]


def test_a_repeated_pandas_index_is_named_as_the_cause(matcher):
    with pytest.raises(InputError, match="pandas' index"):
        matcher.match(pd.Series(["lock", "card"], index=[0, 0]))


@pytest.mark.parametrize("encoder", ["auto", "none", "own"])
def test_a_title_counts(encoder):
    body = "Open the settings, choose the second tab, and follow the steps there."
    corpus = [
        gistmap.Document(title, body, title) for title in ("Invoices", "Passwords", "Exports")
    ]
    if encoder == "own":
        encoder = Matcher().fit(corpus).index_.encoder.encode
    assert Matcher(encoder=encoder).fit(corpus).predict("my password").tolist() == ["Passwords"]


def test_a_lower_rank_never_has_a_better_verdict(matcher, texts):
    levels = [["none", "weak", "strong"].index(each) for each in matcher.match(texts, 6)["verdict"]]
    assert len(set(levels)) == 3
    assert (np.diff(np.reshape(levels, (-1, 6))) <= 0).all()


def test_a_paraphrase_has_evidence():
    matcher = Matcher().fit({"cars": "An automobile may be parked here.", "pets": "Dogs are fine."})
    [row] = matcher.match("Where do I leave my car?", top=1)
    assert row.doc_id == "cars" and "car → automobile" in row.evidence
    why = matcher.explain(row.text, "cars")
    assert ("car", "automobile") in [pair[:2] for pair in why.paraphrases]
    assert sum(why.paraphrases["earned"]) <= why.parts["tokens"]


def test_evidence_stands_in_the_document(matcher, texts, articles):
    written = {each.id: each.text for each in articles}
    for row in matcher.match(texts[:80], top=2):
        for piece in row.evidence:
            assert piece.rpartition(" → ")[2] in written[row.doc_id]


def test_a_word_that_all_texts_share_counts_for_little():
    corpus = {
        "about": "Acme is a firm.",
        "pay": "A refund takes five whole days.",
        "log": "Log in.",
    }
    asked = [f"Acme question {number}" for number in range(200)]
    assert Matcher(encoder="none").fit(corpus).predict("Acme refund")[0] == "about"
    assert Matcher(encoder="none").fit(corpus, texts=asked).predict("Acme refund")[0] != "about"


@pytest.mark.parametrize(
    ("text", "heading"),
    [
        ("Someone stole the bike while I was in a shop. What do I do?", "What to do"),
        ("Someone stole the bike. What do I do?", "What to do"),
        ("How do I start a ride?", "Start a ride"),
        ("What am I liable for if a bike is stolen?", "What you are liable for"),
    ],
)
def test_the_section_whose_heading_is_asked_for_is_quoted(text, heading, articles):
    [row] = Matcher().fit(articles).match(text, top=1)
    assert row.passage.startswith(heading)


def test_an_error_code_finds_its_page(matcher, articles):
    corpus = [*articles, gistmap.Document("codes", f"{articles[0].text}\nE4012 means a flat tyre.")]
    [row] = Matcher(encoder=matcher.encoder).fit(corpus).match("E4012", top=1)
    assert row.doc_id == "codes" and row.verdict != "none"


def test_an_answer_inside_a_passage_on_other_things_is_read(articles):
    aside = "To switch the captions on, press Select."
    first, *others = (each.text[:550] for each in articles[:5])
    near = [f"{each} appear on the screen of the television." for each in NEAR_CAPTIONS]
    manual = "\n".join(f"# Part\n{each}" for each in [*near, *others, f"{first}\n{aside}"])
    corpus = [manual, *(each.text for each in articles[5:])]
    why = Matcher().fit(corpus).explain("How do I switch the captions on?", 1)
    assert aside in why.passage


def test_matches_without_evidence_have_the_same_ranks_and_verdicts(matcher, texts):
    whole, quick = (matcher.match(texts[:20], evidence=it).to_polars() for it in (True, False))
    reasons = "evidence", "passage", "location"
    assert quick.drop(reasons).equals(whole.drop(reasons))
    assert quick[reasons].null_count().row(0) == (len(quick),) * 3
