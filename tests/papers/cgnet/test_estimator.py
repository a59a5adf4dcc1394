import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

import gistmap
from gistmap import CGNet, GistmapWarning, InputError

QUICK = {"n_concepts": 40, "min_count": 2, "max_steps": 10, "encoder": "none", "n_jobs": 1}


@pytest.fixture(scope="module")
def articles(examples):
    paths = sorted((examples / "articles").glob("*.md"))
    return {path.stem: path.read_text(encoding="utf-8") for path in paths}


@pytest.fixture(scope="module")
def texts(messages):
    return [row["text"] for row in messages]


@pytest.fixture(scope="module")
def fit(articles, texts):
    return lambda **settings: CGNet(**QUICK | settings).fit(articles, texts=texts)


@pytest.fixture(scope="module")
def quick(fit):
    return fit()


@pytest.fixture(scope="module")
def model(articles, texts):
    return CGNet(min_count=2, n_jobs=1).fit(articles, texts=texts)


def accuracy(model, messages):
    answered = [row for row in messages[::3] if row["theme"] in model.doc_ids_]
    found = model.predict([row["text"] for row in answered])
    return np.mean(found == np.array([row["theme"] for row in answered], object))


def test_messages_find_their_articles_with_the_encoder_and_without(model, quick, messages):
    assert accuracy(model, messages) > 0.7
    assert accuracy(quick, messages) > 0.6


def test_concepts_gather_related_words(model):
    table = model.concepts_
    assert table["size"] == sorted(table["size"], reverse=True)
    assert all(len(row.phrases) == min(row.size, 20) > 0 for row in table)
    assert any({"student", "university", "college"} <= set(row.phrases) for row in table)


def test_similarity_is_symmetric_and_works_for_new_texts(model):
    text, near, far = "My bicycle was stolen", "A thief took the bike", "Send me a VAT invoice"
    assert model.similarity(text, text) == pytest.approx(1, abs=1e-6)
    assert model.similarity(text, near) == pytest.approx(model.similarity(near, text), abs=1e-6)
    assert model.similarity(text, near) > model.similarity(text, far) + 0.2
    assert model.similarity(text, "") == model.similarity("zyzzyva", text) == 0
    with pytest.raises(InputError, match="two texts"):
        model.similarity([text, near], far)


@pytest.mark.parametrize("phrases", ["words", "ngrams", "noun_phrases"])
def test_scores_are_the_similarities_with_the_documents(fit, articles, phrases, need):
    if phrases == "noun_phrases":
        need("textblob")
    model, text = fit(phrases=phrases), "My student discount was refused at the checkout"
    assert ("student discount" in model.phrases_) == (phrases != "words")
    expected = [model.similarity(text, article) for article in articles.values()]
    assert model.score([text])[0] == pytest.approx(expected, abs=1e-6)


def test_a_match_has_its_reasons_and_an_unrelated_text_has_none(model, articles):
    texts = ["I forgot my password and cannot sign in", "Tectonic plates drift slowly", None]
    found, unrelated, blank = model.match(texts, top=1, ids=["a", "b", "c"])
    assert (found.text_id, found.doc_id, found.verdict) == ("a", "signing-in", "strong")
    assert any("password" in each for each in found.evidence)
    assert "password" in found.passage
    assert found.passage in articles["signing-in"]
    assert (unrelated.verdict, blank.verdict) == ("none", "none")
    assert (blank.score, blank.evidence, blank.passage) == (0, [], None)


def test_an_explanation_adds_up_to_the_score(model):
    text = "The battery of my e-bike died halfway up a hill"
    why = model.explain(text, "e-bike-battery")
    assert why.score == model.score([text])[0, model.doc_ids_.index("e-bike-battery")]
    assert sum(why.pairs["earned"]) == pytest.approx(why.score)
    assert why.parts["concepts"] + why.parts["phrases"] == pytest.approx(why.score)
    assert min(why.parts.values()) > 0


def test_the_seed_alone_decides_the_result(fit, quick, texts):
    scores = quick.score(texts[:6])
    assert (fit(n_jobs=2).score(texts[:6]) == scores).all()
    assert (quick.score(texts[5:2:-1]) == scores[5:2:-1]).all()
    assert (fit(random_state=1).score(texts[:6]) != scores).any()


@pytest.mark.parametrize("which", ["model", "quick"])
def test_a_saved_model_answers_the_same(which, request, texts, tmp_path):
    model = request.getfixturevalue(which)
    model.save(tmp_path / "index")
    for copy in (gistmap.load(tmp_path / "index"), pickle.loads(pickle.dumps(model))):
        assert copy.match(texts[:5]) == model.match(texts[:5])
        assert copy.concepts_ == model.concepts_
        assert (copy.n_concepts, copy.ngram_range) == (model.n_concepts, (1, 2))


def test_vectors_come_from_a_file_that_a_saved_model_no_longer_needs(tmp_path):
    file = tmp_path / "words.vec"
    file.write_text("cat 2 0\nkitten 3 4\ntax 0 -1\n")
    model = CGNet(vectors=file, n_concepts=0, min_count=1, removed_components=None)
    model.fit(["cat", "tax"], texts=["kitten"]).save(tmp_path / "index")
    file.unlink()
    assert gistmap.load(tmp_path / "index").score(["kitten"])[0] == pytest.approx([0.6, 0])


@pytest.mark.parametrize(
    "settings",
    [
        {"reconstruction": "mse"},
        {"divergence_weight": 0},
        {"evidence_weight": 0},
        {"capacities": "ones"},
        {"capacities": "sum"},
        {"removed_components": 0},
        {"normalize_capacities": False},
        {"exact_evidence": True},
        {"sinkhorn_epsilon": 1},
        {"init_scale": 1},
        {"learning_rate": 0.05},
        {"n_concepts": 0},
    ],
    ids=str,
)
def test_each_ablation_and_repair_reaches_the_scores(fit, quick, texts, settings):
    assert (fit(**settings).score(texts[:4]) != quick.score(texts[:4])).any()


def test_the_papers_kernel_assigns_no_phrase_and_the_error_says_what_to_change(fit):
    with pytest.raises(InputError, match=r"No phrase belongs.* 0\.0\d\d.*Raise sharpness"):
        fit(sharpness=1)


def test_a_tiny_shelf_works_and_says_what_was_lowered():
    shelf = {"refunds": "Refunds take five days.", "login": "Reset your password by e-mail."}
    with pytest.warns(GistmapWarning) as notices:
        model = CGNet(encoder="none").fit(shelf)
    assert "1 time or more" in str(notices[0].message)
    assert "0 concepts instead of 100" in str(notices[1].message)
    assert model.predict(["forgot my password"]).tolist() == ["login"]
    assert len(model.concepts_) == 0


def test_texts_in_another_language_get_a_warning(quick):
    with pytest.warns(GistmapWarning, match="wasn't fitted on"):
        quick.score(["Ich habe mein Passwort vergessen und kann mich nicht mehr anmelden."])


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("n_concepts", -1),
        ("phrases", "nouns"),
        ("ngram_range", (2, 1)),
        ("ngram_range", 2),
        ("min_count", 0.5),
        ("max_df", 50),
        ("threshold", 0),
        ("sharpness", float("nan")),
        ("evidence_weight", "1"),
        ("max_steps", 0),
        ("exact_evidence", "yes"),
        ("vectors", np.eye(2)),
        ("vectors", "no-such.vec"),
    ],
)
def test_a_bad_setting_is_named(fit, name, value):
    with pytest.raises(InputError, match=f"{name}|no-such.vec"):
        fit(**{name: value})


def test_noun_phrases_are_refused_outside_english(fit):
    with pytest.raises(InputError, match="English only"):
        fit(phrases="noun_phrases", language="de")


def test_a_clone_is_not_fitted(quick):
    with pytest.raises(NotFittedError):
        clone(quick).similarity("bike", "bike")
