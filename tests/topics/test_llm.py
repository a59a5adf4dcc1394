import json

import pytest

from gistmap import GistmapWarning, InputError, edit, load, name_topics


def named(name, description=""):
    return json.dumps({"name": name, "description": description})


@pytest.fixture(scope="module")
def two_topics(model):
    return edit(edit(model, n_topics=2), rename={0: "Mine"})


@pytest.fixture
def ask(two_topics, chat_server):
    """Name the topics through a local server that gives these replies. None never answers."""

    def run(*replies):
        chat_server.replies.extend(replies)
        timeout = 0.2 if None in replies else 30
        with pytest.warns(GistmapWarning) as said:
            new = name_topics(two_topics, chat_server.url, "tiny", api_key="key", timeout=timeout)
        return new.topics_["name"], [str(each.message) for each in said], chat_server.requests

    return run


def test_only_words_and_a_few_examples_are_sent(ask, two_topics, texts):
    names, notices, [(path, headers, body)] = ask(named("Riding gear."))
    assert names == ["Mine", "Riding gear"]
    assert notices[0].startswith("Sending the words and up to 8 example texts of 1 topic to 127.")
    assert (path, headers["Authorization"], body["model"]) == (
        "/v1/chat/completions",
        "Bearer key",
        "tiny",
    )
    sent = body["messages"][1]["content"]
    assert sum(f"- {text}\n" in sent for text in set(texts)) == 8
    assert "Neighbouring topics:\n- Mine (" in sent


@pytest.mark.parametrize("name", ["Questions on C#", ".NET", "دوچرخه\u200cها"])
def test_a_name_keeps_its_signs(ask, name):
    assert ask(named(name))[0] == ["Mine", name]


def test_a_look_alike_is_asked_for_again(ask):
    names, _, requests = ask(named("The mines"), named("Gear"))
    assert names == ["Mine", "Gear"]
    assert 'too like "Mine"' in requests[1][2]["messages"][1]["content"]


def test_descriptions_and_themes_are_given_and_saved(model, chat_server, tmp_path):
    def reply(asked):
        assert asked.startswith("The texts answer: What should we improve?")
        number = 100 + len(chat_server.requests)
        return named(f"Theme {number}" if "Topics:" in asked else f"T{number}", f"D{number}")

    chat_server.replies.append(reply)
    with pytest.warns(GistmapWarning, match="and the question"):
        new = name_topics(model, chat_server.url, "tiny", question="What should we improve?")
    new.save(tmp_path / "model")
    topics = load(tmp_path / "model").state_.topics
    assert all(topic.description == topic.name.replace("T", "D") for topic in topics)
    assert all(topic.theme.startswith("Theme ") or topic.theme == topic.name for topic in topics)
    assert edit(new, split=[0]).state_.topics[0].description == ""


def test_a_busy_server_is_asked_again(ask):
    assert ask((429, ""), named("Gear"))[0] == ["Mine", "Gear"]


@pytest.mark.parametrize(
    ("replies", "reason"),
    [
        ([None], "timed out"),
        ([(429, "")] * 3, "429"),
        ([(500, "")] * 3, "500"),
        ([""], "empty"),
        ([(200, "<html>")], "malformed"),
        ([(200, '{"choices": []}')], "malformed"),
        ([named("word " * 50)], "short name"),
        ([named("mine")] * 2, "repeats"),
        ([named("Gear\u202e")], "short name"),
        (["Nombre: Gear"], "JSON"),
    ],
)
def test_a_failed_call_keeps_the_built_in_name(ask, two_topics, replies, reason):
    names, notices, _ = ask(*replies)
    assert names == two_topics.topics_["name"]
    assert reason in notices[-1]


def test_the_address_must_be_a_web_address(two_topics):
    with pytest.raises(InputError, match="must start with http"):
        name_topics(two_topics, "my-server", "tiny")


def test_naming_an_edited_model_brings_back_no_old_confidences(two_topics):
    # With every name chosen by a person, no call is made.
    chosen = edit(two_topics, rename={two_topics.topics_[1].topic: "Yours"})
    with pytest.warns(GistmapWarning, match="0 topics"):
        named = name_topics(chosen, "http://127.0.0.1/v1", "tiny")
    assert hasattr(named, "labels_") and not hasattr(named, "texts_")
