"""Read mail and WhatsApp's exports as a table with one row a message."""

import hashlib
import re
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import polars as pl

from gistmap.feedback import count_of, inform
from gistmap.io.documents.html import html_text
from gistmap.io.source import encodable, first_bytes
from gistmap.io.tables.table import TableFile

# "03/03/2025, 09:00 - " on Android, and "[03.03.25, 09:00:12] " on an iPhone.
_STAMP = re.compile(
    r"(?:^|(?<=[\r\n]))\u200e?\[?(\d{1,4}[-/.] ?\d\d?[-/.] ?\d{1,4}\.?,?\s"
    r"[^\]\n\d]{0,6}\d\d?[:.]\d\d[^\]\n]{0,10}?)(?:\]|\s[-–])\s"
)
# What stands for a picture or a deleted message. An iPhone starts each with an invisible mark.
_PLACEHOLDER = re.compile(
    r"(?m)\u200e.*|<[^<>\n]+>$|^\S+\.\w+ \([\w ]+\)$|^null$"
    r"|^(This message was deleted|You deleted this message|Missed \w+ call)\.?$"
)


def read_mail(name: str, paths: Iterable[Path]) -> TableFile:
    """The messages of mailboxes and .eml files. A thread's id is that of its first message."""
    mails = [_mail(content) for path in paths for content in _contents(path) if content.strip()]
    rows = {mail["id"]: mail for mail in mails}
    for row in rows.values():
        # A reply may name only the message before it.
        passed = {row["id"]}
        while row["thread"] in rows and row["thread"] not in passed:
            passed.add(row["thread"])
            row["thread"] = rows[row["thread"]]["thread"]
    copies = f", without {len(mails) - len(rows):,} that repeat" * (len(rows) < len(mails))
    inform(f"{name}: reading {count_of(len(rows), 'mail')}{copies}.")
    return _table(name, list(rows.values()))


def is_chat(start: str) -> bool:
    return bool(_STAMP.match(start) and re.search(_STAMP.pattern + "[^:\n]{1,80}:\\s", start))


def read_chat(name: str, text: str) -> TableFile:
    _, *pieces = _STAMP.split(re.sub(r"\r\n?", "\n", text))
    rows = []
    for date, rest in zip(pieces[::2], pieces[1::2], strict=True):
        # A notice such as "Ana left" has no author.
        said = re.fullmatch(r"([^:\n]{1,80}):\s((?s:.*))", rest)
        if said and (words := _PLACEHOLDER.sub("", said[2].rstrip()).strip()):
            rows.append({"date": date, "author": said[1], "text": words})
    others = f"{len(pieces) // 2 - len(rows):,} notices, pictures and deleted messages"
    inform(f"{name}: reading a chat of {count_of(len(rows), 'message')}, without {others}.")
    return _table(name, rows)


def _contents(path: Path) -> Iterator[bytes]:
    import mailbox

    if not first_bytes(path).startswith(b"From "):
        yield path.read_bytes().removeprefix(b"\xef\xbb\xbf")
        return
    with closing(mailbox.mbox(path, create=False)) as box:
        yield from (re.sub(rb"(?m)^>(>*From )", rb"\1", box.get_bytes(it)) for it in box.iterkeys())


def _mail(content: bytes) -> dict[str, str]:
    from email import message_from_bytes, policy, utils

    mail = message_from_bytes(content, policy=policy.default)
    raw = {name.lower(): str(value) for name, value in mail.raw_items()}
    own = _id(raw.get("message-id", "")) or _id(f"<{hashlib.sha256(content).hexdigest()}>")
    first = _id(raw.get("references", "") + raw.get("in-reply-to", "")) or own
    row = {"id": own, "thread": first, "date": raw.get("date", "")}
    with suppress(ValueError, OverflowError):
        row["date"] = utils.parsedate_to_datetime(row["date"]).isoformat(" ")
    for column, name in (("author", "from"), ("subject", "subject")):
        # As plain text, since the parser of addresses fails on many that spam holds.
        line = "".join(raw.get(name, "").splitlines())
        row[column] = str(policy.default.header_factory("subject", line))
    row["text"] = _body(mail.get_body(("plain",))) or html_text(_body(mail.get_body(("html",))))
    return {column: encodable(value) for column, value in row.items()}


def _body(part: Any) -> str:
    content = part.get_payload(decode=True) if part else b""
    try:
        text = content.decode((part and part.get_content_charset()) or "utf-8", "replace")
    except (LookupError, ValueError):
        text = content.decode(errors="replace")
    return text.replace("\r\n", "\n").strip()


def _id(header: str) -> str:
    """The first message id in a header, hashed, since it often holds an address."""
    found = re.search(r"<[^<>]+>", header)
    return hashlib.sha256(ascii(found[0]).encode()).hexdigest()[:12] if found else ""


def _table(name: str, rows: list[dict[str, str]]) -> TableFile:
    return TableFile(name, pl.DataFrame(rows).select(pl.all().replace("", None)), unit="message")
