from pathlib import Path

import polars as pl
import pytest

import gistmap


def read(path):
    return pl.read_csv(path)


def test_code_review_and_teach(run, examples):
    survey = examples / "survey.csv"
    printed = run("topics", survey, "--coded", "codes", "--out", "one")
    assert "hadn't seen" in printed.out
    topics, codes, review = read("one/topics.csv"), read("one/codes.csv"), read("one/review.csv")
    assert codes.columns == ["text_id", *topics["name"]]
    assert codes["text_id"].to_list() == read(survey)["id"].to_list()
    assert list(codes.sum().row(0)[1:]) == topics["mentions"].to_list()
    assert read("one/agreement.csv")["note"][0] is None
    assert review.columns == ["text_id", "text", "codes"]
    assert len(review) == 50
    assert review["text_id"].min() > 60

    truth = read(survey)["all_codes"].gather(review["text_id"] - 1)
    review.with_columns(codes=truth.scatter(0, "Other").scatter(1, None)).write_csv("fixed.csv")
    printed = run("teach", "one/model", "fixed.csv", "--out", "two", "--texts", survey)
    assert "'Other'" in printed.err
    assert "own guesses" not in printed.err
    agreement = read("two/agreement.csv")
    assert agreement["coded"][0] == read("one/agreement.csv")["coded"][0] + 49
    assert read("two/texts.csv")["topic_name"][review["text_id"][0] - 1] == "Other"
    assert set(read("two/review.csv")["text_id"]) & set(review["text_id"]) == {review["text_id"][1]}
    assert gistmap.load("two/model").topics_["size"] == read("two/topics.csv")["size"].to_list()

    run("teach", "one/model", "fixed.csv", "--out", "three")
    assert read("three/agreement.csv").equals(agreement)
    run("label", "three/model", survey, "--out", "labels.csv")
    assert read("labels.csv")["topic"].equals(read("two/texts.csv")["topic"])


def test_a_workbooks_review_sheet_teaches(run, examples):
    run("topics", examples / "survey.csv", "--out", "one", "--format", "xlsx", "--no-report")
    run("teach", "one/model", "one/results.xlsx", "--out", "two", "--confirm")
    assert read("two/agreement.csv")["coded"][0] == 50


@pytest.mark.parametrize(
    ("content", "flags", "message"),
    [
        ("text,label\nFlat tyre,App\n", [], "--coded"),
        ("text,codes\nFlat tyre,\n", [], "No row has both"),
        ("text,codes\nFlat tyre,App\n", ["--coded", "text"], "both as the texts"),
        ("text,codes\nFlat tyre,App\n", ["--tone"], "needs --texts"),
    ],
)
def test_teach_says_what_is_wrong(run, coded, content, flags, message):
    coded.save("model")
    Path("coded.csv").write_text(content)
    assert message in run("teach", "model", "coded.csv", "--out", "out", *flags, status=2).err


def test_groups_count_every_code_and_no_excluded_topic(coded, survey):
    praise = coded.topics_["name"].index("General praise")
    result = gistmap.find_topics(
        survey, model=gistmap.edit(coded, exclude=[praise]), by=["city", "month"]
    )
    topics, groups = result.topics.to_polars(), result.groups.to_polars()
    assert topics["share"][praise] == 0
    assert topics["share"].sum() > 1
    assert result.texts["status"].count("excluded") == topics["size"][praise] > 0
    assert groups["by"].unique(maintain_order=True).to_list() == ["city", "month"]
    assert praise not in groups["topic"]
    cities = groups.filter(by="city")
    counted = topics["size"].sum() - topics["size"][praise]
    assert cities["total"][:2].sum() == counted < cities["texts"].sum()
    assert gistmap.edit(result.model, include=[praise]).topics_ == coded.topics_


def test_a_coded_model_labels_alike_on_dask(need, run, coded, texts):
    need("distributed")
    from distributed import LocalCluster

    coded.save("model")
    Path("parts").mkdir()
    pl.DataFrame({"text": texts[:40]}).write_csv("parts/a.csv")
    settings = {"processes": False, "host": "127.0.0.1", "protocol": "tcp://"}
    with LocalCluster(n_workers=1, dashboard_address=None, **settings) as cluster:
        run("label", "model", "parts", "--out", "out", "--scheduler", cluster.scheduler_address)
    (part,) = Path("out").glob("*.csv")
    assert read(part)["topic_name"].to_list() == coded.label(texts[:40])["topic_name"]


def test_edit_gives_a_language_model_the_question(run, model, chat_server):
    model.save("model")
    chat_server.replies.append(lambda _: f"Name: T{len(chat_server.requests)}")
    flags = "--llm-url", chat_server.url, "--llm-model", "tiny", "--column", "What went wrong?"
    run("edit", "model", *flags, "--out", "out")
    assert "answer: What went wrong?" in chat_server.requests[0][2]["messages"][-1]["content"]


def test_the_printed_summary_leaves_out_an_excluded_code(run, coded, examples):
    praise = coded.topics_["name"].index("General praise")
    gistmap.edit(coded, exclude=[praise]).save("model")
    flags = "--texts", examples / "survey.csv", "--score", "stars", "--no-report"
    printed = run("edit", "model", *flags, "--out", "out").out
    counted = read("out/topics.csv").filter(excluded=False)["size"].sum()
    assert printed.startswith(f"{counted} texts, sorted into 5 codes.")
    assert "General praise" not in printed
