"""The list of gaps, and the verdict on each text, in Chromium."""

import polars as pl


def test_a_gap_says_what_to_write_how_sure_that_is_and_what_is_lacking(visit, findings):
    page = visit(findings())
    assert page.texts(".gap-row > summary") == [
        "1helmet hireWrite a new articleConfirmed6 people",
        "2stuck locksCheck itCandidate1 person",
    ]
    assert page.texts(".gap-row .quotes li")[2:] == ["Do you rent helmets 2", "My lock is stuck"]
    assert page.texts(".gap-row .nearest") == ["Refunds", "Locks"]
    assert page.texts(".gap-row .passage p")[0] == "We refund in a week."
    assert page.texts(".gap-row .missing li") == ["helmets", "rent", "stuck"]
    assert page.texts(".gap-row .passage p")[1] == "Bring your own."
    page.locator("#gaps").get_by_text("stuck locks").click()
    page.get_by_text("Read its texts").last.click()
    assert page.texts("#sheet .words") == ["My lock is stuck"]


def test_a_gaps_nearest_document_opens_on_the_nearest_passage(visit, findings):
    page = visit(findings())
    page.locator("#gaps").get_by_text("stuck locks").click()
    page.locator(".nearest a").last.click()
    assert page.texts("#sheet h2, #sheet .passage") == ["Locks", "🔒 If the locks stick, push."]
    assert page.texts("#sheet .article") == ["All about locks.md"]
    link = page.get_by_role("link", name="Open the article")
    assert link.get_attribute("href") == "https://help.example/locks.md"


def test_the_list_quotes_the_part_of_a_passage_that_bears_on_the_gap(visit, findings, parts):
    passage = "Hire one. " + "🚲 Ride on. " * 40 + "We hire no helmets."
    location = "refunds.md, #gear, line 4, “Gear”, characters 0-459"
    gaps = parts.gaps.with_columns(passage=pl.lit(passage), location=pl.lit(location))
    page = visit(findings(gaps=gaps.drop("answer")), "#gap-7")
    [excerpt, _, whole] = page.texts(".passage p")
    assert (excerpt[:2], len(excerpt) < 120, whole) == ("… ", True, passage)
    assert page.texts(".passage mark") == ["hire", "helmets", "Hire", "hire", "helmets"]
    assert page.texts("#sheet .passage small") == ["refunds.md, line 4, “Gear”"]


def test_changes_and_a_language_models_words_are_marked(visit, findings, parts):
    gaps = parts.gaps[[0, 1, 1]].with_columns(
        gap=pl.Series([1, 2, None]),
        id=pl.Series([7, 2, 3]),
        change=pl.Series(["open", "new", "closed"]),
        texts_before=pl.Series([5, None, 7]),
        check=pl.Series(["confirmed", "dismissed", "confirmed"]),
        outline=pl.Series([["Where to get one"], [], None]),
    )
    page = visit(findings(gaps=gaps))
    assert page.texts(".judged .badge") == ["Confirmed", "New", "Dismissed"]
    assert page.texts(".part:has(.outline)") == ["What readers found lackingWhere to get one"]
    assert page.texts(".part:has(.earlier) :is(h3, li)") == [
        "Closed",
        "stuck locks Now see Locks",
    ]


def test_a_text_has_one_verdict_and_an_answered_one_its_passage(visit, findings):
    page = visit(findings(), "#text-1")
    assert page.texts("#sheet .verdict, #sheet .badge") == [
        "Probably answered. Nobody has checked it. gistmap puts the chance of an answer at "
        "about 90%. "
        "This passage seems to:"
    ]
    assert page.texts("#sheet .sides p")[1] == "We refund in a week."
    assert visit(findings(), "#text-13").texts("#sheet .verdict, #sheet .badge") == [
        "Probably unanswered. Nobody has checked it. gistmap puts the chance of an answer at "
        "about 10%. "
        "It is in the gap helmet hire. This passage comes nearest:"
    ]
    assert visit(findings(), "#text-24").texts("#sheet .verdict, #sheet .match") == []


def test_a_checked_text_shows_its_readers_word_and_its_columns(visit, findings):
    page = visit(findings(ids=[f"T/{row}" for row in range(24)]), "#text-T%2F13")
    assert page.texts("#sheet .verdict")[0].startswith("Unanswered. A person read it.")
    facts = page.texts("#sheet .facts > span")
    assert facts[:3] + facts[-1:] == ["Id T/13", "created: 2026-03-15", "paid by: cash", "Question"]


def test_a_gaps_address_lasts_when_the_list_is_reordered(visit, findings, parts):
    reordered = parts.gaps.reverse().with_columns(gap=pl.Series([1, 2]))
    for gaps in (parts.gaps, reordered):
        assert visit(findings(gaps=gaps), "#gap-2").texts("#sheet h2") == ["stuck locks"]
    assert visit(findings(), "#gap-99").texts("#sheet h2") == ["Not on this page"]


def test_articles_to_fix_and_kinds_have_their_sections(visit, findings):
    fix = {"doc_id": "locks.md", "people": 3, "missing": ["frozen"], "examples": ["It froze"]}
    kinds = pl.DataFrame({"kind": ["bug"], "texts": [9], "checked": [2]})
    page = visit(findings(fixes=pl.DataFrame([fix]), kinds=kinds))
    assert page.texts("#fixes h3, #fixes li li") == ["Locks3 people", "It froze", "frozen"]
    assert page.texts("#kinds li") == ["Bug92 read"]


def test_without_gaps_the_page_opens_on_the_topics(visit, findings, parts):
    page = visit(findings(gaps=parts.gaps.clear()))
    assert page.texts("main h2")[0] == "Topics by texts that seem unanswered"
