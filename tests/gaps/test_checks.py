"""A reader's word: the review, verdicts, kinds, edits, and the backlog from week to week."""

import json

import numpy as np
import polars as pl
import pytest

from gistmap import Document, GistmapWarning, InputError
from gistmap.chat import Chat
from gistmap.gaps.backlog import Backlog, gap_brief
from gistmap.gaps.verdicts import edits_from_table, from_table, gap_edit, read_by_model, verdict
from gistmap.io import read_table

UNCOVERED = ["child-seats", "helmets", "fitness-apps"]
KAYAKS = ["Do you hire out kayaks?", "Can I rent a kayak?", "Where do I get a kayak?"]
HELMETS = Document(
    "helmets",
    "Do I have to wear a helmet? The law doesn't require a helmet, but we recommend one.\n"
    "You can rent, borrow or buy a helmet at any staffed station, in all sizes.\n"
    "We don't provide helmets with the bikes. Shared helmets are cleaned after each rider.",
    "Helmets: rules, rental and sale",
)


def gap_on(word, backlog):
    [row] = [row for row in backlog.gaps.iter_rows(named=True) if word in row["title"].lower()]
    return row


def said(inbox, rows, *words, **named):
    return [each for row in rows for each in verdict(inbox, int(row), *words, **named)]


def table_of(tmp_path, text):
    (tmp_path / "said.csv").write_text(text, encoding="utf-8")
    return read_table(tmp_path / "said.csv")


@pytest.fixture(scope="module")
def unread(inbox):
    return Backlog(inbox, [])


@pytest.fixture(scope="module")
def helmets(unread):
    return np.flatnonzero(unread.texts["gap"].fill_null(0) == gap_on("helmet", unread)["gap"])


def test_unread_gaps_are_only_candidates(unread):
    assert set(unread.gaps["check", "action"].rows()) == {("unchecked", "check")}
    assert unread.share is None and unread.kinds.is_empty() and unread.fixes.is_empty()


def test_the_review_reads_the_leading_needs_and_a_random_fifth(unread):
    review = unread.review
    assert review["position"].n_unique() == 50
    assert review["is_random"].to_list() == ([False] * 4 + [True]) * 10
    chosen = review.filter(~pl.col("is_random"))["gap_id"].to_list()
    assert [chosen.count(each) for each in unread.gaps["id"][:3]] == [3, 3, 3]
    assert set(review["passages"].list.len()) == {5}


def test_reviews_confirm_the_true_gaps_and_give_an_interval(inbox, themes):
    lacking, decisions, seen = np.isin(themes, UNCOVERED), [], []
    for _ in range(3):
        for row in Backlog(inbox, decisions).review["position"]:
            decisions += verdict(inbox, row, "no" if lacking[row] else "yes")
            seen.append(row)
    backlog = Backlog(inbox, decisions)
    assert len(set(seen)) == 150
    confirmed = backlog.gaps.filter(check="confirmed")
    rows = backlog.texts["gap"].is_in(confirmed["gap"].implode()).fill_null(False).to_numpy()
    assert set(themes[rows]) >= set(UNCOVERED) and lacking[rows].mean() > 0.95
    assert set(confirmed["action"]) == {"write"}
    # The chosen tickets are mostly unanswered, and mustn't count.
    assert 30 <= backlog.share.checks <= 36
    assert backlog.share.low < lacking.mean() < backlog.share.high < 0.5


def test_similar_tickets_follow_a_dismissal(inbox, unread, helmets):
    backlog = Backlog(inbox, said(inbox, helmets[:3], "yes", doc_id="lost-property.md"))
    gap = gap_on("helmet", backlog)
    assert (gap["check"], gap["gap"], gap["action"]) == ("dismissed", len(backlog.gaps), None)
    assert backlog.texts[helmets[3:]]["coverage"].median() > 0.5
    assert backlog.texts[helmets]["checked"].to_list()[2:4] == ["person", None]
    assert backlog.texts[helmets]["doc_id"].mode().item() == "lost-property.md"
    assert gap_on("seat", backlog)["texts"] == gap_on("seat", unread)["texts"]


def test_two_verdicts_confirm_no_large_need_and_a_person_outranks_a_model(inbox, helmets):
    decisions = said(inbox, helmets[:2], "no") + said(inbox, helmets[:1], "yes", source="model")
    backlog = Backlog(inbox, decisions)
    assert backlog.texts[int(helmets[0])]["answered", "checked"].row(0) == ("no", "person")
    assert gap_on("helmet", backlog)["check"] == "unchecked"


def test_an_agent_neither_renames_nor_dismisses_over_a_persons_word(inbox, unread, helmets):
    id = gap_on("helmet", unread)["id"]
    log = said(inbox, helmets[:6], "no") + gap_edit(unread, id, "Helmets to hire")
    log += said(inbox, helmets[:6], kind="request", source="agent")
    log += [each._replace(source="agent") for each in gap_edit(unread, id, "Helmet things")]
    gap = gap_on("helmet", Backlog(inbox, log))
    assert (gap["title"], gap["check"]) == ("Helmets to hire", "confirmed")


def test_partly_answered_needs_are_articles_to_fix(inbox, helmets):
    article = "accidents-and-insurance.md"
    backlog = Backlog(inbox, said(inbox, helmets[:3], "partly", doc_id=article, lacks="Hire"))
    gap, [fix] = gap_on("helmet", backlog), backlog.fixes.to_dicts()
    assert (gap["check"], gap["action"], gap["outline"]) == ("confirmed", "extend", ["Hire"])
    assert (fix["doc_id"], fix["gaps"], fix["texts"]) == (article, [gap["id"]], gap["texts"])


def test_bugs_leave_the_list_and_are_counted_apart(threads, tickets):
    crashes, others = (
        [r for r, t in enumerate(tickets.texts) if w in t] for w in ("rash", "Strava")
    )
    assert gap_on("crash", Backlog(threads, []))["check"] == "unchecked"
    decisions = said(threads, crashes[:2], kind="bug") + said(threads, others[:3], "no")
    backlog = Backlog(threads, decisions)
    assert gap_on("crash", backlog)["check"] == "dismissed"
    assert backlog.kinds.rows() == [("bug", len(crashes), 2)]
    # More bugs than questions among a few checks say nothing of tickets unlike either.
    decisions = said(threads, crashes[:4], kind="bug") + said(threads, others[:3], "no")
    assert Backlog(threads, decisions).kinds.rows() == [("bug", len(crashes), 4)]


def test_marking_only_spam_sets_little_else_aside(inbox, helmets):
    kinds = Backlog(inbox, said(inbox, helmets[:10], kind="spam")).texts["kind"]
    assert 10 < kinds.count() <= len(helmets) + 5


def test_a_filled_review_as_people_type_it(inbox, unread, tmp_path):
    offered = unread.passages(4)[0]
    rows = [("T0", " Y ", "", "", ""), ("T1", "", "", "", ""), ("T2", "FALSE", "Feature", "x", "")]
    rows += [("T3", "", "", "promo-codes.md", offered["passage"])]
    rows += [("T4", "", "", offered["doc_id"], offered["passage"])]
    names = ["text_id", "Answered", "kind", "doc_id", "passage"]
    table = table_of(tmp_path, pl.DataFrame(rows, names, orient="row").write_csv())
    found = from_table(table, range(5), inbox)
    assert [each[:3] for each in found] == [
        ("answered", 0, {"verdict": "yes", "edition": 0}),
        ("skipped", 1, 1),
        ("answered", 2, {"verdict": "no", "edition": 0}),
        ("kind", 2, "request"),
        ("article", 3, "promo-codes.md"),
    ]


def test_a_skipped_ticket_is_not_offered_again(inbox, unread):
    first = unread.review["position"][0]
    assert first not in Backlog(inbox, verdict(inbox, first)).review["position"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("text_id,answered\n1,yes\n1,maybe\n", "line 3: `answered` must be one of"),
        ("text_id,kind\n7,bug\n", "line 2: No ticket has the text_id '7'"),
        ("text_id,answered,doc_id\n1,yes,nope.md\n", "line 2: No document has the id"),
        ("text_id,answered,kind\n1,,\n", "holds no verdict"),
    ],
)
def test_a_bad_review_names_its_line(inbox, tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        from_table(table_of(tmp_path, text), [None if "7" in text else 1] * 2, inbox)


def test_edits_hold_for_good(inbox_of, inbox, unread, texts, tmp_path):
    apps, strava, seats = (gap_on(word, unread) for word in ("fitness", "strava", "seat"))
    text = f"id,title,action\n{apps['id']},Other apps,\n{strava['id']},,merge {apps['id']}\n"
    edits = edits_from_table(table_of(tmp_path, f"{text}{seats['id']},,Dismiss\n"), inbox, [])
    more = ["Can I send my rides to Strava?", "Is there a child seat for my toddler?"]
    later = inbox_of(texts + more, memory=Backlog(inbox, edits).memory)
    backlog = Backlog(later, edits)
    merged = gap_on("other apps", backlog)
    assert (merged["id"], merged["texts"]) == (apps["id"], apps["texts"] + strava["texts"] + 1)
    assert gap_on("seat", backlog)["check"] == "dismissed"
    edits += [e for gap in (seats, strava) for e in gap_edit(backlog, gap["id"], action="restore")]
    restored = Backlog(later, edits)
    assert [gap_on(word, restored)["check"] for word in ("seat", "strava")] == ["unchecked"] * 2


@pytest.mark.parametrize(
    ("row", "message"),
    [("999,x,", "No gap has the id"), ("1,,close", "`action` must be"), ("1,,merge 1", "OTHER_ID")],
)
def test_a_bad_edit_names_its_line(inbox, tmp_path, row, message):
    with pytest.raises(InputError, match=f"line 2: .*{message}"):
        edits_from_table(table_of(tmp_path, f"id,title,action\n{row}\n"), inbox, [])


def test_small_weekly_counts_add_up_and_nothing_closes_by_itself(inbox_of, texts):
    first = Backlog(inbox_of([*texts[:150], *KAYAKS[:2]]), [])
    assert "kayak" not in " ".join(first.gaps["title"])
    rows = [*texts[:150], *KAYAKS, *texts[150:]]
    second = Backlog(inbox_of(rows, memory=first.memory), [])
    assert (gap_on("kayak", second)["change"], gap_on("kayak", second)["texts"]) == ("new", 3)
    kept = second.gaps.filter(pl.col("id").is_in(first.gaps["id"].implode())).sort("id")
    assert set(kept["change"]) == {"open"}
    assert kept["title", "texts_before"].rows() == first.gaps.sort("id")["title", "texts"].rows()


def test_a_new_article_closes_a_confirmed_gap_until_a_reader_objects(
    inbox_of, inbox, texts, articles, helmets, themes
):
    decisions = said(inbox, [*helmets[:3], *np.flatnonzero(themes == "child-seats")[:4]], "no")
    later = inbox_of(texts, [*articles, HELMETS], memory=Backlog(inbox, decisions).memory)
    backlog = Backlog(later, decisions)
    gap = gap_on("helmet", backlog)
    assert (gap["change"], gap["gap"], gap["doc_id"]) == ("closed", None, "helmets")
    assert (gap_on("seat", backlog)["change"], gap_on("seat", backlog)["check"]) == (
        "open",
        "confirmed",
    )
    gap = gap_on("helmet", Backlog(later, decisions + said(later, helmets[:3], "partly")))
    assert (gap["change"], gap["action"]) == ("open", "extend")


def test_a_yes_lapses_with_its_article(inbox_of, articles):
    inbox = inbox_of(KAYAKS)
    decisions = said(inbox, range(3), "yes", doc_id=articles[0].id)
    later = inbox_of(KAYAKS, articles[1:], memory=Backlog(inbox, decisions).memory)
    assert gap_on("kayak", Backlog(later, decisions))["check"] == "unchecked"


def test_another_products_run_gets_a_warning(inbox_of, unread, texts):
    cooking = [f"How long do I boil {each}?" for each in ("an egg", "rice", "pasta", "potatoes")]
    with pytest.warns(GistmapWarning, match="another product's"):
        inbox_of(texts + cooking, {"eggs": "Boil an egg for six minutes."}, memory=unread.memory)


def test_each_gap_has_its_trend_and_mean_rating(inbox, helmets):
    dates, ratings = np.arange(len(inbox.keys)) * 1.0, np.full(len(inbox.keys), np.nan)
    dates[helmets] += 1000
    ratings[helmets[:2]] = 1, 2
    backlog = Backlog(inbox, [], dates=dates, ratings=ratings)
    found = [
        (gap_on(w, backlog)["trend"], gap_on(w, backlog)["mean_score"]) for w in ("helmet", "seat")
    ]
    assert found == [("rising", 1.5), ("steady", None)]


def test_a_brief_has_what_a_writer_needs_and_no_markup_of_a_readers(threads, tickets):
    backlog = Backlog(threads, [])
    gap = gap_on("strava", backlog)
    backlog = Backlog(threads, gap_edit(backlog, gap["id"], "Strava ![x](y) <b>"))
    text = gap_brief(backlog, gap["id"], tickets.ids)
    assert text.startswith("# Strava !\\[x\\](y) \\<b\\>\n") and "only a candidate" in text
    assert "How do I get my rides into Strava?" in text and "GPX" in text and gap["doc_id"] in text
    ids = [
        each for each, asked in zip(tickets.ids, tickets.texts, strict=True) if "Strava" in asked
    ]
    assert text.endswith(f"## Tickets\n\n{', '.join(ids)}\n")


def reading(otherwise):
    """A model that passes the controls, and replies to real tickets as `otherwise` says."""

    def reply(question):
        data = json.loads(question)
        ticket, found = (
            data["ticket"],
            {"kind": "question", "answered": "no", "quote": "", "lacks": ""},
        )
        if ticket.startswith("Someone told me"):
            return json.dumps(found | {"answered": "yes", "quote": ticket.partition("? ")[2]})
        is_control = any(word in ticket for word in ("chickpeas", "Saturn", "cello"))
        said = {} if is_control else otherwise(data)
        return json.dumps(found | said) if isinstance(said, dict) else said

    return reply


def read_all(inbox, decisions, chat, budget):
    with pytest.warns(GistmapWarning) as notices:
        found = [each for some in read_by_model(inbox, decisions, chat, budget) for each in some]
    return found, " ".join(str(each.message) for each in notices)


def test_a_model_answers_the_review_within_its_budget(inbox, chat_server):
    def quoting(data):
        if "helmet" in data["ticket"].lower():
            return {"lacks": "Helmet hire"}
        return {"answered": "yes", "quote": data["passages"]["2"][-60:]}

    chat_server.replies.append(reading(quoting))
    decisions, notices = read_all(inbox, [], Chat(chat_server.url, "m"), 30)
    backlog = Backlog(inbox, decisions)
    assert "Sending up to 30 tickets to 127.0.0.1" in notices
    assert backlog.texts["checked"].drop_nulls().to_list() == ["model"] * 30
    assert len(chat_server.requests) == 36
    assert backlog.gaps.filter(check="confirmed")["outline"].to_list() == [["Helmet hire"]]
    row, doc_id = next(each[1:3] for each in decisions if each.kind == "article")
    assert doc_id == Backlog(inbox, []).passages(row)[1]["doc_id"]


def test_a_quote_that_is_in_no_passage_voids_its_verdict(inbox, chat_server):
    chat_server.replies.append(
        reading(lambda data: {"answered": "yes", "quote": data["ticket"] * 2})
    )
    decisions, notices = read_all(inbox, [], Chat(chat_server.url, "m"), 3)
    assert not decisions and "Left 3 tickets unread" in notices and "its quote" in notices


@pytest.mark.parametrize("answered", ["yes", "no"])
def test_a_model_that_always_says_the_same_is_refused(inbox, chat_server, answered):
    def reply(question):
        quote = json.loads(question)["passages"]["1"]
        return json.dumps({"kind": "question", "answered": answered, "quote": quote, "lacks": ""})

    chat_server.replies.append(reply)
    decisions, notices = read_all(inbox, [], Chat(chat_server.url, "m"), 30)
    assert not decisions and "passed 3 of 6" in notices and len(chat_server.requests) == 6


def test_reading_resumes_after_a_failure_and_pays_once(inbox, chat_server):
    store, answered, room = {}, [], [4]

    def failing(data):
        if len(answered) == room[0]:
            return 401, "no credit"
        answered.append(data["ticket"])
        return {}

    chat_server.replies.append(reading(failing))
    first, notices = read_all(inbox, [], Chat(chat_server.url, "m", store=store), 20)
    assert len(answered) == 4 and "Run the same command to go on" in notices
    room[0], chat = 99, Chat(chat_server.url, "m", store=store)
    before = len(chat_server.requests)
    read_all(inbox, first, chat, 6)
    assert len(set(answered)) == len(answered) == 10 and len(chat_server.requests) == before + 6
