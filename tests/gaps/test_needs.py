"""What the slow stage makes of tickets: needs, titles, links and replies."""

import numpy as np
import pytest

from gistmap import Document, GistmapWarning
from gistmap.gaps.backlog import Backlog
from gistmap.gaps.coverage import asked, linked_documents, without_pasted
from gistmap.gaps.inbox import Inbox
from gistmap.io.store import dumps, loads
from gistmap.retrieval.corpus import Corpus

KAYAKS = ["Do you hire out kayaks?", "Can I rent a kayak?", "Where do I get a kayak?"]
STORY = (
    "I have been a member for two years and I ride to work on most days. My membership renews in "
    "May and I pay for it every year. I have paused my membership once, when I was away. "
)


def gap_on(word, backlog):
    [row] = [row for row in backlog.gaps.iter_rows(named=True) if word in row["title"].lower()]
    return row


def test_one_person_counts_once(inbox_of, threads):
    assert not any("dog" in need.title.lower() for need in Backlog(threads, []).needs)
    authors = ["ann", "Ann ", "bo", "", ""]
    gap = gap_on("kayak", Backlog(inbox_of([*KAYAKS, *KAYAKS[:2]], authors=authors), []))
    assert (gap["texts"], gap["people"]) == (5, 4)


def test_other_languages_are_set_aside_with_a_notice(inbox_of, texts):
    german = [f"Ich kann mich seit {day} nicht mehr in der App anmelden" for day in "1234"]
    with pytest.warns(GistmapWarning, match=r"4 tickets in other languages aside \(German\)"):
        backlog = Backlog(inbox_of(german + texts[:200]), [])
    assert backlog.set_aside == 4
    assert backlog.texts[:4]["coverage", "gap"].null_count().row(0) == (4, 4)
    assert backlog.review["position"].min() >= 4


def test_spam_comes_after_real_gaps(inbox_of, texts, themes):
    real = [*np.array(texts)[themes != "helmets"][:150], *np.array(texts)[themes == "helmets"][:4]]
    spam = [f"Powerful love spells by astrologer {name}, results in days" for name in "ABCDEFGH"]
    replies = [["We will look into that for you."]] * len(real) + [[]] * len(spam)
    backlog = Backlog(inbox_of(real + spam, replies=replies), [])
    assert backlog.texts["gap"][-1] == backlog.gaps["gap"].max() > 1


def test_pasted_strings_neither_split_a_need_nor_name_it(inbox_of, texts):
    pasted = [
        "\nat com.app.Export.run(Export.java:88)\nat java.lang.Thread.run(Thread.java:750)" * 9,
        " Request 9f8e7d6c5b4a39281706",
        " Version 4.12.0-beta3",
        '\nTraceback:\n  File "/srv/app/export.py", line 12\n  File "/srv/app/main.py", line 40',
        " Regards from Zebulon Quackenbush",
    ]
    added = [f"Exporting a GPX file fails with a checksum error.{each}" for each in pasted]
    backlog = Backlog(inbox_of(added + texts[:100]), [])
    [number] = set(backlog.texts["gap"][:5])
    title = backlog.gaps["title"][number - 1].lower()
    assert set(title.split()) <= set(added[1].lower().replace(".", "").split()[:9])


def test_a_long_ticket_is_judged_by_what_it_asks(inbox_of):
    questions = "Can I transfer it to my brother as a gift?", "How do I cancel it for good?"
    tickets = [f"My membership\n{STORY}{each}" for each in questions]
    assert all(asked(t).endswith(q) for t, q in zip(tickets, questions, strict=True))
    assert len(asked(tickets[0])) < 0.8 * len(tickets[0])
    transfer, cancel = Backlog(inbox_of(tickets), []).texts["coverage"]
    assert transfer < cancel


def test_a_short_question_is_left_as_it_is():
    for text in "Why error E404,  again?", "v1.2.3":
        assert asked(without_pasted(text)) == text


def test_subjects_give_titles_and_staff_the_answer(threads):
    gap = gap_on("strava", Backlog(threads, []))
    assert "Export GPX" in gap["answer"] or "GPX file" in gap["answer"]
    assert (gap["check"], gap["action"]) == ("unchecked", "check")


@pytest.mark.parametrize(
    ("reply", "linked"),
    [
        ("See https://help.example.com/en/kb/reset-password.", "1"),
        ('<a href="http://www.help.example.com/de/kb/reset-password/?x=1&amp;y#top">x</a>', "1"),
        ("[here](/kb/reset-password)", "1"),
        ("https://elsewhere.example/kb/reset-password", None),
        ("https://acme.example/hc/articles/360012345", "2"),
        ("https://acme.example/hc/articles/360012345-New-title", "2"),
        ("https://docs.example/v2/billing/setup.html", "billing/setup.md"),
        ("https://docs.example/setup", None),
        ("<https://docs.example/caf%C3%A9/|the page>", "café/index.md"),
        ("https://forum.example/questions/3", None),
    ],
)
def test_links_are_matched_by_url_or_path(reply, linked):
    urls = {
        "1": "https://help.example.com/en/kb/reset-password",
        "2": "https://acme.example/hc/articles/360012345-Old-title",
    }
    ids = [*urls, "3", "billing/setup.md", "teams/setup.md", "café/index.md"]
    corpus = Corpus.build([Document(each, "Some words.", url=urls.get(each)) for each in ids])
    found = linked_documents([[], [reply]], corpus)
    assert [(row, ids[each]) for row, each in found] == ([(1, linked)] if linked else [])


def test_a_link_is_evidence_for_its_ticket_and_for_its_like(inbox_of):
    tickets = [
        f"{each} coins and banknotes?" for each in ("Do kiosks take", "Who takes", "May I use")
    ]
    link = ["No: https://help.example/payment-cards"]
    before, after = (
        Backlog(inbox_of(tickets, replies=each), []).texts for each in ((), [link, link, []])
    )
    assert set(after["doc_id"]) == {"payment-cards.md"}
    assert (after["coverage"] > 1.5 * before["coverage"]).all()


def test_an_inbox_survives_being_saved(threads):
    backlog, loaded = (
        Backlog(e, []) for e in (threads, Inbox.unpack(loads(*dumps(threads.pack()))))
    )
    for name in ("gaps", "texts", "review"):
        assert getattr(loaded, name).equals(getattr(backlog, name))


def test_a_quote_keeps_its_dates_and_versions(inbox_of):
    said = "My oldest rides are from 26/03/2026, since version 4.12.0."
    log = "\nat com.app.Export.run(Export.java:88)" * 3
    assert Backlog(inbox_of([said + log]), []).examples(np.array([0])) == [said]
