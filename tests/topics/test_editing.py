import numpy as np
import pytest

import gistmap
from gistmap import InputError, edit
from gistmap.io import read_table
from gistmap.topics.revise.editing import edits_of


def test_a_merge_keeps_the_first_id_and_leaves_the_model_alone(model, texts):
    before = model.labels_.copy()
    merged = edit(model, merge=[[3, 1]], rename={3: "Mine"})
    assert np.array_equal(merged.predict(texts), np.where(before == 1, 3, before))
    assert np.array_equal(merged.labels_, merged.predict(texts))
    assert merged.topics_.to_polars().filter(topic=3)["name"].item() == "Mine"
    assert np.array_equal(model.predict(texts), before)


def test_one_name_on_two_topics_merges_them(model):
    assert 5 not in edit(model, rename={2: "Same", 5: "same"}).topics_["topic"]


def test_a_split_touches_one_topic_and_never_reuses_an_id(model):
    last = max(model.topics_["topic"])
    split = edit(edit(model, merge=[[1, last]]), split=[0])
    assert set(split.labels_[model.labels_ == 0]) == {0, last + 1}
    others = ~np.isin(model.labels_, [0, last])
    assert np.array_equal(split.labels_[others], model.labels_[others])


def test_a_dropped_topics_texts_become_unsure(model, texts):
    labels = edit(model, drop=[2]).label(texts).to_polars()
    assert 2 not in labels["topic"]
    assert set(labels.filter(model.labels_ == 2)["status"]) == {"unsure"}


@pytest.mark.parametrize("count", [1, 5, 30])
def test_a_recut_nests(model, count):
    recut = edit(model, n_topics=count)
    assert len(set(recut.topics_["name"])) == count
    pairs = set(zip(model.labels_, recut.labels_, strict=True))
    assert len(pairs) == max(count, len(model.topics_))


def test_edits_survive_saving_merging_and_updating(model, texts, tmp_path):
    text = texts[int(np.argmax(model.labels_ == 0))]
    edit(model, move={text: 4}, rename={6: "Mine"}, themes={6: "Ours"}).save(tmp_path / "model")
    later = gistmap.update(edit(gistmap.load(tmp_path / "model"), merge=[[6, 4]]), texts[:100])
    [row] = later.label(text)
    assert (row.topic, row.topic_name, row.status) == (6, "Mine", "ok")
    assert later.topics_.to_polars().filter(topic=6)["theme"].item() == "Ours"


@pytest.mark.parametrize(
    ("edits", "message"),
    [
        ({"drop": [999]}, "no topic 999"),
        ({"merge": [1, 2]}, "lists of topic ids"),
        ({"rename": {0: " "}}, "blank"),
        ({"drop": [1], "merge": [[0, 1]]}, "both dropped and kept"),
        ({"n_topics": 5000}, "at most"),
        ({"split": {0: 500}}, "can't split"),
        ({"move": {"n/a": 0}}, "can't be moved"),
    ],
)
def test_a_wrong_edit_is_refused(model, edits, message):
    with pytest.raises(InputError, match=message):
        edit(model, **edits)


def test_a_file_of_edits(tmp_path):
    path = tmp_path / "edits.csv"
    lines = ["topic,name,action,text", "0,Locks,,", "1,,merge 0,", "2,,split 3,", "3,,drop,"]
    path.write_text("\n".join([*lines, "4,,,my bike"]))
    assert edits_of(read_table(path), range(5))._asdict() == {
        "rename": {0: "Locks"},
        "merge": [[0, 1]],
        "split": {2: 3},
        "drop": [3],
        "exclude": [],
        "include": [],
        "move": {"my bike": 4},
        "themes": {},
        "n_topics": None,
    }
    with pytest.raises(InputError, match=r"line 6: the model has no topic '4'"):
        edits_of(read_table(path), range(4))


@pytest.mark.parametrize("edits", [{"drop": 3}, {"split": 3}, {"rename": ["Mine"]}])
def test_an_edit_of_the_wrong_shape_names_its_argument(model, edits):
    with pytest.raises(InputError, match=f"{next(iter(edits))} takes a"):
        edit(model, **edits)


def test_a_path_in_place_of_a_model_points_to_load():
    for call in (edit, lambda path: gistmap.update(path, ["a text"])):
        with pytest.raises(InputError, match=r"gistmap\.load"):
            call("topics/model")


def test_the_input_columns_of_labelled_texts_are_not_edits(tmp_path):
    path = tmp_path / "texts.csv"
    rows = "name,action,{},topic,topic_name,status\nAna,call,My lock,2,locks,ok\n"
    path.write_text(rows.format("text"))
    edits = edits_of(read_table(path), [2])._asdict()
    assert {kind: given for kind, given in edits.items() if given} == {"move": {"My lock": 2}}
    path.write_text(rows.format("comment"))
    with pytest.raises(InputError, match="call their column `text`"):
        edits_of(read_table(path), [2])


def test_an_action_beside_a_text_is_not_passed_over(tmp_path):
    path = tmp_path / "edits.csv"
    path.write_text("topic,action,text\n2,move,My lock\n2,split,My card\n")
    with pytest.raises(InputError, match=r"line 3.*'split' its own line"):
        edits_of(read_table(path), [2])
