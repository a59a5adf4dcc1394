"""The page in Chromium. `visit` also fails any test whose page logs, throws or makes a request."""

import polars as pl
import pytest

import gistmap
from gistmap.cli import main

MARKUP = "</script><img src=x onerror=alert(1)><!--<script>{{ 7 * 7 }}&lt;"


def texts_of(page, selector):
    return page.locator(selector).all_text_contents()


def focus_of(page):
    return page.evaluate("document.activeElement.textContent")


def drawing(page):
    """The map's pixels, once it has been redrawn."""
    return page.locator("canvas").evaluate(
        "canvas => new Promise(done => requestAnimationFrame(() => done(canvas.toDataURL())))"
    )


def test_the_demo_opens_on_its_table_of_gaps(visit, demo):
    page = visit(demo / "report.html", viewport={"width": 1280, "height": 720})
    topics = pl.read_csv(demo / "topics.csv").sort("unanswered", "size", descending=True).head(3)
    assert texts_of(page, "#ranking .name > :first-child")[:3] == topics["name"].to_list()
    assert texts_of(page, "#ranking .value b")[:3] == topics["unanswered"].cast(str).to_list()
    assert page.locator("#ranking li").nth(2).bounding_box()["y"] < 500
    assert page.locator(".map-labels a.gap:visible").count() >= 3
    assert "Rising" in page.locator("#trends h3").first.text_content()
    assert "▲" in page.locator("#groups .higher", has_text="business").first.text_content()


def test_a_topic_leads_to_its_words_texts_and_documents_and_back(visit, findings):
    page = visit(findings())
    page.locator("#ranking").get_by_text("locks").click()
    assert texts_of(page, "#sheet h2, #sheet .chips li") == ["locks", "lock", "stuck"]
    assert texts_of(page, "#sheet .words")[0] == "My lock is stuck"
    assert texts_of(page, "#sheet .tally li") == ["Locks2 texts"]
    page.locator("#sheet .tally a").click()
    assert texts_of(page, "#sheet .words") == ["🚲 The café lock jams", "A lock that won't open"]
    page.get_by_role("button", name="Back").click()
    assert texts_of(page, "#sheet h2") == ["locks"]
    page.mouse.click(5, 5)
    assert not page.locator("#sheet").is_visible()


def test_the_sections_show_their_numbers(visit, findings):
    changes = {"topic": [0, 1, 5], "before": [0.9, 0, 0.1], "after": [0.5, 0.4, 0.1]}
    changes = pl.DataFrame(changes | {"change": ["shrank", "new", "steady"]})
    page = visit(findings(changes=changes), "#topic-1")
    assert texts_of(page, "#sheet h2") == ["helmets"]
    assert texts_of(page, "#lacking > .content h3 a") == ["helmets", "locks"]
    assert texts_of(page, "#changes li")[:2] == ["helmetsNew0% →40%", "refunds▼ Shrank90% →50%"]
    assert texts_of(page, "#documents li") == ["Refunds12", "Locks2", "Document 7"]
    assert texts_of(page, "#themes summary") == ["gear11", "On their own12"]
    assert texts_of(page, "#themes li") == ["helmetsGap8", "locks3", "refunds12"]
    assert texts_of(page, "#sheet .by-group > div") == ["card▼ 0%", "cash▲ 100%"]
    assert texts_of(page, "#sheet .reading") == ["Mar 2026: 89%, 8 of 9 texts"]
    page.locator("#sheet .plot").press("ArrowLeft")
    assert texts_of(page, "#sheet .reading") == ["Feb 2026: 0%, 0 of 7 texts"]


def test_search_needs_every_word_and_ignores_case_and_accents(visit, findings):
    page = visit(findings())
    box, whole_map = page.get_by_role("searchbox"), drawing(page)
    box.fill("LOCK cafe")
    assert texts_of(page, "#texts .count, #texts mark") == ["1 of 24 texts", "café", "lock"]
    assert texts_of(page, ".where span") == ["Mostly in", "locks 1"]
    assert drawing(page) != whole_map
    box.fill("(.*")
    assert texts_of(page, "#texts .count") == ["0 of 24 texts"]
    box.fill("lock")
    page.get_by_label("Show only").select_option("Unanswered")
    assert texts_of(page, "#texts .words") == ["My lock is stuck"]
    page.locator("#map").get_by_role("button", name="Show all").click()
    assert drawing(page) == whole_map
    page.get_by_role("button", name="Show 14 more").click()
    assert page.locator("#texts .text-row").count() == 24


def test_evidence_is_marked_in_the_text_and_in_the_passage(visit, findings):
    page = visit(findings("match"))
    assert page.locator(".match mark").first.text_content() == "Refund"
    page.get_by_role("searchbox").fill("café")
    page.locator(".text-row > summary").click()
    page.locator(".match").wait_for()
    assert texts_of(page, ".sides > :first-child mark") == ["lock", "jams"]
    assert texts_of(page, ".sides > :last-child mark") == ["locks", "stick"]
    assert "locks.md, page 2" in page.locator(".match").text_content()


def test_an_assignment_shows_every_document_of_a_text(visit, findings):
    best = findings().matches
    second = best.with_columns(doc_id=pl.lit("7"), rank=2, verdict=pl.lit("none"))
    documents = findings().documents.with_columns(texts=pl.Series([24, 4, 20]))
    matches = pl.concat([best, second.cast(best.schema)])
    page = visit(findings("assign", matches=matches, documents=documents))
    page.locator(".match").first.wait_for()
    assert texts_of(page, ".match h3 a") == ["Refunds", "Document 7"]
    assert texts_of(page, ".tags")[0] == "RefundsDocument 7No match"


def test_the_keyboard_reaches_topics_and_the_search(visit, findings):
    page = visit(findings())
    for _ in range(30):
        page.keyboard.press("Tab")
        if focus_of(page).startswith("helmetsGap"):
            break
    page.keyboard.press("Enter")
    assert focus_of(page) == "helmets"
    for key in ("Shift+Tab", "Shift+Tab", "Enter"):
        page.keyboard.press(key)
    assert texts_of(page, "#sheet h2") == ["locks"]
    page.keyboard.press("Escape")
    assert focus_of(page).startswith("helmetsGap")
    page.keyboard.type("/stuck")
    assert texts_of(page, "#texts .words") == ["My lock is stuck"]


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

    name = page.locator(".map-labels").get_by_text("helmets").bounding_box()
    page.mouse.move(name["x"] + name["width"] / 2, name["y"] - 10)
    assert page.locator(".tooltip").text_content().endswith("helmets")
    page.mouse.down()
    page.mouse.up()
    assert "helmets" in page.locator("#sheet").text_content()


def test_gistmap_edit_applies_the_downloaded_edits(visit, demo, tmp_path):
    before = {topic.topic: topic for topic in gistmap.load(demo / "model").topics_}
    page = visit(demo / "report.html")
    name = '=1+1, "Größe" <b>'

    def edit(topic):
        page.keyboard.press("Escape")
        page.locator(f"#themes a[href='#topic-{topic}']").click()
        page.locator("details.edit").evaluate("details => details.open = true")

    def rename(topic, name):
        edit(topic)
        page.get_by_label("New name").fill(name)
        page.keyboard.press("Enter")

    rename(0, name)
    edit(1)
    page.get_by_label("Merge into").select_option("2")
    page.get_by_role("button", name="Merge", exact=True).click()
    rename(3, before[4].name.upper())
    rename(5, "second thoughts")
    page.get_by_role("button", name="Undo").click()
    page.keyboard.press("Escape")
    assert set(texts_of(page, "main [data-name='#topic-0']")) == {name}
    assert texts_of(page, "#edits b") == ["3 topics edited."]
    with page.expect_download() as download:
        page.locator("#edits").get_by_role("button", name="Download").click()
    download.value.save_as(tmp_path / "edits.csv")

    command = ["edit", demo / "model", tmp_path / "edits.csv", "--out", tmp_path / "edited"]
    assert main([*map(str, command), "--quiet"]) == 0
    expected = {each: (topic.name, topic.size) for each, topic in before.items()}
    expected[0] = name, before[0].size
    for merged, kept in ((1, 2), (3, 4)):
        expected[kept] = before[kept].name, before[kept].size + expected.pop(merged)[1]
    after = gistmap.load(tmp_path / "edited" / "model").topics_
    assert {topic.topic: (topic.name, topic.size) for topic in after} == expected

    page.get_by_role("button", name="Discard").click()
    assert set(texts_of(page, "main [data-name='#topic-0']")) == {before[0].name}


def with_everywhere(findings, words):
    """Findings with `words` in every place that a user's own can reach."""
    plain = findings()

    def extended(table, *columns):
        return table.with_columns(**{name: words + pl.col(name).fill_null("") for name in columns})

    listed = {column: pl.lit([words]) for column in ("words", "examples", "missing")}
    return findings(
        source=words,
        group_name=words,
        texts=[words + text for text in plain.texts],
        topics=extended(plain.topics, "name", "theme", "doc_id").with_columns(**listed),
        documents=extended(plain.documents, "doc_id", "title"),
        matches=extended(plain.matches, "doc_id", "passage", "location").with_columns(
            evidence=pl.lit([words])
        ),
        groups=extended(plain.groups, "group"),
    )


def test_markup_stays_text(visit, findings):
    page = visit(with_everywhere(findings, MARKUP))
    page.locator("#ranking a").first.click()
    page.locator("#sheet .text-row > summary").first.click()
    page.locator(".match").wait_for()
    assert page.title().startswith(MARKUP)
    for place in (".source", ".map-labels", "#groups", "#themes", "#sheet h2", ".sides p"):
        assert MARKUP in page.locator(place).first.text_content()
    assert page.locator("img").count() == 0
    assert page.locator("script").count() == 2


@pytest.mark.parametrize(
    "words", ["x" * 400, "لا أستطيع تسجيل الدخول " * 9], ids=["long", "arabic"]
)
def test_nothing_overflows_a_phone(visit, findings, words):
    page = visit(with_everywhere(findings, words), viewport={"width": 340, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 340
    page.locator("#ranking a").first.click()
    page.locator(".edit summary").click()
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
    for shown in ("h1", "#ranking .bars", "canvas", "#lacking", "#trends", "#themes"):
        assert page.locator(shown).is_visible()
    assert page.locator("nav:visible, input:visible, .switch:visible").count() == 0


def test_a_preview_without_scripts_still_gives_the_finding(visit, findings):
    page = visit(findings(), java_script_enabled=False)
    assert texts_of(page, "noscript td")[:3] == ["helmets", "8", "8"]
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
    assert texts_of(page, "#sheet .words") == ["My bike will not unlock"]
