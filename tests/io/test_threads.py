import json
import random

import pytest

from gistmap import GistmapWarning, InputError
from gistmap.io import read_chunks, read_documents, read_table, read_texts
from gistmap.io.tables.threads import conversation_columns

HEADER = ["ticket", "created", "author", "role", "subject", "body", "public"]
LINK = 'See <a href="https://help.example/export">this page</a> for the steps'
MESSAGES = [
    ["7", "2025-03-01 09:00", "ann", "customer", "Export", "How do I export my notes?", "true"],
    ["7", "2025-03-01 09:02", "ann", "customer", "Export", "I need them as PDF.", "true"],
    ["7", "2025-03-01 09:30", "sam", "agent", "Re: Export", "She asks this weekly", "false"],
    ["7", "2025-03-01 10:00", "sam", "agent", "Re: Export", LINK, "true"],
    ["7", "2025-03-01 11:00", "ann", "customer", "Re: Export", "Thanks, that worked well", "true"],
    ["8", "2025-03-02 09:00", "sam", "agent", "Your call", "We missed your call today", "true"],
    ["8", "2025-03-02 09:10", "bob", "customer", "Your call", "My card was charged twice", "true"],
    ["9", "2025-03-03 09:00", "cy", "customer", "Chat", "Hello", "true"],
    ["9", "2025-03-03 09:01", "sam", "agent", "Chat", "How can I help you?", "true"],
    ["9", "2025-03-03 09:02", "cy", "customer", "Chat", "Sync stops on my phone", "true"],
    ["9", "2025-03-03 09:03", "sam", "agent", "Chat", "Please update the app first", "true"],
    ["10", "2025-03-04 09:00", "di", "customer", "Login", "I forgot my old password", "true"],
    ["10", "2025-03-04 09:05", "sam", "agent", "Login", "Use the link to reset it", "true"],
]
TEXTS = {
    "7": "Export\nHow do I export my notes?\nI need them as PDF.",
    "8": "Your call\nMy card was charged twice",
    "9": "Chat\nHello\nSync stops on my phone",
    "10": "Login\nI forgot my old password",
}
NAMED = {"column": ["subject", "body"], "thread": "ticket", "author": "author", "role": "role"}


def texts_of(file):
    return dict(zip(file.ids, file.texts, strict=True))


def without(*names, rows=(HEADER, *MESSAGES)):
    return [[it for name, it in zip(HEADER, row, strict=True) if name not in names] for row in rows]


@pytest.mark.parametrize("seed", range(4))
def test_a_thread_is_its_subject_and_opening_in_any_order_of_rows(save, seed):
    rows = random.Random(seed).sample(MESSAGES, len(MESSAGES)) if seed else MESSAGES
    file = read_texts(save([HEADER, *rows]), **NAMED)
    assert texts_of(file) == TEXTS
    assert (file.id_column, file.author_column) == ("ticket", "author")
    assert sorted(file.column("author")) == ["ann", "bob", "cy", "di"]
    assert file.later.to_list()[file.ids.index("7")] == [
        {"author": "sam", "is_staff": True, "text": LINK},
        {"author": "ann", "is_staff": False, "text": "Thanks, that worked well"},
    ]


def test_the_thread_alone_finds_the_other_columns(save):
    assert texts_of(read_texts(save([HEADER, *MESSAGES]), thread="ticket")) == TEXTS


@pytest.mark.parametrize(
    ("name", "customer", "staff"),
    [
        ("role", "end-user", "admin"),
        ("role", "user", "Customer Support"),
        ("role", "customer", "user"),
        ("role", "klant", "medewerker"),
        ("inbound", "True", "False"),
        ("is_staff", "0", "1"),
    ],
)
def test_roles_have_many_names(save, name, customer, staff):
    words = {"role": name, "customer": customer, "agent": staff}
    rows = [[words.get(cell, cell) for cell in row] for row in [HEADER, *MESSAGES]]
    assert texts_of(read_texts(save(rows), **NAMED | {"role": name})) == TEXTS


def test_authors_alone_tell_staff_from_customers(save):
    assert texts_of(read_texts(save(without("role")), thread="ticket", author="author")) == TEXTS


def test_a_thread_that_only_staff_wrote_stays_as_an_empty_row(save):
    alone = ["11", "2025-03-05 09:00", "sam", "agent", "News", "We have a new app", "true"]
    with pytest.warns(GistmapWarning, match="No customer wrote in 1 thread"):
        assert texts_of(read_texts(save([HEADER, *MESSAGES, alone]), **NAMED)) == TEXTS | {"11": ""}


def test_cells_that_a_thread_states_once_hold_for_all_its_messages(save):
    rows, seen = [[*HEADER, "plan"]], set()
    for row in MESSAGES:
        rows.append(["", *row[1:4], "", *row[5:], ""] if row[0] in seen else [*row, "p" + row[0]])
        seen.add(row[0])
    file = read_texts(save(rows), **NAMED, where=["plan=p7", "plan=p8"])
    assert texts_of(file) == {key: TEXTS[key] for key in "78"}
    assert file.later.list.len().to_list() == [2, 1]


def test_chunks_of_threads(save):
    chunks = list(read_chunks(save([HEADER, *MESSAGES]), 3, **NAMED))
    assert [text for chunk in chunks for text in chunk.texts] == list(TEXTS.values())
    assert [chunk.later.list.len().to_list() for chunk in chunks] == [[2, 1, 2], [1]]


def tickets():
    found = {}
    for key, created, author, role, subject, body, public in MESSAGES:
        who = {"name": author, "role": role}
        comment = {"body": body, "author": who, "public": public == "true", "created_at": created}
        ticket = found.setdefault(key, {"id": key, "subject": subject, "comments": []})
        ticket["comments"].insert(0, comment)
    return list(found.values())


@pytest.mark.parametrize("options", [{}, {"column": ["subject", "comments"], "author": "author"}])
def test_comments_nested_in_tickets(save, options):
    file = read_texts(save(json.dumps({"tickets": tickets()}), "t.json"), **options)
    assert texts_of(file) == TEXTS
    assert file.column(file.author_column) == ["ann", "bob", "cy", "di"]
    assert [it["is_staff"] for it in file.later[0]] == [True, False]


def test_a_ticket_with_its_own_text_keeps_its_comments_for_later(save):
    comments = [{"user": {"login": "sam"}, "body": LINK}, {"user": {"login": "ann"}, "body": "OK"}]
    issue = {"title": "Export", "body": "How do I export?", "user": {"login": "ann"}}
    path = save(json.dumps([issue | {"comments": comments}, issue | {"comments": []}]), "t.json")
    for options in ({}, {"column": ["title", "body"]}):
        file = read_texts(path, **options)
        assert file.texts == ["Export\nHow do I export?"] * 2
        assert [[it["is_staff"] for it in each] for each in file.later] == [[True, False], []]


def test_repeated_ids_point_to_the_thread_option(save):
    path = save([["ticket_id", *HEADER[1:]], *MESSAGES])
    uses = {
        "ticket_id": "thread",
        "author": "author",
        "role": "role",
        "subject": "text",
        "body": "text",
    }
    assert conversation_columns(read_table(path)) == uses
    assert conversation_columns(read_table(path).rows(0, 1)) == {}
    with pytest.warns(GistmapWarning, match="'ticket_id' repeat.*`?-*thread"):
        assert len(read_texts(path, column="body").texts) == len(MESSAGES)
    with pytest.raises(InputError, match=r"duplicate ids.*thread"):
        _ = read_texts(save([["id", *HEADER[1:]], *MESSAGES]), column="body").ids


def test_where(save, said):
    path = save([HEADER, *MESSAGES])
    file = read_texts(path, column="body", where=["Author=ANN", "author=bob", "ticket=8"])
    assert file.texts == ["My card was charged twice"]
    assert "left out 12 of 13 rows" in said.text
    assert len(read_texts(path, column="body", where={"ticket": [7, 8], "public": True}).texts) == 6
    for where, message in [
        (["role=custmer"], "no row has 'custmer' .* 'customer', 'agent'"),
        (["role=agent", "author=ann"], "meets every"),
        (["role!=agent"], "COLUMN=VALUE"),
    ]:
        with pytest.raises(InputError, match=message):
            read_texts(path, column="body", where=where)


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("kind", [["sync", "ios"], ["sync"], [], ["ios"]]),
        (
            "labels",
            [[{"name": "sync"}, {"name": "ios"}], [{"name": "sync"}], [], [{"name": "ios"}]],
        ),
        ("kind", ["['sync', 'ios']", "['sync']", "", "['ios']"]),
        ("kind", ["sync; ios", "sync", "", "ios"]),
        ("Tags", ["sync ios", "sync", None, "ios"]),
    ],
)
def test_lists_of_tags(save, name, cells):
    path = save(json.dumps([{"text": "Slow", name: cell} for cell in cells]), "t.json")
    assert read_texts(path).lists(name) == [["sync", "ios"], ["sync"], [], ["ios"]]
    assert len(read_texts(path, where={name: "ios"}).texts) == 2


def test_a_value_with_a_comma_is_no_list(save):
    path = save([["text", "city"], ["Slow", "Portland, Oregon"], ["Fine", "Salem, Oregon"]])
    assert read_texts(path).lists("city") == [["Portland, Oregon"], ["Salem, Oregon"]]


def test_a_document_has_its_address(save):
    rows = [["text", "url", "html_url"], ["<p>Export</p>", "https://x/api/1", "https://x/1"]]
    assert read_documents(save(rows))[0].url == "https://x/1"
    assert read_documents(save("---\npermalink: /a/\n---\nExport", "a.md"))[0].url == "/a/"


def test_a_requester_on_every_row_does_not_make_replies_the_customers(save):
    rows = [["ticket", "requester", "body"], [7, "ann", MESSAGES[0][5]], [7, "ann", LINK]]
    assert read_texts(save(rows), thread="ticket").texts == [MESSAGES[0][5]]


def test_a_user_beside_an_admin_is_the_customer_after_a_tickets_own_text(save):
    parts = [
        {"body": body, "author": {"type": kind, "id": kind}}
        for body, kind in (("Pull it", "admin"), ("Thanks", "user"))
    ]
    source = {"body": "How do I unlock it?", "author": {"type": "user", "id": "user"}}
    file = read_texts(save(json.dumps([{"source": source, "parts": parts}]), "t.json"))
    assert (file.texts, file.column(file.author_column)) == (["How do I unlock it?"], ["user"])
    assert [it["is_staff"] for it in file.later[0]] == [True, False]


@pytest.mark.parametrize("missing", ["", "NA"])
def test_replies_that_name_their_first_message(save, missing):
    rows = [[7, missing, "How do I unlock it?"], [8, missing, "No bikes"], [9, "7.0", "Pull it"]]
    file = read_texts(save([["id", "parent", "text"], *rows]), thread="parent")
    assert texts_of(file) == {"7": "How do I unlock it?", "8": "No bikes"}
