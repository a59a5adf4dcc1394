"""The review queue, the probabilities behind it, and readers other than people."""

import json

import numpy as np
import polars as pl
import pytest

import gistmap
from gistmap import GistmapWarning, InputError
from gistmap.chat import Chat
from gistmap.decisions import Decision, random_order
from gistmap.io import read_table
from gistmap.project.reviews import tone_decisions
from gistmap.topics.coding.review import code_by_model


@pytest.fixture
def project(texts, themes, tmp_path):
    codes = [theme if row % 6 == 0 else None for row, theme in enumerate(themes.tolist())]
    gistmap.find_topics(texts, coded=codes).write(tmp_path / "project", report=False)
    return gistmap.open_project(tmp_path / "project")


def answer(project, rows, themes, source="person"):
    keys = project.rows.keys.tolist()
    project.record([Decision("codes", keys[row], [str(themes[row])], source) for row in rows])
    return project.findings()[0]


def test_a_fifth_of_a_review_is_the_start_of_the_random_order(project):
    (findings,) = project.findings()
    review, order = findings.review, random_order(project.rows.keys, 0).tolist()
    uncoded = [row for row in order if row % 6 and findings.fit.row_topics[row] >= 0]
    assert review["position"].n_unique() == 50
    assert review.filter("is_random")["position"].to_list() == uncoded[:10]
    assert 4 <= review["is_random"][:25].sum() <= 6
    for row in review.iter_rows(named=True):
        assert row["topics"][0] == row["suggestions"][0]


def test_one_review_is_enough_to_correct_the_shares(texts, themes, tmp_path):
    names = sorted(set(themes.tolist()))
    gistmap.find_topics(texts, codebook=names).write(tmp_path / "project", report=False)
    project = gistmap.open_project(tmp_path / "project")
    (first,) = project.findings()
    assert not first.tables["topics"]["corrected"].any()
    second = answer(project, first.review["position"], themes)
    assert second.tables["topics"]["corrected"].all()
    assert first.review["is_random"].sum() > 30 > second.review["is_random"].sum()


def test_a_coded_rows_probabilities_dont_see_its_code(project, themes):
    fit = project.findings()[0].fit
    names = [topic.name for topic in fit.state.topics]
    row = next(row for row in range(len(themes)) if 0.8 < (fit.texts["confidence"][row] or 0) < 1)
    wrong = names.index(str(themes[row])) - 1
    after = answer(project, [row], {row: names[wrong]}).fit
    assert after.row_mentions.toarray()[row, wrong]
    before, now = (each.row_probabilities.toarray()[row] for each in (fit, after))
    assert now == pytest.approx(before, abs=0.1)


def test_a_models_codes_teach_but_prove_nothing(project, themes):
    (before,) = project.findings()
    after = answer(project, before.review["position"], themes, "model")
    assert len(after.fit.state.lessons) == len(before.fit.state.lessons) + 50
    assert after.tables["agreement"]["coded"].equals(before.tables["agreement"]["coded"])
    assert after.figures.random_rows == before.figures.random_rows
    assert after.outlook.f1 > before.outlook.f1
    assert after.outlook.gain < before.outlook.gain
    drawn = (each.review.filter("is_random")["position"].to_list() for each in (before, after))
    assert next(drawn) == next(drawn)


def test_agreement_leaves_out_hard_rows_once_it_can(project, themes):
    findings = answer(project, project.findings()[0].review["position"], themes)
    assert "leaves out the 40 coded rows" in findings.tables["agreement"]["note"][0]


def reader(texts, themes):
    theme_of = dict(zip(texts, themes, strict=True))

    def reply(question):
        asked = json.loads(question)
        theme = theme_of.get(asked["answer"])
        found = [
            code["number"]
            for code in asked["codes"]
            if code["name"] == theme or asked["answer"] in code.get("examples", ())
        ]
        return json.dumps({"codes": found})

    return reply


def test_a_language_model_codes_within_its_budget(project, chat_server, texts, themes):
    chat_server.replies.append(reader(texts, themes))
    with pytest.warns(GistmapWarning, match="Sending up to 12 answers"):
        coded = dict(code_by_model(project.findings()[0].fit, "", Chat(chat_server.url, "m"), 12))
    assert (len(coded), len(chat_server.requests)) == (12, 12 + 5)
    assert all(row % 6 for row in coded)
    assert np.mean([names == [themes[row]] for row, names in coded.items()]) > 0.6


@pytest.mark.parametrize("codes", [[1], [1, 2, 3, 4, 5], [], [99]])
def test_a_language_model_that_cant_read_is_refused(project, chat_server, codes):
    chat_server.replies.append(lambda _: json.dumps({"codes": codes}))
    with pytest.warns(GistmapWarning) as caught:
        assert not list(
            code_by_model(project.findings()[0].fit, "", Chat(chat_server.url, "m"), 12)
        )
    assert "control item" in str(caught[-1].message)


def test_a_tone_changed_in_the_table_stands(survey, tmp_path):
    gistmap.find_topics(survey, coded="codes", tone=True).write(tmp_path / "one", report=False)
    project = gistmap.open_project(tmp_path / "one")

    def decisions(tone):
        table = pl.read_csv(tmp_path / "one/mentions.csv")
        table.with_columns(table["tone"].scatter(3, tone)).write_csv(tmp_path / "fixed.csv")
        return tone_decisions(read_table(tmp_path / "fixed.csv"), project.findings()[0])

    with pytest.raises(InputError, match="'cross' is no tone"):
        decisions("cross")
    (decision,) = decisions(" Neutral")
    project.record([decision])
    project.record(
        [decision._replace(value=dict.fromkeys(decision.value, "positive"), source="agent")]
    )
    assert project.findings()[0].tables["mentions"]["tone"][3] == "neutral"
