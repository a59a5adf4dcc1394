"""Ask a language model for topic names, through an OpenAI-compatible address."""

import json
import os
import time
import urllib.request
from dataclasses import replace
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError
from urllib.parse import urlsplit

from gistmap.errors import InputError, listing
from gistmap.feedback import count_of, stage, warn
from gistmap.topics.fitted import Fit, Model, fit_of
from gistmap.topics.naming.describing import describe_topics
from gistmap.topics.state import Topic

_EXAMPLES = 3
_EXAMPLE_CHARACTERS = 300
_LONGEST_NAME = 80
_LONGEST_REPLY = 1_000_000
_TRIES = 3
_FAILURES_IN_A_ROW = 3
_INSTRUCTION = (
    "You name topics. Given a topic's words and example texts, reply with a name of two to five "
    "words, in the language of the examples, and nothing else."
)


def name_topics(
    model: Model, address: str, llm: str, *, api_key: str | None = None, timeout: float = 30
) -> Model:
    """A new model whose topics are named by the language model `llm`, served at `address`.

    Only each topic's words and three shortened examples are sent, after a warning that says so.
    A name that a person chose stays, and so does the built-in name when a call fails. The key
    defaults to the environment variable GISTMAP_API_KEY.
    """
    named = with_llm_names(fit_of(model), address, llm, api_key, timeout)
    return model.with_fit(replace(named, changes=None))


def with_llm_names(
    fit: Fit, address: str, llm: str, api_key: str | None = None, timeout: float = 30
) -> Fit:
    url, state = chat_address(address), fit.state
    key = api_key or os.environ.get("GISTMAP_API_KEY", "")
    wanted = [topic for topic in state.topics if not topic.own_name]
    warn(
        f"Sending the words and {_EXAMPLES} example texts of {count_of(len(wanted), 'topic')} "
        f"to {urlsplit(url).hostname}, for names."
    )
    topics = {topic.id: topic for topic in state.topics}
    failures: dict[int, str] = {}
    streak = 0
    with stage("Asking for names", len(wanted)) as advance:
        for topic in wanted:
            try:
                if streak >= _FAILURES_IN_A_ROW:
                    raise ValueError(f"not asked after {streak} failed calls in a row")
                name = _name_in(_ask(url, key, _request(llm, topic), timeout))
                streak = 0
                others = {each.name.casefold() for each in topics.values() if each.id != topic.id}
                if name.casefold() in others:
                    raise ValueError("the reply repeats another topic's name")
                topics[topic.id] = replace(topic, name=name)
            except (OSError, HTTPException) as error:
                streak += 1
                failures[topic.id] = str(error)
            except ValueError as error:
                failures[topic.id] = str(error)
            advance(1)
    if failures:
        reasons = "; ".join(dict.fromkeys(failures.values()))
        warn(f"Kept the built-in name of topic {listing(failures)}: {reasons}.")
    return replace(fit, state=describe_topics(state, topics.values()))


def chat_address(address: str) -> str:
    """The chat endpoint under a base address such as http://localhost:11434/v1."""
    try:
        parts = urlsplit(address)
    except ValueError:
        parts = urlsplit("")
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise InputError(
            "The language model's address must start with http:// or https://, as in "
            "http://localhost:11434/v1."
        )
    path = parts.path.rstrip("/").removesuffix("/chat/completions") + "/chat/completions"
    return parts._replace(path=path).geturl()


def _request(llm: str, topic: Topic) -> bytes:
    examples = [f"- {text[:_EXAMPLE_CHARACTERS]}" for text in topic.examples[:_EXAMPLES]]
    question = "\n".join([f"Words: {', '.join(topic.words)}", "Examples:", *examples])
    messages = [{"role": "system", "content": _INSTRUCTION}, {"role": "user", "content": question}]
    return json.dumps({"model": llm, "messages": messages}).encode()


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """A redirect would carry the key to an address that the user didn't give."""

    def redirect_request(self, *_: Any, **__: Any) -> None:
        return None


def _ask(url: str, key: str, body: bytes, timeout: float, tries: int = _TRIES) -> bytes:
    key = key.strip()
    if not key.isprintable() or not key.isascii():
        raise OSError("the API key holds characters that can't be sent")
    headers = {"Content-Type": "application/json"} | (
        {"Authorization": f"Bearer {key}"} if key else {}
    )
    try:
        request = urllib.request.Request(url, body, headers)
        with urllib.request.build_opener(_NoRedirects).open(request, timeout=timeout) as reply:
            return bytes(reply.read(_LONGEST_REPLY))
    except HTTPError as error:
        error.close()
        if tries == 1 or error.code not in (429, 502, 503):
            raise
        asked = error.headers.get("Retry-After", "")
        time.sleep(min(timeout, int(asked) if asked.isdecimal() else 2 ** (_TRIES - tries)))
        return _ask(url, key, body, timeout, tries - 1)


def _name_in(reply: bytes) -> str:
    try:
        content = json.loads(reply)["choices"][0]["message"]["content"] or ""
        # Reasoning models put their thoughts first.
        lines = content.rpartition("</think>")[2].strip().splitlines()
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise ValueError("the reply was malformed") from None
    name: str = lines[0].strip(" \"'“”*`#.") if lines else ""
    if not name:
        raise ValueError("the reply was empty")
    if len(lines) > 1 or len(name) > _LONGEST_NAME or not name.isprintable():
        raise ValueError("the reply wasn't a short name")
    return name
