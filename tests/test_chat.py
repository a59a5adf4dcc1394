import json

import pytest

from gistmap.chat import Chat, ChatError, object_of

SCHEMA = object_of(answer={"type": "string", "enum": ["yes", "no"]})
YES = {"answer": "yes"}
SAID = json.dumps(YES)


def reply(finish_reason="stop", **message):
    return 200, json.dumps({"choices": [{"message": message, "finish_reason": finish_reason}]})


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_a_request_to_this_machine_never_goes_to_a_proxy(chat_server, monkeypatch, host):
    # The server stands in for the proxy too, which would be sent the whole address as its path.
    monkeypatch.setenv("http_proxy", chat_server.url.removesuffix("/v1"))
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    chat_server.replies.append(SAID)
    assert Chat(chat_server.url.replace("127.0.0.1", host), "tiny").ask("", "Well?", SCHEMA) == YES
    [(path, _, _)] = chat_server.requests
    assert path == "/v1/chat/completions"


def test_a_servers_fault_is_retried_and_a_refusal_is_quoted_without_the_key(chat_server):
    chat_server.replies.extend([(504, ""), SAID, (404, "no model tiny for key s3cret")])
    chat = Chat(chat_server.url, "tiny", "s3cret")
    assert chat.ask("", "Well?", SCHEMA) == YES
    with pytest.raises(ChatError, match=r"404.*no model tiny for key \(the key\)"):
        chat.ask("", "And?", SCHEMA)


def test_calls_stop_after_three_failures_in_a_row(chat_server):
    chat_server.replies.append(lambda _: (400, ""))
    chat = Chat(chat_server.url, "tiny")
    for _ in range(5):
        with pytest.raises(ChatError):
            chat.ask("", "Well?", SCHEMA)
    assert len(chat_server.requests) == 3


@pytest.mark.parametrize(
    "given",
    [
        f'<think>Not {{"answer": "no"}}.</think> {SAID}',
        f"Here it is:\n```json\n{SAID}\n```",
        '{"answer": "yes", "why": "So."}',
        reply(content=[{"type": "thinking", "thinking": "{}"}, {"type": "text", "text": SAID}]),
    ],
)
def test_the_answer_is_found_in_any_wrapping(chat_server, given):
    chat_server.replies.append(given)
    assert Chat(chat_server.url, "tiny").ask("", "Well?", SCHEMA)["answer"] == "yes"
    sent = chat_server.requests[0][2]
    assert (sent["temperature"], sent["response_format"]["json_schema"]["schema"]) == (0, SCHEMA)


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        (reply(content=None, refusal="I can't."), "refused"),
        ("I'm sorry, I can't help with that.", "wasn't the JSON"),
        (f"<think>It may be {SAID}, but", "cut off"),
        (reply("length", content=f"It may be {SAID}, but"), "cut off"),
        ('{"answer": "maybe"}', "schema at ..answer"),
        ('{"respuesta": "yes"}', "schema"),
        ((200, '{"error": {"message": "No credit left"}}'), "No credit left"),
    ],
)
def test_an_unusable_reply_names_its_cause_and_is_not_kept(chat_server, given, cause):
    chat_server.replies.append(given)
    chat = Chat(chat_server.url, "tiny")
    with pytest.raises(ChatError, match=cause):
        chat.ask("", "Well?", SCHEMA)
    assert not chat.store


def test_nothing_is_asked_twice_and_nothing_personal_is_sent(chat_server):
    chat_server.replies.append(lambda _: SAID)
    store = {}
    for model, calls in [("tiny", 1), ("tiny", 1), ("large", 2)]:
        chat = Chat(chat_server.url, model, store=store)
        assert chat.ask("For a@x.example", {"a": ["Hi\n020 7946 0958"]}, SCHEMA) == YES
        assert len(chat_server.requests) == calls
    [system, user] = chat_server.requests[0][2]["messages"]
    assert (system["content"][:11], user["content"]) == ("For [email]", '{"a": ["Hi\\n[phone]"]}')
    assert len(chat_server.requests) == 2


def test_a_setting_that_the_server_refuses_is_left_out_from_then_on(chat_server):
    chat_server.replies.extend([(400, "'temperature' does not support 0"), SAID, SAID])
    chat = Chat(chat_server.url, "tiny")
    assert chat.ask("", "Well?", SCHEMA) == chat.ask("", "And?", SCHEMA) == YES
    assert ["temperature" in body for *_, body in chat_server.requests] == [True, False, False]


def test_azure_gets_its_own_header(chat_server):
    chat_server.replies.append(SAID)
    Chat(f"{chat_server.url}?api-version=1", "tiny", "s3cret").ask("", "Well?", SCHEMA)
    [(path, headers, _)] = chat_server.requests
    assert (path, headers["api-key"]) == ("/v1/chat/completions?api-version=1", "s3cret")


def test_a_fractional_retry_after_is_obeyed(monkeypatch):
    responses, pauses = [(429, "", "12.5"), (*reply(content=SAID), "")], []
    monkeypatch.setattr(Chat, "_send", lambda *_: responses.pop(0))
    monkeypatch.setattr("gistmap.chat.time.sleep", pauses.append)
    assert Chat("http://127.0.0.1/v1", "tiny").ask("", "Well?", SCHEMA) == YES
    assert pauses == [12.5]
