import re

import numpy as np
import pytest

from gistmap import TopicModel, edit
from gistmap.topics.naming.choosing import HEADINGS, Meanings
from gistmap.topics.naming.describing import name_groups
from gistmap.topics.naming.grammar import find_phrases
from gistmap.topics.naming.tagging import tag_texts

THINGS = ["the lift", "the lobby", "the canteen", "the garden", "the roof", "the library"]


def named(*groups, language="en"):
    return name_groups(groups, [], language, None)


@pytest.mark.parametrize(
    ("text", "wanted", "unwanted"),
    [
        ("How do I change my password?", "changing my password", "change my password"),
        ("How long does a transfer take?", "transfer", "long does a transfer"),
        ("The card doesn't work", "card not working", "card work"),
        ("I have lost my card", "lost cards", "losing my card"),
        ("I haven't received the parcel", "parcel not received", "receiving the parcel"),
        ("I was charged a fee", "fees", "charging a fee"),
        ("Is the vaccine safe?", "vaccine safety", "vaccine safe"),
        ("The room was too cold", "room too cold", "room was too"),
        ("I can't log in", "logging in", "logging"),
        ("We use C# and .NET", "C# and .NET", "C and NET"),
        ("Is there a fee for the e-bike?", "fee for the e-bike", "bike"),
    ],
)
def test_phrases_are_whole(text, wanted, unwanted):
    [tagged] = tag_texts([text])
    found = {phrase.text for phrase in find_phrases(tagged)}
    assert wanted in found
    assert unwanted not in found


def test_the_examples_get_phrases_for_topics_and_themes(model):
    names, themes = model.topics_["name"], set(model.topics_["theme"])
    assert {"child seats", "promo codes"} <= set(names)
    # The commoner half comes first, and one text that changes topic can tip that.
    assert {"invoices and receipts", "receipts and invoices"} & set(names)
    assert all(" and " in name for name in [*names, *themes] if "," in name)
    assert np.mean([len(name.split()) for name in names]) < 4


def test_a_name_praises_only_if_nearly_all_texts_do():
    praise = [f"Friendly staff in {thing}" for thing in THINGS]
    blame = ["Rude staff today", "The staff were not helpful"]
    parking = [f"No parking near {thing}" for thing in THINGS]
    assert named(praise, parking)[0] == "friendly staff"
    assert "friendly" not in named(praise + blame, parking)[0]


@pytest.mark.parametrize(
    ("said", "wanted"),
    [
        ("The room was not clean", "room not clean"),
        ("The room wasn't cleaned", "room not cleaned"),
        ("The staff were never helpful", "staff not helpful"),
        ("The wifi isn't reliable", "wifi not reliable"),
        ("The lift does not work", "lift not working"),
    ],
)
def test_a_name_keeps_its_negation(said, wanted):
    group = [f"{said}{end}" for end in ("", " at all", " this time", ", sadly", " on Monday")]
    assert named(group, [f"No parking near {thing}" for thing in THINGS])[0] == wanted


@pytest.mark.parametrize("language", ["en", "de"])
def test_no_name_has_a_word_of_one_text_alone_or_a_mask(language):
    groups = [
        ["Zorbina Quillfeather", "Zorbina Quillfeather"],
        ["Okonjo account [email]", "Tarrow account [email]", "account [email], Vexley"],
        ["Brindlewax", "Ulmquist"],
    ]
    names = " ".join(named(*groups, language=language)).lower()
    assert "account" in names
    assert not re.search("zorb|quill|okonjo|tarrow|vexley|brindle|ulmq|email", names)


def test_each_language_loses_its_own_stop_words():
    forms = [
        "Where is the {} that I asked for on the phone?",
        "Wo ist der {}, den ich auf der Seite nicht finden kann?",
        "¿Dónde está el {} que pedí para la cuenta de mi empresa?",
        "I can't find the {} in my account any more",
        "The {} is missing from the page since Monday",
    ]
    texts = [form.format(each) for form in forms for each in ("PDF", "CSV", "Router", "Ticket")]
    topics = TopicModel(2, encoder="none", language="en").fit(texts).topics_
    shown = " ".join([*topics["name"], *map(" ".join, topics["words"])]).lower().split()
    assert {"seite", "cuenta"} & set(shown)
    assert not {"wo", "ist", "der", "den", "auf", "el", "que", "la", "de", "para"} & set(shown)


def test_small_groups_get_distinct_names(model, texts):
    soundbar = ["How do I connect a soundbar?", "Can I connect a soundbar by cable?"]
    groups = [soundbar, soundbar, ["is it?"], ["🙂"], [""]]
    encode = model.state_.scorer.vectors
    centres = np.array([encode(group).mean(axis=0) for group in groups])
    for names in (
        name_groups(groups, texts, "en", None),
        name_groups(groups, texts, "en", Meanings(encode, centres)),
    ):
        assert "connecting a soundbar" in names[:2]
        assert len(set(filter(None, names))) == len(groups)


def test_other_languages_are_named_by_their_own_phrases():
    lost = ["Ich habe meine Karte verloren", "Karte verloren, was nun?", "Hilfe, Karte verloren"]
    persian = ["دوچرخه\u200cها خراب", "دوچرخه\u200cها خراب است"]
    assert named(lost, ["Wie hoch ist die Gebühr?"], language="de")[0] == "Karte verloren"
    assert "\u200c" in named(persian, ["قیمت بلیت"], language="fa")[0]


def test_renaming_and_merging_keep_the_themes_and_need_no_encoder(model, monkeypatch):
    monkeypatch.setattr("gistmap.topics.scorer.Pretrained.encode", None)
    before = {row.topic: row.theme for row in model.topics_}
    after = edit(model, rename={0: "Mine"}, merge=[[1, 2]]).topics_
    shared = [row for row in after if after["theme"].count(row.theme) > 1]
    assert shared and all(row.theme == before[row.topic] for row in shared)


def test_names_without_an_encoder_are_phrases_too(texts):
    names = TopicModel(18, encoder="none").fit(texts).topics_["name"]
    assert not any("," in name for name in names)


def test_vague_remarks_get_no_general_heading(texts):
    vague = [
        *["Everything", "Because it is true", "See my previous entry", "I honestly think so"],
        *["Nothing that I can think of", "As above", "It is the truth", "Not at the moment"],
        *["Keep it that way", "Absolutely right", "That is what I think", "I would not change it"],
        *["Because I believe it", "Same as before", "It just is", "All of it, honestly"],
    ]
    model = TopicModel(2).fit(texts[:40] + vague)
    topic = np.bincount(model.labels_[40:]).argmax()
    assert model.topics_["name"][topic] not in HEADINGS
    many = TopicModel(14).fit(texts[:150] + vague).topics_
    assert not re.search("religion|entertainment", " ".join([*many["name"], *many["theme"]]))
