"""The main flows in a second browser. Playwright can't drive Debian's Firefox."""

import shutil

import polars as pl
import pytest


@pytest.fixture
def firefox(need, tmp_path):
    need("marionette_driver")
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    need("Firefox", program is not None)
    from marionette_driver.marionette import Marionette

    prefs = {
        "browser.download.folderList": 2,
        "browser.download.dir": str(tmp_path),
        # Firefox would otherwise look for its updates.
        "network.dns.disabled": True,
    }
    log = str(tmp_path / "firefox.log")
    browser = Marionette(bin=program, headless=True, port=0, prefs=prefs, gecko_log=log)
    browser.start_session()
    browser.timeout.implicit = 15
    yield browser
    browser.quit(in_app=False)
    browser.cleanup()


def test_open_search_edit_reload_and_download(firefox, findings, written, tmp_path):
    from marionette_driver import Wait
    from marionette_driver.keys import Keys

    def find(selector):
        return firefox.find_element("css selector", selector)

    def until(condition):
        Wait(firefox, timeout=15).until(lambda _: condition())

    firefox.navigate(written(findings())[0].as_uri())
    assert find(".gap-row .title").text == "helmet hire"
    assert find(".map-labels .gap").text == "helmets"
    find("#texts input").send_keys('"lock is"')
    assert find("#texts .count").text == "1 of 24 texts"

    find(".where a").click()
    find(".edit summary").click()
    find(".edit input").clear()
    find(".edit input").send_keys("bolts", Keys.ENTER)
    firefox.go_back()
    until(lambda: not find("#sheet").is_displayed())
    firefox.refresh()
    assert find("#themes [href='#topic-5']").text == "bolts"

    find("#edits .primary").click()
    file = tmp_path / "edits.csv"
    until(lambda: file.exists() and file.stat().st_size)
    assert pl.read_csv(file)["topic", "name"].rows() == [(5, "bolts")]
