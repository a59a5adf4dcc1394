import numpy as np
import pytest

import gistmap
from gistmap.options import Settings
from gistmap.survey.mentions import find_mentions, learn_tones, question_leaning
from gistmap.text.splitting import split_clauses
from gistmap.text.words import analyzer
from gistmap.topics.coding.teaching import fit_codes, read_coded
from gistmap.topics.fit.fitting import Corpus, Wanted

MIXED = "The staff were lovely, but the app keeps crashing"
CODED = {
    MIXED: "Staff|App",
    "The agent was rude and hung up on me": "Staff",
    "👍": "General praise",
    "The fares": "Price",
    "Takes me back to my student days": "General praise",
    "It takes me back to my student days": "General praise",
}


@pytest.fixture(scope="module")
def survey(examples):
    return gistmap.read_texts(examples / "survey.csv")


@pytest.fixture(scope="module")
def fit(survey):
    texts, cells = [*CODED, *survey.texts], [*CODED.values(), *survey.column("codes")]
    codes, wanted = read_coded({"codes": cells}, [], {}), Wanted.checked("auto", None)
    return fit_codes(texts, Corpus.read(texts, "en", False, None), codes, wanted, Settings())


@pytest.fixture(scope="module")
def tones(fit):
    return learn_tones(fit, Settings(), "", None)


def of_row(mentions, row):
    return mentions.table.filter(row=row).select("name", "tone", "quote").rows()


def test_clauses_know_where_a_statement_starts():
    text = "Cheap, quick and nothing but kind, but so slow. And it broke"
    found = [(text[a:b], goes_on) for a, b, goes_on in split_clauses(text, analyzer("en"))]
    assert found == [
        ("Cheap", False),
        ("quick", True),
        ("nothing but kind", True),
        ("so slow.", False),
        ("it broke", False),
    ]


def test_each_code_has_its_own_quote_and_tone(fit, tones):
    mentions = find_mentions(fit, tones)
    assert of_row(mentions, 0) == [
        ("Staff", "positive", "The staff were lovely"),
        ("App", "negative", "the app keeps crashing"),
    ]
    assert of_row(mentions, 1) == [("Staff", "negative", "The agent was rude and hung up on me")]
    assert mentions.of_rows[2] == "positive"
    assert len(mentions.table) == fit.row_mentions.sum()


def test_quotes_need_no_tone(fit):
    assert of_row(find_mentions(fit), 0)[1] == ("App", None, "the app keeps crashing")


def test_a_topics_figures_and_quotes_come_from_its_mentions(fit, tones):
    weights = np.ones(len(fit.row_topics))
    weights[0] = 1e6
    plain, weighted = (find_mentions(fit, tones, weights=each) for each in (None, weights))
    column = [topic.name for topic in fit.state.topics].index("App")
    app, topic = plain.table.filter(name="App"), plain.of_topics.row(column, named=True)
    assert topic["negative"] == pytest.approx((app["tone"] == "negative").mean(), abs=1e-6)
    assert weighted.of_topics["negative"][column] > 0.999 > topic["negative"]
    assert topic["complaints"]
    assert set(topic["complaints"]) <= set(app.filter(tone="negative")["quote"])


@pytest.mark.parametrize(
    ("question", "tone"),
    [("What do you like least?", "negative"), ("What do you like best?", "positive")],
)
def test_a_bare_subject_takes_the_questions_tone(fit, question, tone):
    assert find_mentions(fit, learn_tones(fit, Settings(), question, None)).of_rows[3] == tone


@pytest.mark.parametrize(
    ("question", "side"),
    [
        ("What do you like least about it?", -1),
        ("What didn't you like?", -1),
        ("Least favourite part", -1),
        ("how_could_we_improve", -1),
        ("What went well?", 1),
        ("What do you like or dislike?", 0),
        ("Would you like to add anything?", 0),
        ("Why are you likely to recommend us?", 0),
        ("Was there anything that you disliked?", -1),
        ("Q4. Did we solve your problem?", 0),
        ("How did you like it?", 0),
        ("comment", 0),
    ],
)
def test_what_a_question_asks_for(question, side):
    assert np.sign(question_leaning(question)) == side


def test_a_corrected_tone_stands_and_teaches(fit, tones):
    before = find_mentions(fit, tones)
    assert of_row(before, 5)[0][1] != "positive"
    praise, staff = fit.row_topics[[4, 0]].tolist()
    after = find_mentions(fit, tones, {4: {praise: "positive"}, 0: {staff: "neutral"}})
    assert [tone for _, tone, _ in of_row(after, 0)] == ["neutral", "negative"]
    assert of_row(after, 5)[0][1] == after.of_rows[4] == "positive"
    assert (after.table["tone"] == before.table["tone"]).mean() > 0.9


def test_one_stray_rating_changes_no_other_tone(fit, survey):
    stars = np.array([np.nan] * len(CODED) + survey.column("stars"), float)
    with_stray = np.r_[9, stars[1:]]
    clean, stray = (learn_tones(fit, Settings(), "", each) for each in (stars, with_stray))
    assert stray.high_is_good
    assert stray.of_ratings == clean.of_ratings
