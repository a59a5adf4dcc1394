"""Ask a language model, through an OpenAI-compatible address."""

import json
import os
import time
import urllib.request
from http.client import HTTPException
from ipaddress import ip_address
from urllib.error import HTTPError
from urllib.parse import urlsplit

from gistmap.errors import InputError

_LONGEST_REPLY = 1_000_000
_SHOWN_OF_AN_ERROR = 200
_TRIES = 3
_FAILURES_IN_A_ROW = 3


class ChatError(Exception):
    """A call failed, or its reply can't be used. The message is the cause."""


class Chat:
    """`address` is a base such as http://localhost:11434/v1. The key defaults to GISTMAP_API_KEY.

    Once three calls in a row have failed, no more are made.
    """

    def __init__(
        self, address: str, model: str, api_key: str | None = None, timeout: float = 30
    ) -> None:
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
        self.host = parts.hostname
        self._url, self._model, self._timeout = parts._replace(path=path).geturl(), model, timeout
        self._key = (api_key or os.environ.get("GISTMAP_API_KEY", "")).strip()
        self._failures = 0

    @classmethod
    def if_asked(cls, address: str | None, model: str | None) -> "Chat | None":
        if bool(address) != bool(model):
            raise InputError("--llm-url and --llm-model go together. Give both, or neither.")
        return cls(address, model) if address and model else None

    def ask(self, instruction: str, question: str) -> str:
        """The reply, without the thoughts that a reasoning model puts first."""
        if self._failures >= _FAILURES_IN_A_ROW:
            raise ChatError(f"not asked after {self._failures} failed calls in a row")
        messages = [
            {"role": "system", "content": instruction},
            {"role": "user", "content": question},
        ]
        try:
            reply = self._post(json.dumps({"model": self._model, "messages": messages}).encode())
        except (OSError, HTTPException) as error:
            self._failures += 1
            raise ChatError(str(error)) from None
        self._failures = 0
        try:
            content = json.loads(reply)["choices"][0]["message"]["content"] or ""
            answer: str = content.rpartition("</think>")[2].strip()
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            raise ChatError("the reply was malformed") from None
        if not answer:
            raise ChatError("the reply was empty")
        return answer

    def _post(self, body: bytes, tries: int = _TRIES) -> bytes:
        if not self._key.isprintable() or not self._key.isascii():
            raise OSError("the API key holds characters that can't be sent")
        # Some servers refuse urllib's own agent.
        headers = {"Content-Type": "application/json", "User-Agent": "gistmap"}
        headers |= {"Authorization": f"Bearer {self._key}"} if self._key else {}
        # A proxy would take texts meant for this machine off it.
        proxies = urllib.request.ProxyHandler({} if _is_this_machine(self.host) else None)
        opener = urllib.request.build_opener(_NoRedirects, proxies)
        try:
            request = urllib.request.Request(self._url, body, headers)
            with opener.open(request, timeout=self._timeout) as reply:
                return bytes(reply.read(_LONGEST_REPLY))
        except HTTPError as error:
            with error:
                said = " ".join(error.read(_LONGEST_REPLY).decode(errors="replace").split())
            if tries == 1 or not (error.code == 429 or error.code >= 500):
                said = said.replace(self._key, "(the key)") if self._key else said
                raise OSError(f"{error} {said[:_SHOWN_OF_AN_ERROR]}".strip()) from None
            asked = error.headers.get("Retry-After", "")
            pause = int(asked) if asked.isdecimal() else 2 ** (_TRIES - tries)
            time.sleep(min(self._timeout, pause))
            return self._post(body, tries - 1)


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """A redirect would carry the key to an address that the user didn't give."""

    def redirect_request(self, *_: object, **__: object) -> None:
        return None


def _is_this_machine(host: str) -> bool:
    try:
        address = ip_address(host)
    except ValueError:
        return host.rstrip(".").rpartition(".")[2] == "localhost"
    return address.is_loopback or address.is_unspecified
