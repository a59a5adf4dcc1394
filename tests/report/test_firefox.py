"""The main flows in a second browser. Playwright can't drive Debian's Firefox."""

import shutil

import pytest


@pytest.fixture
def firefox(need, tmp_path):
    need("marionette_driver")
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    need("Firefox", program is not None)
    from marionette_driver.marionette import Marionette

    # Firefox would otherwise look for its updates.
    prefs = {"network.dns.disabled": True}
    log = str(tmp_path / "firefox.log")
    browser = Marionette(bin=program, headless=True, port=0, prefs=prefs, gecko_log=log)
    browser.start_session()
    browser.timeout.implicit = 15
    yield browser
    browser.quit(in_app=False)
    browser.cleanup()


def test_open_search_and_go_back(firefox, findings, written):
    from marionette_driver import Wait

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
    assert find("#sheet h2").text == "locks"
    firefox.go_back()
    until(lambda: not find("#sheet").is_displayed())
