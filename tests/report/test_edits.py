"""Editing in the page, and what the commands that it shows make of the files that it gives."""

import shlex
import shutil

import polars as pl
import pytest

import gistmap
from gistmap.report import Report


def open_edits(page, topic):
    page.keyboard.press("Escape")
    page.locator(f"#themes a[href='#topic-{topic}']").click()
    page.locator("details.edit").evaluate("details => details.open = true")


def rename(page, topic, name):
    open_edits(page, topic)
    page.get_by_label("New name").fill(name)
    page.keyboard.press("Enter")


def merge(page, topic, into):
    open_edits(page, topic)
    page.get_by_label("Merge into").select_option(str(into))
    page.get_by_role("button", name="Merge", exact=True).click()


def undo(page, topic):
    open_edits(page, topic)
    page.locator("#sheet").get_by_role("button", name="Undo").click()


def names_shown(page):
    """The name of each topic that isn't to be merged into another."""
    links = page.locator("#themes a").evaluate_all("links => links.map(a => [a.hash, a.text])")
    return {int(at.removeprefix("#topic-")): name for at, name in links if "→" not in name}


def download(page, name="edits.csv"):
    page.keyboard.press("Escape")
    with page.expect_download() as file:
        page.locator("#edits").get_by_role("button", name=f"Download {name}").click()
    file.value.save_as(name)


def run_commands(page, run):
    for command in page.texts("#edits code"):
        run(*shlex.split(command)[1:])


def test_edits_in_a_gaps_report_give_a_gaps_report(visit, demo, examples, run, tmp_path):
    shutil.copytree(demo / "model", "model")
    shutil.copytree(examples / "articles", "articles")
    shutil.copy(demo.parent / "messages.csv", tmp_path)
    before = {topic.topic: topic for topic in gistmap.load("model").topics_}
    page = visit(demo / "report.html")
    name = '=1+1, "Größe" <b>'
    rename(page, 0, name)
    merge(page, 1, 2)
    rename(page, 3, before[4].name.upper())
    rename(page, 5, "second thoughts")
    undo(page, 5)
    download(page)
    assert set(page.texts("main [data-name='#topic-0']")) == {name}
    assert page.texts("#edits b") == ["3 topics edited."]
    run_commands(page, run)

    expected = {each: (topic.name, topic.size) for each, topic in before.items()}
    expected[0] = name, before[0].size
    for merged, kept in ((1, 2), (3, 4)):
        expected[kept] = before[kept].name, before[kept].size + expected.pop(merged)[1]
    after = gistmap.load("edited/model").topics_
    assert {topic.topic: (topic.name, topic.size) for topic in after} == expected
    revised = visit(tmp_path / "revised" / "report.html")
    assert names_shown(revised) == names_shown(page)
    assert revised.texts(".gap-row .title") == page.texts(".gap-row .title") != []
    assert revised.texts("#trends h2, #groups h2") == ["Over time", "By plan"]


def test_the_model_gets_the_names_that_the_page_showed(visit, model, texts, run, tmp_path):
    earlier = gistmap.edit(model, rename={0: "named earlier"})
    gistmap.find_topics(texts[::5], model=earlier).write("out")
    page = visit(tmp_path / "out" / "report.html")
    first = names_shown(page)
    merge(page, 0, 1)
    rename(page, 2, "named now")
    merge(page, 2, 3)
    rename(page, 3, "Straße")
    rename(page, 4, "STRASSE")
    rename(page, 5, first[2])
    for topic, name in ((6, "spare"), (7, first[6]), (6, first[7])):
        rename(page, topic, name)
    undo(page, 6)
    download(page)
    kept = {topic: name for topic, name in first.items() if topic not in (0, 2, 4)}
    assert names_shown(page) == kept | {3: "Straße", 5: first[2]}
    run("edit", "out/model", "edits.csv", "--out", "edited")
    assert dict(pl.read_csv("edited/topics.csv")["topic", "name"].rows()) == names_shown(page)


def test_an_exclusion_and_a_correction_reach_the_next_report(visit, messages, run, tmp_path):
    survey = pl.DataFrame(messages[::3]).select(
        "id", "text", "plan", codes=pl.when(pl.int_range(pl.len()) % 2 == 0).then("theme")
    )
    survey.write_csv("survey.csv")
    run("topics", "survey.csv", "--coded", "codes", "--by", "plan", "--out", "out")
    shutil.copytree("out/model", "model")
    page = visit(tmp_path / "out" / "report.html")
    row = page.locator(".review > li").first
    for _ in range(row.locator(".chips li").count()):
        row.locator(".chips button").first.click()
    row.get_by_label("Add a code").fill(names_shown(page)[1])
    page.keyboard.press("Enter")
    rename(page, 1, "renamed since")
    open_edits(page, 0)
    page.locator(".edit").get_by_role("button", name="Exclude").click()
    download(page)
    download(page, "review.csv")
    run_commands(page, run)

    texts = pl.read_csv("taught/texts.csv")
    taught = texts.filter(text=row.locator("p").text_content())
    assert taught["topic", "topic_name"].row(0) == (1, "renamed since")
    excluded = texts.filter(topic=0).height
    after = visit(tmp_path / "taught" / "report.html")
    assert f"{excluded} excluded from the shares" in after.texts(".figures li")
    assert after.texts("h1")[0].startswith(f"{texts['topic'].count() - excluded} texts")
    assert after.texts("#groups h2") == ["By plan"]


def test_edits_survive_a_reload_and_a_discard_can_be_undone(visit, findings, run):
    page = visit(findings(options=["--by", "paid by"]))
    rename(page, 0, "money")
    download(page)
    page.reload()
    assert names_shown(page)[0] == "money"
    assert page.texts("#edits code") == [
        "gistmap edit model edits.csv --out edited",
        "gistmap gaps tickets.csv 'help centre' --model edited/model --out revised --by 'paid by'",
    ]
    page.get_by_role("button", name="Discard").click()
    assert names_shown(page)[0] == "refunds"
    page.locator("#edits").get_by_role("button", name="Undo").click()
    assert names_shown(page)[0] == "money"


def test_another_report_at_the_same_place_has_none_of_the_edits(visit, findings, written):
    page = visit(findings())
    rename(page, 0, "money")
    written(findings("topics"))
    page.reload()
    assert names_shown(page)[0] == "refunds"


def test_a_topic_of_one_repeated_text_can_be_excluded(visit, survey, run):
    page = visit(survey, "#topic-0")
    page.locator("#sheet .caveats").get_by_role("button", name="Exclude").click()
    open_edits(page, 5)
    page.get_by_role("button", name="Include").click()
    download(page)
    assert pl.read_csv("edits.csv")["topic", "action"].rows() == [(0, "exclude"), (5, "include")]


@pytest.mark.parametrize("width", [360, 1280])
def test_the_bar_never_hides_the_focus(visit, findings, width):
    page = visit(findings(), viewport={"width": width, "height": 600})
    rename(page, 0, "money")
    page.keyboard.press("Escape")
    page.locator("nav a").first.focus()
    top = page.locator("#edits").bounding_box()["y"]
    for _ in range(35):
        page.keyboard.press("Tab")
        assert page.evaluate("document.activeElement.getBoundingClientRect().top") < top - 8


def test_a_notebooks_frame_can_search_edit_and_download(visit, findings, tmp_path):
    notebook = tmp_path / "notebook.html"
    notebook.write_text(f"<meta charset=utf-8>{Report(findings())._repr_html_()}", "utf-8")
    page = visit(notebook)
    frame = page.frame_locator("iframe")
    frame.get_by_role("link", name="All topics").click()
    frame.get_by_role("searchbox").fill("stuck")
    frame.locator(".where a").first.click()
    frame.get_by_text("Rename, merge").click()
    frame.get_by_label("New name").fill("bolts")
    page.keyboard.press("Enter")
    with page.expect_download() as file:
        frame.locator("#sheet").get_by_role("button", name="Download").click()
    assert pl.read_csv(file.value.path())["topic", "name"].rows() == [(5, "bolts")]
    assert page.url == notebook.as_uri()
