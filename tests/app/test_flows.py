"""Each job in Chromium, against the real server. Every wait is for what the page shows."""

import io
import re
import zipfile
from xml.etree import ElementTree

import polars as pl
import pytest

import gistmap

expect = pytest.importorskip("playwright.sync_api").expect


def settled(page):
    """Wait until every decision is saved, and the page shows what follows from it."""
    expect(page.locator("#status")).to_have_text("Saved")


def go_to(page, view):
    page.get_by_role("navigation", name="Views").get_by_role("link", name=view, exact=True).click()
    settled(page)


def shown_id(page):
    return page.locator("#item .facts span").first.text_content().removeprefix("#")


def downloaded(page, name):
    if not page.locator(".menu[open]").count():
        page.locator(".menu summary").click()
    with page.expect_download() as file:
        page.get_by_role("button", name=name, exact=True).click()
    return file.value.path().read_bytes()


def codes_by_id(folder):
    """As the project's files have them."""
    texts = pl.read_csv(folder / "texts.csv", infer_schema=False)
    return dict(texts["id", "topic_name"].rows())


def test_an_inbox_from_the_start_page_to_its_briefs(serve, visit, examples, tmp_path):
    tickets = pl.read_csv(examples / "messages.csv").drop("theme")
    tickets = tickets.with_columns(id=pl.format("T-{}", "id"))
    tickets.head(300).write_csv(tmp_path / "week 1.csv")
    tickets[300:340].write_csv(tmp_path / "week 2.csv")
    page = visit(serve())
    page.get_by_label("Drop a file of texts here").set_input_files(tmp_path / "week 1.csv")
    expect(page.get_by_label("Use text as")).to_have_value("text")
    expect(page.get_by_role("button", name="Run")).to_be_disabled()
    page.get_by_label("choose a folder").set_input_files(examples / "articles")
    page.get_by_role("button", name="Run").click()
    expect(page.locator("#report h1")).to_contain_text("possible gaps")

    go_to(page, "Check")
    first = shown_id(page)
    page.keyboard.type("/helmet insurance\n")
    page.locator(".found .pick", has_text="Accidents and insurance").click()
    page.keyboard.press("w")
    expect(page.locator("#sheet .article")).to_contain_text("If one of our riders hit you")
    page.keyboard.press("Escape")
    expect(page).not_to_have_url(re.compile("#"))
    page.keyboard.press("p")
    second = shown_id(page)
    page.keyboard.type("bu")
    assert first != second == shown_id(page)
    reasons = []
    for _ in range(6):
        reasons.append(page.locator("#item .why").text_content())
        page.keyboard.press("n")
        settled(page)
    # A reader who is slower than the retraining gets random texts too.
    assert any("at random" in each for each in reasons)
    page.keyboard.type("n" * 14)
    settled(page)
    expect(page.locator("#panel")).to_contain_text("21 of 300 texts checked")
    expect(page.locator("#panel h2")).to_contain_text("confirmed")

    page.locator("#panel li a").first.click()
    settled(page)
    page.get_by_label("Title").fill("<b>Hats</b>")
    page.keyboard.press("Enter")
    expect(page.locator("#sheet h2")).to_have_text("<b>Hats</b>")
    page.get_by_role("button", name="Copy the brief").click()
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    assert "Hats" in page.evaluate("navigator.clipboard.readText()")
    address = page.url.partition("#")[2]
    page.keyboard.press("Escape")
    expect(page).not_to_have_url(re.compile("#"))

    go_to(page, "Add a file")
    page.get_by_label("Drop the next file here").set_input_files(tmp_path / "week 2.csv")
    page.get_by_role("button", name="Add to the project").click()
    expect(page.locator(".figures")).to_contain_text("21 of 340 texts checked")
    expect(page.locator(f".gap-list [data-key='#{address}'] .title")).to_have_text("<b>Hats</b>")
    texts = gistmap.open_project(next(tmp_path.glob("home/**/week 1"))).texts.to_polars()
    assert texts.filter(id=first)["doc_id", "answered", "checked"].row(0) == (
        "accidents-and-insurance.md",
        "partly",
        "person",
    )
    assert texts.filter(id=second)["kind"].item() != "bug"
    briefs = zipfile.ZipFile(io.BytesIO(downloaded(page, "Briefs")))
    assert b"Hats" in briefs.read(f"{address}.md")


def test_a_survey_from_the_start_page_to_its_workbook(serve, visit, survey_file, tmp_path):
    server = serve()
    page = visit(server)
    page.get_by_label("Drop a file of texts here").set_input_files(survey_file)
    expect(page.get_by_label("Use codes as")).to_have_value("coded")
    page.get_by_label("The rating's scale").fill("best")
    page.get_by_role("button", name="Run").click()
    expect(page.locator(".error")).to_contain_text("scale")
    page.get_by_label("The rating's scale").fill("1-5")
    page.get_by_role("button", name="Run").click()
    expect(page.locator("#report h1")).to_contain_text("codes")

    go_to(page, "Code")
    save, wanted = page.locator("#item .primary span"), {}
    # A new code that is typed and left replaces the guess, and is saved as the button says.
    page.keyboard.type("/Weather")
    expect(save).to_have_text("Save as Weather")
    wanted[shown_id(page)] = "Weather"
    page.locator("#item .primary").click()
    wanted[shown_id(page)] = None
    page.keyboard.press("0")
    wanted[last := shown_id(page)] = page.locator(".choices label > span[lang]").nth(2).inner_text()
    page.keyboard.type("3c\n")
    page.keyboard.type("\nu")
    assert page.evaluate("document.activeElement.closest('#item') !== null")
    settled(page)
    expect(page.locator("#panel")).to_contain_text("Weather")

    go_to(page, "Code many")
    page.get_by_role("searchbox").fill("dock")
    page.get_by_role("button", name="Select all found").click()
    docks = set(page.locator("#view .id").all_text_contents())
    page.get_by_label("The code to give").fill("Docks")
    page.get_by_role("button", name="Give only this code").click()
    settled(page)
    go_to(page, "Codes")
    page.locator(".code-row summary", has_text="Docks").click()
    page.get_by_label("Name", exact=True).fill("Stations")
    page.keyboard.press("Enter")
    settled(page)
    expect(page.get_by_label("Name", exact=True)).to_be_focused()
    page.get_by_label("Net", exact=True).fill("Places")
    page.keyboard.press("Enter")
    expect(page.locator("#view .bars .name")).to_have_text("Places")
    wanted |= dict.fromkeys(docks, "Stations")

    go_to(page, "Results")
    page.get_by_label("Filters").get_by_label("city").select_option("Northport")
    settled(page)
    northport = pl.read_csv(survey_file).filter(city="Northport").height
    expect(page.locator("#texts .count")).to_have_text(f"{northport} texts")
    for ending in ("SVG", "PNG"):
        with page.expect_download() as file:
            page.locator("#ranking").get_by_label(f"Save this chart as {ending}").click()
        picture = file.value.path().read_bytes()
        if ending == "SVG":
            words = " ".join(ElementTree.fromstring(picture).itertext())
            assert "Most mentioned codes" in words and "city: Northport" in words
    assert picture.startswith(b"\x89PNG")
    assert b"Stations" in downloaded(page, "Report")
    for name in ("Workbook", "Slides"):
        with zipfile.ZipFile(io.BytesIO(downloaded(page, name))) as file:
            assert any(b"Stations" in file.read(each) for each in file.namelist())

    assert server.stop() == 0
    [folder] = tmp_path.glob("home/**/projects/survey*")
    assert docks and codes_by_id(folder).items() >= wanted.items()
    mentions = pl.read_csv(folder / "mentions.csv", infer_schema=False)
    assert last in docks or mentions.filter(text_id=last)["tone"].item() == "negative"


def test_a_sample_can_be_cancelled_and_then_run(serve, visit, tmp_path):
    page = visit(serve())
    # Holding the request back lets Cancel come first, however quick the run is.
    held = []
    page.route("**/api/run?*", held.append, times=1)
    with page.expect_request("**/api/run?*"):
        page.get_by_role("button", name="Find the articles to write").click()
    page.get_by_role("button", name="Cancel").click()
    held[0].continue_()
    expect(page.locator(".error")).to_have_text("Cancelled. Nothing was changed.")
    assert not [*tmp_path.glob("home/**/projects/*")]
    page.get_by_role("button", name="Code the answers").click()
    expect(page.locator("#report h1")).to_contain_text("codes")
    page.get_by_role("link", name="gistmap", exact=True).click()
    page.get_by_role("link", name="Sample").click()
    settled(page)


def test_two_tabs_and_a_command_work_together(serve, visit, project, run, tmp_path):
    server = serve(project)
    coding, reading = visit(server, "&view=work"), visit(server)
    coded = shown_id(coding)
    coding.keyboard.type("/Weather\n\n")
    settled(coding)
    following = shown_id(coding)
    coding.keyboard.type("/Half typ")

    reading.locator("#ranking").get_by_text("Weather", exact=True).click()
    reading.get_by_text("Rename, merge").click()
    reading.get_by_label("Name", exact=True).fill("Rain")
    reading.keyboard.press("Enter")
    expect(coding.locator("#panel")).to_contain_text("Rain")
    assert shown_id(coding) == following
    expect(coding.get_by_role("searchbox")).to_have_value("Half typ")

    (tmp_path / "review.csv").write_text(f"text_id,codes\n{following},Rain\n")
    run("teach", project, tmp_path / "review.csv")
    expect(reading.locator("#sheet .id")).to_contain_text([following])
    expect(reading.get_by_label("Name", exact=True)).to_be_focused()

    go_to(coding, "History")
    entries = coding.locator(".history li")
    expect(entries.nth(1)).to_contain_text("Renamed")
    entries.nth(1).get_by_role("button").press("Enter")
    expect(reading.locator("#sheet h2")).to_have_text("Weather")
    expect(entries.nth(1).get_by_role("button", name="Redo")).to_be_focused()
    coding.keyboard.press("Enter")
    expect(reading.locator("#sheet h2")).to_have_text("Rain")
    assert server.stop() == 0
    assert codes_by_id(project).items() >= {coded: "Rain", following: "Rain"}.items()


def test_nothing_is_called_saved_once_the_server_is_gone(serve, visit, project):
    server = serve(project)
    page = visit(server, "&view=work")
    kept = shown_id(page)
    page.keyboard.type("/Weather\n\n")
    settled(page)
    lost = shown_id(page)
    server.process.kill()
    server.process.communicate()
    page.keyboard.type("/Lost\n\n")
    expect(page.locator(".alarm")).to_contain_text("gistmap isn't running")
    expect(page.locator("#status")).to_have_text("Not connected")
    assert shown_id(page) == lost

    again = serve(project, "--port", server.port)
    expect(page.locator(".alarm")).to_contain_text("restarted")
    page = visit(again, "&view=history")
    expect(page.locator(".history p").first).to_have_text("Coded as Weather")
    found = gistmap.open_project(project).texts.to_polars()
    assert found.filter(topic_name="Weather")["id"].to_list().count(kept) == 1
    assert "Lost" not in found["topic_name"]


def test_every_view_fits_a_phone_and_every_control_has_a_name(serve, visit, project):
    page = visit(serve(project))
    page.set_viewport_size({"width": 360, "height": 700})
    for view in ("Results", "Code", "Code many", "Codes", "History", "Add a file"):
        go_to(page, view)
        assert page.evaluate("document.documentElement.scrollWidth") == 360, view
        tree = page.locator("body").aria_snapshot()
        assert not re.findall(r"- (?:button|link|combobox|\w*box|radio)(?![ \w]*\")\b.*", tree), (
            view
        )
