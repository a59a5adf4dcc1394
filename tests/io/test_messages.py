"""Mail, chats and other tools' exports give one row a message, or are refused by name."""

import json
import mailbox
import zipfile
from email.message import EmailMessage

import polars as pl
import pytest

from gistmap import GistmapWarning, InputError
from gistmap.io import parse_dates, read_documents, read_table, read_texts

BODIES = [
    "Hello,\n\nIt’s a café. " + "The lock sticks. " * 9 + "\nFrom now on I walk.",
    "Pull it twice, and hard.",
    "That did it, thank you.",
    "Ich möchte eine Rechnung",
]


def mails():
    senders = ["Zoë Lund <zoe@example.org>", "help@example.com", "Zoë Lund <zoe@example.org>", "b@"]
    for at, (body, sender) in enumerate(zip(BODIES, senders, strict=True)):
        mail = EmailMessage()
        mail["Subject"] = ["Schloß", "Re: Schloß", "Re: Schloß", "Rechnung"][at]
        mail["From"] = sender if at < 3 else "Bo <bo@example.org>"
        mail["Date"], mail["Message-ID"] = f"3 Mar 2025 1{at}:00 +0100", f"<{at}@example.org>"
        if at in (1, 2):
            mail["In-Reply-To"] = f"<{at - 1}@example.org>"
        if at == 3:
            mail.set_content(f"<p>{body}</p>", "html", charset="latin-1", cte="base64")
            mail.add_attachment("Not the message", filename="a.txt")
        else:
            mail.set_content(body, cte="quoted-printable")
        yield mail


@pytest.mark.parametrize("name", ["Inbox", "all.mbox", "folder"])
def test_mail(save, tmp_path, name):
    for at, mail in enumerate(mails()):
        if name == "folder":
            save(mail.as_bytes().replace(b"\n", b"\r\n"), f"folder/{at}.eml")
        else:
            box = mailbox.mbox(tmp_path / name)
            box.add(mail)
            box.close()
    with pytest.warns(GistmapWarning, match="'thread' repeat"):
        file = read_texts(tmp_path / name)
    assert file.texts == BODIES
    assert file.column("author")[0] == "Zoë Lund <zoe@example.org>"
    assert str(parse_dates(file.column("date"))[0]) == "2025-03-03T09:00:00"
    threads = read_texts(tmp_path / name, thread="thread")
    assert threads.texts == [f"Schloß\n{BODIES[0]}", f"Rechnung\n{BODIES[3]}"]
    assert [it["is_staff"] for it in threads.later[0]] == [True, False]


def test_a_mail_with_broken_headers_and_an_unknown_charset(save):
    mail = b'From: "<\xe9@\nDate: soon\nContent-Type: text/plain; charset=x-none\n\nIt sticks'
    assert read_texts(save(mail, "a.eml")).texts == ["It sticks"]


@pytest.mark.parametrize(
    ("stamp", "picture"),
    [
        ("14/03/2025, 09:0{} - ", "<Media omitted>"),
        ("3/14/25, 9:0{}\u202fAM - ", "IMG-1.jpg (file attached)"),
        ("14.03.25, 09:0{} - ", "<Medien ausgeschlossen>"),
        ("[14.03.25, 09:0{}:00] ", "\u200eimage omitted"),
        ("[2025/03/14 09:0{}:00] ", "This message was deleted"),
    ],
)
def test_whatsapp(save, tmp_path, stamp, picture):
    lines = ["Calls are encrypted.", "Ana: It sticks: again\nat dock 9", f"Bo: {picture}", "Bo: Hi"]
    chat = "".join(f"{stamp.format(at)}{line}\n" for at, line in enumerate(lines))
    with zipfile.ZipFile(tmp_path / "chat.zip", "w") as archive:
        archive.writestr("_chat.txt", chat.replace("\n", "\r\n"))
        archive.writestr("IMG-1.jpg", "x")
    for path in (save(chat, "chat.txt"), tmp_path / "chat.zip"):
        file = read_texts(path)
        assert (file.texts, file.column("author")) == (
            ["It sticks: again\nat dock 9", "Hi"],
            ["Ana", "Bo"],
        )
        assert str(parse_dates(file.column("date"))[1]) == "2025-03-14T09:03:00"


def test_telegrams_styled_pieces(save):
    bold = {"type": "bold", "text": "lock"}
    texts = [["My ", bold, " sticks"], [bold], "Plain"]
    messages = [{"id": at, "text": it, "text_entities": [bold]} for at, it in enumerate(texts)]
    file = read_texts(save(json.dumps({"name": "Help", "messages": messages}), "result.json"))
    assert (file.texts, file.later) == (["My lock sticks", "lock", "Plain"], None)


def test_servicenows_pairs(save):
    pairs = {
        "short_description": ("My lock sticks again", "My lock sticks again"),
        "state": ("New", "1"),
        "opened_at": ("03/04/2025 10:00", "2025-04-03 10:00:00"),
    }
    record = {key: {"display_value": shown, "value": it} for key, (shown, it) in pairs.items()}
    file = read_texts(save(json.dumps({"result": [record]}), "t.json"))
    assert file.frame.row(0) == ("My lock sticks again", "New", "2025-04-03 10:00:00")
    assert file.text_columns == ["short_description"]


def test_two_columns_of_the_same_texts_leave_nothing_to_choose(save):
    rows = [[text, text] for text in BODIES[1:]]
    assert read_texts(save([["body", "plain_body"], *rows])).texts == BODIES[1:]


def test_slacks_channels_and_threads(save, tmp_path):
    said = [
        ("U1", "How do I unlock it?", "1.1"),
        ("U2", "Pull it", "1.1"),
        ("U3", "No bikes", None),
    ]
    messages = [
        {"user": user, "text": text, "ts": f"1.{at}", "thread_ts": thread}
        for at, (user, text, thread) in enumerate(said, 1)
    ]
    save(json.dumps(messages), "_help/2024-05-01.json")
    save("", "_SUCCESS")
    file = read_texts(tmp_path, thread="thread_ts")
    assert (file.ids, file.texts) == (["1.1", "1.3"], ["How do I unlock it?", "No bikes"])


def test_spss(tmp_path, need):
    need("pyreadstat")
    import pyreadstat

    columns = {"q1": ["Zu teuer", "", "Gut"], "q2": [1, 9, 3], "q3": [0, 7, 10], "area": [1, 2, 1]}
    pyreadstat.write_sav(
        pl.DataFrame(columns),
        path := tmp_path / "t.sav",
        column_labels={"q1": "Was fehlt?"},
        variable_value_labels={
            "q2": {1: "Sehr schlecht", 2: "Mittel", 3: "Sehr gut", 9: "Weiß nicht"},
            "q3": {0: "Nie", 10: "10 - Sicher"},
            "area": {1: "Nord", 2: "Süd"},
        },
        missing_ranges={"q2": [9]},
    )
    file = read_texts(path, column="was fehlt?")
    assert file.frame.to_dict(as_series=False) == {
        "q1": ["Zu teuer", None, "Gut"],
        "q2": ["1 - Sehr schlecht", None, "3 - Sehr gut"],
        "q3": ["0 - Nie", "7", "10 - Sicher"],
        "area": ["Nord", "Süd", "Nord"],
    }
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(InputError, match="SPSS file that can't be read"):
        read_table(path)


@pytest.mark.parametrize(
    ("content", "what"),
    [
        (b"{\\rtf1\\ansi My lock\\par}", "RTF"),
        (b"SQLite format 3\0" + bytes(99), "SQLite"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\n", "Git LFS"),
        (b"t.csv" + bytes(252) + b"ustar\0" + bytes(249) + b"text\nSlow", "archive"),
        (b"BEGIN:VCALENDAR\nVERSION:2.0\n", "calendar"),
        (b"--\n-- PostgreSQL database dump\n--\n", "SQL dump"),
        (b"1\n00:00:01,000 --> 00:00:02,000\nHello\n", "subtitles"),
    ],
    ids=range(7),
)
def test_what_cannot_be_read_is_never_read_as_lines(save, content, what):
    for read in (read_texts, read_documents):
        with pytest.raises(InputError, match=what):
            read(save(content, "t.txt"))


@pytest.mark.parametrize("encoding", [None, "utf-8"])
@pytest.mark.parametrize("sound", [1, 30])
def test_one_broken_byte_in_utf8(save, encoding, sound):
    path = save(b"text\nna\xefve\n" + "café\n".encode() * sound)
    with pytest.warns(GistmapWarning, match="became �"):
        assert read_texts(path, encoding=encoding).texts == ["na�ve", *["café"] * sound]
