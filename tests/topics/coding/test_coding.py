import numpy as np
import pytest

import gistmap
from gistmap import InputError


def codes_of(model, table):
    names = dict(zip(model.topics_["topic"], model.topics_["name"], strict=True))
    return [{names[t] for t in (row.topic, *row.other_topics) if t is not None} for row in table]


def id_of(model, name):
    return model.topics_["topic"][model.topics_["name"].index(name)]


def split(cells):
    return [set(filter(None, cell.split("|"))) for cell in cells]


def test_peoples_codes_stand_and_the_rest_follow(coded, survey):
    given, truth = codes_of(coded, coded.texts_), split(survey.column("all_codes"))
    assert given[:60] == truth[:60]
    right = sum(len(a & b) for a, b in zip(given[60:], truth[60:], strict=True))
    f1 = 2 * right / sum(map(len, given[60:] + truth[60:]))
    assert f1 > 0.75
    # Among so few rows, chance alone makes a difference of .1.
    assert coded.agreement_[0].f1 == pytest.approx(f1, abs=0.12)
    assert coded.topics_["mentions"] == [
        sum(name in codes for codes in given) for name in coded.topics_["name"]
    ]


def test_agreement_is_held_out(survey):
    codes = np.random.default_rng(0).permutation(survey.column("all_codes"))
    with pytest.warns(gistmap.GistmapWarning, match="no text"):
        model = gistmap.TopicModel().fit([*survey.texts, ""], codes=[*codes, "App"])
    assert model.agreement_[0].f1 < 0.4


def test_coded_non_answers_are_texts_and_each_row_keeps_its_own_code(survey):
    texts = ["Nothing.", "Nothing.", "Nothing.", "Nothing.", "nothing", "n/a", *survey.texts]
    codes = ["Price", "General praise", "General praise", "", "", "", *survey.column("codes")]
    model = gistmap.TopicModel().fit(texts, codes=codes)
    expected = ["Price", *["General praise"] * 4, None]
    assert model.texts_["topic_name"][:6] == expected
    later = gistmap.teach(model, ["Great app"], ["App"])
    assert gistmap.find_topics(texts, model=later).texts["topic_name"][:6] == expected


def test_a_saved_model_labels_alike_in_any_batch(coded, texts, tmp_path):
    coded.save(tmp_path / "model")
    loaded = gistmap.load(tmp_path / "model")
    whole = list(coded.label(texts[:30]))
    assert [loaded.label([text])[0] for text in texts[:30]] == whole
    assert (loaded.topics_, loaded.agreement_) == (coded.topics_, coded.agreement_)


def test_a_code_with_no_example_works_by_its_name(survey):
    model = gistmap.TopicModel(codebook=["Helmets"]).fit(survey.texts, codes=survey.column("codes"))
    assert model.topics_["name"][0] == "Helmets"
    assert model.label(["Do you lend helmets?"])["topic_name"] == ["Helmets"]


def test_the_frame_is_closed_unless_more_topics_are_asked_for(coded, survey, texts, themes):
    assert len(coded.topics_) == 6
    further = [t for t, theme in zip(texts, themes, strict=True) if theme == "child-seats"]
    codes = survey.column("all_codes") + [""] * len(further)
    model = gistmap.TopicModel(7).fit(survey.texts + further, codes=codes)
    assert np.mean(model.labels_[-len(further) :] == 6) > 0.6
    with pytest.raises(InputError, match="can't hold the 6 codes"):
        gistmap.TopicModel(3).fit(survey.texts, codes=survey.column("codes"))


def test_edits_hold_through_later_lessons(coded, survey):
    app, price, staff = (id_of(coded, name) for name in ("App", "Price", "Staff"))
    edited = gistmap.edit(coded, merge=[[app, price]], rename={app: "Paying"}, drop=[staff])
    taught = gistmap.teach(edited, ["Love it"], ["General praise"])
    for model in edited, taught:
        labels = model.label(["Lower fares please", "The app keeps logging me out"])
        assert labels["topic_name"] == ["Paying", "Paying"]
        assert "Staff" not in model.agreement_["name"]
    parts = gistmap.edit(coded, split=[app])
    assert len(parts.topics_) == 7
    assert set(parts.predict(survey.texts)[coded.labels_ == app]) == {app, 6}


def test_an_update_adds_a_theme_and_leaves_the_codes(coded, survey, texts, themes):
    new = [t for t, theme in zip(texts, themes, strict=True) if theme in ("child-seats", "helmets")]
    updated = gistmap.update(coded, new)
    assert np.mean(updated.labels_ >= 6) > 0.7
    assert np.mean(updated.predict(survey.texts) == coded.labels_) > 0.95
    taught = gistmap.teach(updated, ["Love it"], ["General praise"])
    assert np.mean(taught.predict(new) == updated.labels_) > 0.9


def test_teaching_found_topics_a_new_code_moves_only_similar_texts(model, texts):
    lessons = ["The saddle was soaked by rain", "Wet seat again", "Add rain covers for the seats"]
    similar = ["My seat was all wet after the rain", "Could the saddles have covers?"]
    taught = gistmap.teach(model, lessons, ["Wet saddles"] * 3)
    assert taught.topics_["name"] == [*model.topics_["name"], "Wet saddles"]
    assert taught.label(similar)["topic_name"] == ["Wet saddles"] * 2
    assert np.mean(taught.predict(texts) == model.labels_) > 0.95
    assert "Wet saddles" not in model.topics_["name"]


def test_review_asks_about_a_common_non_answer_but_no_filler(survey):
    texts = [*survey.texts, *["Nothing."] * 20, *["Did not answer"] * 20]
    result = gistmap.find_topics(texts, coded=survey.column("codes") + [""] * 40)
    assert result.review["text"][0] == "Nothing."
    assert "Did not answer" not in result.review["text"]
    assert "Nothing." not in gistmap.find_topics(texts).review["text"]


def test_the_latest_word_on_a_text_holds(coded):
    text, price = "The saddle kept slipping down", id_of(coded, "Price")
    moved = gistmap.edit(gistmap.teach(coded, [text], ["App"]), move={text: price})
    assert moved.label([text])["topic_name"] == ["Price"]
    assert gistmap.teach(moved, [text], ["Staff"]).label([text])["topic_name"] == ["Staff"]


@pytest.mark.parametrize("encoder", ["auto", "none"])
def test_one_coded_row_is_enough_to_run(encoder):
    model = gistmap.TopicModel(encoder=encoder).fit(["Flat tyre", "Flat tyres"], codes=["A", None])
    assert gistmap.teach(model, ["High price"], ["B"]).predict(["High price"]).tolist() == [1]


def test_own_vectors(survey):
    truth = [cell.split("|")[0] for cell in survey.column("all_codes")]
    vectors = np.eye(7)[np.unique(truth, return_inverse=True)[1]]
    model = gistmap.TopicModel().fit(survey.texts, vectors=vectors, codes=truth[:60] + [""] * 59)
    assert [name or "" for name in model.texts_["topic_name"]] == truth


def test_no_codes_at_all(coded):
    with pytest.raises(InputError, match="No row has both a text and a code"):
        gistmap.teach(coded, ["Flat tyre", ""], ["", "App"])


def test_an_answer_that_makes_two_points_gets_both_codes():
    codes = {
        "Speed": ["It is slow", "Speed", "Loops take ages", "Poor speed on big jobs", "Too slow"],
        "Memory": [
            "Memory use",
            "Runs out of memory",
            "All data must fit in RAM",
            "Not enough memory",
        ],
        "Syntax": ["Odd syntax", "Too many brackets", "The syntax is inconsistent", "Syntax"],
        "Help": ["Terse manuals", "The help pages", "Poor documentation", "Few examples"],
    }
    texts = [text for each in codes.values() for text in each]
    model = gistmap.TopicModel().fit(texts, codes=[c for c, each in codes.items() for _ in each])
    asked = ["memory and speed limitations", "Weird syntax, bad documentation", "slow and sluggish"]
    assert codes_of(model, model.label(asked)) == [
        {"Memory", "Speed"},
        {"Syntax", "Help"},
        {"Speed"},
    ]


def test_no_code_is_learned_like_a_code(survey):
    junk = ["My cat is called Biscuit", "I have two cats and a dog", "Our cat sleeps all day"]
    texts = [*junk, "My neighbour has a ginger cat", *survey.texts]
    result = gistmap.find_topics(texts, coded=["none"] * 3 + [""] + survey.column("codes"))
    assert result.texts["status"][:4] == ["no code"] * 4
    assert result.texts["status"].count("no code") == 4
    assert result.codes.to_polars()[3].drop("text_id").sum_horizontal().item() == 0


def test_none_goes_with_a_taught_nothing(survey):
    texts = ["Nothing", "None", "nope.", "n/a", *survey.texts]
    model = gistmap.TopicModel().fit(texts, codes=["Staff", "", "", "", *survey.column("codes")])
    assert model.texts_["topic_name"][:4] == ["Staff", "Staff", "Staff", None]
