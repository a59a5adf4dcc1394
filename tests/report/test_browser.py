"""The page in Chromium. `visit` also fails any test whose page logs, throws or makes a request."""

from html import escape

import polars as pl
import pytest
from pypdfium2 import PdfDocument

from gistmap.cli import main
from gistmap.report import Report

MARKUP = "</script><img src=x onerror=alert(1)><!--<script>{{ 7 * 7 }}&lt;"


def focus_of(page):
    return page.evaluate("document.activeElement.textContent")


def drawing(page):
    """The map's pixels, once it has been redrawn."""
    return page.locator("canvas").evaluate(
        "canvas => new Promise(done => requestAnimationFrame(() => done(canvas.toDataURL())))"
    )


def test_a_run_opens_on_its_table_of_gaps(visit, demo):
    page = visit(demo / "report.html", viewport={"width": 1280, "height": 720})
    gaps = pl.read_csv(demo / "gaps.csv").head(3)
    assert page.texts("#gaps .title")[:3] == gaps["title"].to_list()
    assert page.texts("#gaps .value b")[:3] == gaps["people"].cast(str).to_list()
    assert page.locator("#gaps .passage").first.bounding_box()["y"] < 720
    assert page.locator("#map canvas, #trends, #groups").count() == 3


def test_a_topic_leads_to_its_words_texts_and_documents_and_back(visit, findings):
    page = visit(findings())
    page.locator("#ranking").get_by_text("locks").click()
    assert page.texts("#sheet h2, #sheet .chips li") == ["locks", "lock"]
    assert page.texts("#sheet .words")[0] == "My lock is stuck"
    assert page.texts("#sheet .tally li") == ["stuck locks1 text", "Locks2 texts"]
    page.locator("#sheet .tally a").last.click()
    assert page.texts("#sheet .words") == ["🚲 The café lock jams", "A lock that won't open"]
    page.get_by_role("button", name="Back").click()
    page.locator("#sheet h2", has_text="locks").get_by_text("locks", exact=True).wait_for()
    assert page.texts("#sheet h2") == ["locks"]
    page.mouse.click(5, 5)
    assert not page.locator("#sheet").is_visible()


def test_the_sections_show_their_numbers(visit, findings):
    changes = {"topic": [0, 1, 5], "before": [0.9, 0, 0.1], "after": [0.5, 0.4, 0.1]}
    changes = pl.DataFrame(changes | {"change": ["shrank", "new", "steady"]})
    page = visit(findings(changes=changes), "#topic-1")
    assert page.texts("#sheet h2") == ["helmets"]
    assert page.texts("#changes li")[:2] == ["helmetsNew40%from 0%", "refunds▼ Shrank50%from 90%"]
    assert page.texts("#documents li") == ["Refunds12", "Locks2", "Document 7"]
    assert page.texts("#themes summary") == ["gear11", "On their own12"]
    assert page.texts("#themes li") == ["helmets8", "locks3", "refunds12"]
    assert page.texts("#sheet .by-group > div") == ["card▼ 0%*", "cash▲ 100%*"]
    assert page.texts(".bases > span")[1:] == [
        "card 15*",
        "cash 8*",
        "* A low base: read with care",
    ]
    assert page.texts("#sheet .reading") == ["All periods: 35% of 23 texts"]
    page.locator("#sheet .plot").press("ArrowLeft")
    assert page.texts("#sheet .reading") == ["Mar 2026: 89% of 9 texts, a low base"]


def test_trends_show_empty_months_own_up_to_undated_texts_and_quote_no_thin_month(
    visit, findings, parts
):
    rows = [*range(20)] * 5
    labels = parts.labels[rows]
    dates = ["2026-01-15"] * 40 + ["2026-04-15"] * 40 + ["2026-05-15"] * 8 + [""] * 12
    texts = [parts.texts[row] for row in rows]
    page = visit(findings("topics", texts=texts, labels=labels, dates=dates, by=None, vectors=None))
    [caveats] = page.texts("#trends .caveats")
    assert "no texts: between Jan 2026 and Apr 2026. 12 texts with no date are left out" in caveats
    chart = page.locator(".trend").first
    assert chart.locator("rect").count() == chart.locator("polygon").count() == 2
    assert page.texts(".reading")[0] == "Apr 2026: 60% of 40 texts"
    chart.locator(".plot").press("ArrowLeft")
    assert page.texts(".reading")[0] == "No texts between Jan 2026 and Apr 2026"


def test_each_column_of_groups_has_its_section(visit, findings, parts):
    # The helmets are all in the last month and in one city, so within a city nothing rises.
    page = visit(findings(by=parts.by | {"city": [f"in {each}" for each in parts.by["paid by"]]}))
    assert page.texts("#groups h2, #groups-1 h2") == ["By paid by", "By city"]
    assert page.texts("#groups-1 .name")[:2] == ["in card", "in cash"]
    assert page.texts("#trends h3")[0] == "helmets Rising only overall"
    assert "Only texts of the same paid by and city" in page.texts("#trends .note")[0]


def test_many_topics_lead_with_themes_that_open_into_them(visit, findings, parts):
    labels = parts.labels.with_columns(topic=pl.int_range(24), status=pl.lit("ok"))
    topics = parts.topics[[0] * 24].with_columns(
        topic=pl.int_range(24),
        name=pl.format("topic {}", pl.int_range(24)),
        size=1,
        theme=pl.Series(["gear"] * 4 + ["money"] * 12 + ["rides"] * 8),
    )
    page = visit(findings("topics", labels=labels, topics=topics, dates=None, by=None))
    assert page.texts("h1") == ["24 texts, sorted into 3 themes and 24 topics"]
    assert page.texts("#ranking .name") == ["money", "rides", "gear"]
    assert page.texts("#ranking .value") == ["50%12", "33%8", "17%4"]
    page.locator("#ranking a").last.click()
    assert page.texts("#sheet .name") == [f"topic {number}" for number in range(4)]
    assert page.texts("#sheet .count") == ["4 texts"]


def test_search_needs_every_word_and_ignores_case_and_accents(visit, findings):
    page = visit(findings())
    box, whole_map = page.get_by_role("searchbox"), drawing(page)
    box.fill("LOCK cafe")
    assert page.texts("#texts .count, #texts mark") == ["1 of 24 texts", "café", "lock"]
    assert page.texts(".where span") == ["Mostly in", "locks 1"]
    assert drawing(page) != whole_map
    box.fill("(.*")
    assert page.texts("#texts .count") == ["0 of 24 texts"]
    box.fill("lock")
    page.get_by_label("Show only").select_option("Unanswered")
    assert page.texts("#texts .words") == ["My lock is stuck"]
    page.locator("#map").get_by_role("button", name="Show all").click()
    assert drawing(page) == whole_map
    page.get_by_role("button", name="Show 14 more").click()
    assert page.locator("#texts .text-row").count() == 24


def test_search_finds_phrases_word_forms_and_ids(visit, findings, parts):
    texts = ["A child\nseat", "The child's seat", "Seat my child", "One helmet", "Two helmets"]
    texts += ["Batteries die", "A battery for 1001 nights", "A basket", *parts.texts[8:12] * 4]
    page = visit(findings(texts=texts, ids=[f"T-{1001 + 10_000 * row}" for row in range(24)]))
    for typed, found in {
        '"child seat"': [0],
        "“CHILD seat": [0],
        "child seat": [0, 1, 2],
        "helmets": [3, 4],
        "battery": [5, 6],
        "baskets": [7],
        "#11001": [1],
        "1001": [0, 6],
    }.items():
        page.get_by_role("searchbox").fill(typed)
        assert page.texts("#texts .words") == [texts[row] for row in found], typed
    assert page.texts("#texts .id") == ["T-1001", "T-61001"]
    page.get_by_role("searchbox").fill("battery")
    assert page.texts("#texts mark") == ["Batteries", "battery"]


def test_search_goes_by_stems_and_takes_quoted_words_whole(visit, findings, parts):
    texts = [
        "I was charged twice",
        "Two invoices",
        "My helmet broke",
        "Any helmets?",
        "A car hit me",
    ]
    texts += [
        "My card and scarf",
        "It stops",
        "A long ride",
        "Uncharged",
        *parts.texts[:3] * 5,
    ]
    page = visit(findings("topics", texts=texts))
    for typed, found in {
        "charging": [0],
        "invoicing": [1],
        "helmet?": [2, 3],
        '"car"': [4],
        '"helmet"': [2],
        "cars": [4],
        "stopped": [6],
        "riding": [7],
        "inv": [1],
        "carpet": [],
    }.items():
        page.get_by_role("searchbox").fill(typed)
        assert page.texts("#texts .words") == [texts[row] for row in found], typed


def test_back_from_an_article_returns_to_the_same_place_in_the_list(visit, findings):
    page = visit(findings(), "#topic-0", viewport={"width": 900, "height": 400})
    page.locator("#sheet").get_by_role("searchbox").fill("payment")
    page.locator("#sheet .text-row > summary").nth(11).click()
    link = page.locator("#sheet .match h3 a")
    link.scroll_into_view_if_needed()
    place = link.bounding_box()
    link.click()
    assert page.url.endswith("#document-refunds.md")
    page.go_back()
    assert link.bounding_box() == place
    assert page.locator("#sheet").get_by_role("searchbox").input_value() == "payment"
    assert focus_of(page) == "Refunds"


def test_a_notebooks_frame_opens_sheets_and_leaves_the_address_alone(visit, findings, tmp_path):
    notebook = tmp_path / "notebook.html"
    notebook.write_text(f"<meta charset=utf-8>{Report(findings())._repr_html_()}", "utf-8")
    page = visit(notebook)
    frame = page.frame_locator("iframe")
    frame.get_by_role("link", name="All topics").click()
    frame.get_by_role("searchbox").fill("stuck")
    frame.locator(".where a").first.click()
    assert frame.locator("#sheet h2").text_content() == "locks"
    assert page.url == notebook.as_uri()


def test_a_list_keeps_a_texts_lines_but_not_its_blank_ones(visit, findings, parts):
    page = visit(findings("topics", texts=["Hello,\n\nNo refund", *parts.texts[1:]]))
    assert page.locator("#texts .words").first.inner_text() == "Hello,\nNo refund"


def test_back_closes_the_sheet_and_its_address_opens_it(visit, findings):
    page = visit(findings())
    home, sheet = page.url, page.locator("#sheet")
    page.locator("#ranking a").first.click()
    page.get_by_role("button", name="Next").click()
    assert page.url == f"{home}#topic-5"
    page.go_back()
    assert (page.url, sheet.is_visible()) == (home, False)
    page.go_forward()
    page.reload()
    assert page.texts("#sheet h2") == ["locks"]
    page.keyboard.press("Escape")
    page.wait_for_url(home)

    sent = visit(findings(), "#gap-2")
    assert sent.texts("#sheet h2") == ["stuck locks"]
    sent.go_back()
    assert (sent.url, sent.locator("#sheet").is_visible()) == (home, False)


def test_evidence_is_marked_in_the_text_and_in_the_passage(visit, findings):
    page = visit(findings("match"))
    assert page.locator(".match mark").first.text_content() == "Refund"
    page.get_by_role("searchbox").fill("café")
    page.locator(".text-row > summary").click()
    page.locator(".match").wait_for()
    assert page.texts(".sides > :first-child mark") == ["lock", "jams"]
    assert page.texts(".sides > :last-child mark") == ["locks", "stick"]
    assert "locks.md, page 2" in page.locator(".match").text_content()


def test_an_assignment_shows_every_document_of_a_text(visit, findings, parts):
    best = parts.matches
    second = best.with_columns(doc_id=pl.lit("7"), rank=2, verdict=pl.lit("none"))
    documents = parts.documents.with_columns(texts=pl.Series([24, 4, 20]))
    matches = pl.concat([best, second.cast(best.schema)])
    page = visit(findings("assign", matches=matches, documents=documents))
    page.locator(".match").first.wait_for()
    assert page.texts(".match h3 a") == ["Refunds", "Document 7"]
    assert page.texts(".tags")[0] == "RefundsDocument 7No match"
    assert page.texts(".tags")[9] == "RefundsWeak matchDocument 7No match"
    page.locator("#ranking").get_by_text("Locks", exact=True).click()
    assert page.texts("#sheet .tags") == ["Weak match", "No match"] * 2
    page.locator("#sheet select").select_option("No match")
    assert page.texts("#sheet .count") == ["2 of 4 texts"]


def test_the_keyboard_reaches_topics_and_the_search(visit, findings):
    page = visit(findings())
    for _ in range(30):
        page.keyboard.press("Tab")
        if focus_of(page).startswith("helmets8"):
            break
    page.keyboard.press("Enter")
    assert focus_of(page) == "helmets"
    for key in ("Shift+Tab", "Shift+Tab", "Enter"):
        page.keyboard.press(key)
    assert page.texts("#sheet h2") == ["locks"]
    page.keyboard.press("Escape")
    assert focus_of(page).startswith("helmets8")
    page.keyboard.type("/stuck")
    assert page.texts("#texts .words") == ["My lock is stuck"]


def test_the_map_zooms_recolours_and_opens_what_is_clicked(visit, findings):
    page = visit(findings(), viewport={"width": 1280, "height": 1000})
    canvas, whole = page.locator("canvas"), drawing(page)
    seen = {whole}
    for key in ("+", "ArrowLeft"):
        canvas.press(key)
        seen.add(drawing(page))
    canvas.press("0")
    assert drawing(page) == whole
    for mode in ("Topic", "Theme"):
        page.locator("#map").get_by_role("button", name=mode).click()
        seen.add(drawing(page))
    assert len(seen) == 5

    canvas.scroll_into_view_if_needed()
    name = page.locator(".map-labels").get_by_text("helmets").bounding_box()
    page.mouse.move(name["x"] + name["width"] / 2, name["y"] - 10)
    assert page.locator(".tooltip").text_content().endswith("helmets")
    page.mouse.down()
    page.mouse.up()
    assert "helmets" in page.locator("#sheet").text_content()


def test_a_tap_on_a_name_opens_its_topic(visit, findings):
    page = visit(findings("topics"), viewport={"width": 390, "height": 1400}, has_touch=True)
    page.locator(".map-labels").get_by_text("helmets").tap()
    assert page.locator("#sheet h2").text_content() == "helmets"


def test_a_pinch_that_starts_on_a_name_zooms_the_map(visit, findings):
    page = visit(findings("topics"), viewport={"width": 390, "height": 1400}, has_touch=True)
    label = page.locator(".map-labels").get_by_text("helmets")
    label.scroll_into_view_if_needed()
    name = label.bounding_box()
    x, y = name["x"] + name["width"] / 2, name["y"] + name["height"] / 2
    touch = page.context.new_cdp_session(page)
    for kind, apart in (("touchStart", 25), ("touchMove", 50), ("touchMove", 70)):
        fingers = [{"x": x, "y": y, "id": 0}, {"x": x + apart, "y": y + 20, "id": 1}]
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})
    touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    page.locator(".map-view.zoomed").wait_for()
    assert not page.locator("#sheet").is_visible()


def with_everywhere(findings, parts, words):
    """Findings with `words` in every place that a user's own can reach."""

    def extended(table, *columns):
        return table.with_columns(**{name: words + pl.col(name).fill_null("") for name in columns})

    def listed(*columns):
        return dict.fromkeys(columns, pl.lit([words]))

    gaps = extended(parts.gaps, "title", "doc_id", "passage", "location", "answer")
    matches = extended(parts.matches, "doc_id", "passage", "location")
    return findings(
        source=words,
        texts=[text + escape(words) for text in parts.texts],
        topics=extended(parts.topics, "name", "theme").with_columns(**listed("words", "examples")),
        documents=extended(parts.documents, "doc_id", "title"),
        matches=matches.with_columns(**listed("evidence")),
        by={words: [words + each for each in parts.by["paid by"]]},
        gaps=gaps.with_columns(**listed("missing", "examples", "outline")),
        ids=[words] * 24,
        url="javascript:alert(1)//",
    )


def test_markup_stays_text(visit, findings, parts):
    page = visit(with_everywhere(findings, parts, MARKUP))
    page.locator("#ranking a").first.click()
    page.locator("#sheet .text-row > summary").first.click()
    page.locator(".match").wait_for()
    assert page.title().startswith(MARKUP)
    for place in (
        ".source",
        "#gaps",
        ".map-labels",
        "#groups",
        "#themes",
        "#sheet h2",
        ".sides > :last-child p",
    ):
        assert MARKUP in page.locator(place).first.text_content()
    page.locator(".match h3 a").click()
    assert page.locator("img, [href^=javascript]").count() == 0
    assert page.locator("script").count() == 2


@pytest.mark.parametrize(
    "words", ["x" * 400, "لا أستطيع تسجيل الدخول " * 9], ids=["long", "arabic"]
)
def test_nothing_overflows_a_phone(visit, findings, parts, words):
    page = visit(with_everywhere(findings, parts, words), viewport={"width": 340, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 340
    is_cut = "it => it.scrollWidth > it.clientWidth + 4 || it.scrollHeight > it.clientHeight + 4"
    names = page.locator(".name, .name > *, .multiples a, .title, .map-labels a, .tags > *")
    assert not any(names.evaluate_all(f"nodes => nodes.map({is_cut})"))
    page.locator("#ranking a").first.click()
    page.locator("#sheet .text-row > summary").first.click()
    page.locator(".match").wait_for()
    assert page.locator("#sheet").evaluate("sheet => sheet.scrollWidth <= sheet.clientWidth")
    quote = page.locator("#sheet .quotes li").first
    assert quote.evaluate("node => getComputedStyle(node).direction") == (
        "ltr" if words.isascii() else "rtl"
    )


def test_print_keeps_the_findings_and_drops_the_controls(visit, findings):
    page = visit(findings())
    page.emulate_media(media="print")
    for shown in ("h1", "#ranking .bars", "canvas", "#gaps", "#trends", "#themes"):
        assert page.locator(shown).is_visible()
    assert page.locator("nav:visible, input:visible, .switch:visible").count() == 0


def printed(page):
    return " ".join(
        " ".join(each.get_textpage().get_text_range().split()) for each in PdfDocument(page.pdf())
    )


def test_print_has_every_gap_the_open_sheet_and_the_search_results(visit, findings, parts):
    gaps = parts.gaps[[0] * 15].with_columns(gap=pl.int_range(1, 16), id=pl.int_range(15))
    gaps = gaps.with_columns(passage=pl.format("Passage {}.", "gap"))
    page = visit(findings(gaps=gaps))
    page.get_by_role("searchbox").fill("r")
    page.locator("#documents").get_by_text("Locks").click()
    paper = printed(page)
    for words in ("Passage 15.", "Answers 2 texts", "20 of 24 texts: r", "rent helmets 7"):
        assert words in paper
    assert (page.locator(".gap-row").count(), page.locator(".gap-row[open]").count()) == (10, 1)


def test_print_has_every_load(visit, findings, parts):
    names = [f"Reviewer {number}." for number in range(24)]
    documents = pl.DataFrame({"doc_id": names, "title": names, "texts": 1})
    matches = parts.matches.with_columns(doc_id=pl.Series(names))
    paper = printed(visit(findings("assign", documents=documents, matches=matches)))
    assert all(name in paper.partition("Map of the texts")[0] for name in names)


def test_a_preview_without_scripts_still_gives_the_finding(visit, findings):
    page = visit(findings(), java_script_enabled=False)
    assert page.texts("noscript td")[:3] == ["helmet hire", "8", "confirmed"]
    assert not page.locator("#ranking").is_visible()


@pytest.mark.parametrize("command", ["topics", "match", "gaps", "assign"])
def test_every_command_reports_on_a_single_text(visit, tmp_path, command):
    (tmp_path / "texts.txt").write_text("My bike will not unlock\n")
    (tmp_path / "help").mkdir()
    (tmp_path / "help" / "unlocking.txt").write_text("To unlock a bike, scan its code.")
    arguments = [command, tmp_path / "texts.txt", *[tmp_path / "help"] * (command != "topics")]
    arguments += ["--per-text", 1, "--capacity", 1] * (command == "assign")
    assert main([*map(str, arguments), "--out", str(tmp_path / "out"), "--encoder", "none"]) == 0
    page = visit(tmp_path / "out" / "report.html")
    page.locator("#ranking a").click()
    assert page.texts("#sheet .words") == ["My bike will not unlock"]
