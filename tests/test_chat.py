import pytest

from gistmap.chat import Chat, ChatError


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_a_request_to_this_machine_never_goes_to_a_proxy(chat_server, monkeypatch, host):
    # The server stands in for the proxy too, which would be sent the whole address as its path.
    monkeypatch.setenv("http_proxy", chat_server.url.removesuffix("/v1"))
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    chat_server.replies.append("<think>Hm.</think> Yes")
    assert Chat(chat_server.url.replace("127.0.0.1", host), "tiny").ask("", "Well?") == "Yes"
    [(path, headers, _)] = chat_server.requests
    assert path == "/v1/chat/completions"
    assert headers["User-Agent"] == "gistmap"


def test_a_servers_fault_is_retried_and_a_refusal_is_quoted_without_the_key(chat_server):
    chat_server.replies.extend([(504, ""), "Yes", (404, "no model tiny for key s3cret")])
    chat = Chat(chat_server.url, "tiny", "s3cret")
    assert chat.ask("", "Well?") == "Yes"
    with pytest.raises(ChatError, match=r"404.*no model tiny for key \(the key\)"):
        chat.ask("", "Well?")


def test_calls_stop_after_three_failures_in_a_row(chat_server):
    chat_server.replies.append(lambda _: (400, ""))
    chat = Chat(chat_server.url, "tiny")
    for _ in range(5):
        with pytest.raises(ChatError):
            chat.ask("", "Well?")
    assert len(chat_server.requests) == 3
