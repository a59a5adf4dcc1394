import sys
import zipfile

import pytest

from gistmap import InputError
from gistmap.papers.tsctm import contextual_views, wordnet_views
from gistmap.papers.tsctm.augmenters import Masking

TINY_WORDNET = {
    "index.noun": "  1 A licence line\nmouse n 1 1 @ 1 0 00000001\nbike n 1 0 1 0 00000002\n",
    "data.noun": "00000001 05 n 02 mouse 0 pointing_device 0 000 | a\n"
    "00000002 06 n 02 Bike 0 push-bike(p) 0 000 | b\n",
    "noun.exc": "mice mouse\n",
} | {
    file: ""
    for name in ("verb", "adj", "adv")
    for file in (f"index.{name}", f"data.{name}", f"{name}.exc")
}


@pytest.fixture
def folder(tmp_path):
    for name, content in TINY_WORDNET.items():
        (tmp_path / name).write_text(content)
    return tmp_path


@pytest.mark.parametrize(("length", "changes"), [(0, 0), (1, 1), (4, 2), (10, 3), (90, 10)])
def test_three_words_in_ten_are_chosen(length, changes):
    masking = Masking("word, " * length, "seed")
    view = masking.filled(["new"] * len(masking.chosen))
    assert view.count("new") == changes and view.replace("new", "word") == masking.text


def test_synonyms_come_from_base_forms(folder):
    assert wordnet_views(["The bike!", "quokka", None], folder=folder) == [
        "The push bike!",
        "quokka",
        "",
    ]
    for word, expected in [
        ("mice", {"mouse", "pointing device"}),
        ("bikes", {"Bike", "push bike"}),
    ]:
        views = {wordnet_views(word, folder=folder, random_state=seed)[0] for seed in range(9)}
        assert views == expected


def test_wordnet_may_be_nltks_archive(tmp_path, monkeypatch):
    with zipfile.ZipFile(tmp_path / "wordnet.zip", "w") as archive:
        for name, content in TINY_WORDNET.items():
            archive.writestr(f"wordnet/{name}", content)
    monkeypatch.setenv("WNSEARCHDIR", str(tmp_path / "wordnet.zip"))
    assert wordnet_views("mouse") == ["pointing device"]


def test_a_missing_or_damaged_wordnet_names_the_fix(folder):
    with pytest.raises(InputError, match=r"wasn't found at.*wordnet-base"):
        wordnet_views("bike", folder=folder / "absent")
    (folder / "data.noun").write_text("")
    with pytest.raises(InputError, match="damaged"):
        wordnet_views("bike", folder=folder)
    (folder / "data.noun").unlink()
    with pytest.raises(InputError, match=r"no readable data\.noun"):
        wordnet_views("bike", folder=folder)


def test_the_real_wordnet(wordnet):
    views = wordnet_views(["a physician", "the car", "a physician"])
    assert views[0] == views[2] == wordnet_views("a physician")[0]
    assert views[0][2:] in {"doctor", "doc", "MD", "Dr.", "medico"}


@pytest.fixture
def torch(need):
    need("torch")
    need("transformers")


def test_the_language_model_proposes_words_that_fit(torch):
    days = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]
    texts = ["We meet on " + ", ".join(days) + ".", "", "[MASK] it", "rain and snow. " * 70 + "fog"]
    views = contextual_views(texts, n_jobs=1)
    assert views == contextual_views(texts, n_jobs=2)
    changed = [
        [(old, new) for old, new in zip(text.split(), view.split(), strict=True) if old != new]
        for text, view in zip(texts, views, strict=True)
    ]
    assert list(map(len, changed)) == [3, 0, 1, 10]
    assert any(new.strip(",.") in days for _, new in changed[0])
    assert not any("##" in view for view in views)


def test_insertion_keeps_every_word(torch):
    text = "my parcel has still not arrived"
    view = contextual_views(text, action="insert")[0].split()
    rest = iter(view)
    assert len(view) == 8 and all(word in rest for word in text.split())


def test_a_folder_without_a_model_is_refused(torch, tmp_path):
    with pytest.raises(InputError, match="as a masked language model"):
        contextual_views("late parcel", model=tmp_path)


def test_the_extra_is_named_when_it_is_missing(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(InputError, match="'torch' extra"):
        contextual_views("late parcel")
