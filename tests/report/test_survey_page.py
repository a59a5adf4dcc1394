"""Codes, ratings and tone, in Chromium."""

from dataclasses import replace

import pytest

from gistmap.report import Report


def test_the_ranking_counts_every_code_and_no_excluded_one(visit, survey):
    page = visit(survey())
    assert page.texts("#ranking .name") == ["helmets", "refundsRepeated text"]
    assert page.texts("#ranking .value b") == ["70%", "60%"]
    assert page.locator("#ranking .interval").count() == 2
    assert page.texts("#ranking .example")[1] == "6 of these are the same text: “Refund my payment”"
    assert page.texts("#themes li, #themes summary") == ["helmets14", "refunds12", "locksExcluded3"]
    page.locator("#ranking a").first.click()
    assert page.texts("#sheet .count") == ["14 texts"]


@pytest.mark.parametrize(
    ("high_is_good", "tone"), [(True, "lacking"), (False, "main"), (None, "dark")]
)
def test_only_a_clear_effect_on_the_rating_has_a_colour(visit, survey, high_is_good, tone):
    page = visit(survey(high_is_good=high_is_good), "#topic-1")
    assert page.texts("#rating li") == ["refunds−1.2mean 2.00", "helmets+0.3mean 4.00"]
    assert "stars is 3.20." in " ".join(page.texts("#rating .note")[0].split())
    bars = page.locator(".impact > :first-child")
    assert bars.evaluate_all("bars => bars.map(bar => bar.className)") == [tone, "level"]
    assert "by +0.3 (−0.1 to +0.7), which could be chance" in page.texts("#sheet")[0]


def test_tone_has_quotes_from_both_sides(visit, survey):
    page = visit(survey())
    assert page.texts("#tone .tone-split") == ["75% complain0% praise", "43% complain57% praise"]
    assert page.texts("#tone .complaints li") == ["Refund my payment 0", "Refund my payment 3"]
    assert page.texts("#tone .praise li") == ["Do you rent helmets 0"]
    page.get_by_label("Show only").select_option("Complaints")
    assert page.texts("#texts .count") == ["9 of 24 texts"]


def test_each_code_is_judged_in_words_if_it_has_enough_rows(visit, survey):
    page = visit(survey(agreement_errs_low=True))
    assert page.texts("#agreement tbody tr") == [
        "refunds1290%80%Reliable",
        "helmets1150%40%Unreliable",
        "locks3––Too few to judge",
    ]
    assert "picked for being hard" in page.texts("#agreement .note")[0]


def test_a_net_counts_a_text_once(visit, survey):
    page = visit(survey({"theme": ["all", "all", None]}))
    assert page.texts("#nets .name, #nets .value b") == ["all", "100%"]


def test_questions_share_a_page_and_a_sheets_address_names_its_own(visit, survey, tmp_path):
    best = replace(survey(), wording="Best?")
    worst = replace(survey({"name": ["delays", "hats", "keys"]}), wording="Worst?")
    Report([best, worst]).save(tmp_path / "both.html")
    page = visit(tmp_path / "both.html")
    page.get_by_role("button", name="Worst?").click()
    page.locator("#ranking a").first.click()
    assert page.url.endswith("#2/topic-1")
    page.reload()
    assert page.texts("#sheet h2, .questions [aria-pressed=true]") == ["Worst?", "hats"]
