from collections import Counter

import numpy as np
import pytest

from gistmap import CGNet, InputError, Matcher, find_gaps

UNCOVERED = {"child-seats", "helmets", "fitness-apps"}
UNRELATED = {
    "soup": "Simmer the stock for an hour. Add barley and leeks, then season with thyme.",
    "stars": "A red giant has used up the hydrogen in its core, and its outer layers swell.",
}


@pytest.fixture(scope="module")
def gaps(texts, articles, model):
    return find_gaps(texts, articles, model=model)


def test_the_largest_gaps_are_the_uncovered_themes(gaps, model, themes):
    largest = gaps.topics[:3]
    assert largest["verdict"] == ["gap"] * 3
    mostly = (Counter(themes[model.labels_ == topic]).most_common(1) for topic in largest["topic"])
    assert {theme for [(theme, _)] in mostly} == UNCOVERED
    assert any("helmet" in phrase for row in largest for phrase in row.missing)
    assert gaps.topics["unanswered"] == sorted(gaps.topics["unanswered"], reverse=True)


@pytest.mark.parametrize("encoder", ["auto", "none"])
def test_coverage_is_lower_where_no_article_answers(encoder, texts, articles, themes):
    coverage = np.array(find_gaps(texts, articles, encoder=encoder).texts["coverage"])
    lacking = np.isin(themes, list(UNCOVERED))
    assert coverage.min() >= 0 and coverage.max() <= 1
    assert (coverage[lacking, None] < coverage[~lacking]).mean() > 0.9


def test_a_complete_shelf_shows_no_gap(texts, themes, articles):
    answered = np.array(texts)[~np.isin(themes, list(UNCOVERED))]
    assert "gap" not in find_gaps(answered, articles).topics["verdict"]


@pytest.mark.parametrize("encoder", ["auto", "none"])
def test_an_unrelated_shelf_shows_only_gaps(encoder, texts):
    gaps = find_gaps(texts, UNRELATED, encoder=encoder)
    assert set(gaps.topics["verdict"]) == {"gap"}
    assert gaps.documents["texts"] == [0, 0]


def test_a_shelf_in_the_texts_own_words_still_shows_its_gaps(texts, themes, model):
    kept = set(themes) - {"helmets", "payment-cards"}
    shelf = {theme: "\n".join(np.array(texts)[themes == theme]) for theme in sorted(kept)}
    coverage = np.array(find_gaps(texts, shelf, model=model).texts["coverage"])
    for theme in set(themes):
        assert (np.median(coverage[themes == theme]) > 0.5) == (theme in kept)


def test_documents_that_no_text_needs_come_last(texts, articles, model):
    shelf = {article.id: article.text for article in articles} | UNRELATED
    documents = find_gaps(texts, Matcher().fit(shelf), model=model).documents
    assert set(documents["doc_id"][-2:]) == set(UNRELATED)
    assert documents[0].texts > 20


def test_rows_that_are_set_aside_stay_and_have_no_coverage(articles, model):
    found = find_gaps(["", "n/a", "I forgot my password"], articles, model=model).texts
    assert found["status"][:2] == ["empty", "non-answer"]
    assert found["coverage"][:2] == [None, None]
    assert found["doc_id"] == [None, None, "signing-in.md"]


def test_settings_that_would_be_ignored_are_refused(texts, articles, model):
    with pytest.raises(InputError, match="already has its topics"):
        find_gaps(texts, articles, model=model, n_topics=5)
    with pytest.raises(InputError, match="default method"):
        find_gaps(texts, CGNet(n_concepts=0, encoder="none").fit(articles), model=model)


def test_paths_are_refused_with_the_way_to_read_them(texts, articles, model, examples):
    with pytest.raises(InputError, match="read_texts"):
        find_gaps(str(examples / "messages.csv"), articles)
    with pytest.raises(InputError, match="read_documents"):
        find_gaps(texts, str(examples / "articles"), model=model)
    with pytest.raises(InputError, match=r"gistmap\.load"):
        find_gaps(texts, articles, model="topics/model")
