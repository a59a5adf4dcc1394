import json
import random

import numpy as np
import pytest
from safetensors.numpy import load_file

from gistmap import InputError
from gistmap.io.store import (
    PackedStrings,
    Saved,
    dumps,
    loads,
    pack_strings,
    read_saved,
    write_saved,
)

WORDS = ["café", "", "🚲"]
ARRAYS = {
    "weights": np.arange(12, dtype=np.float32).reshape(3, 4).T,
    "flags": np.array([True, False, True]),
    "none": np.zeros((0, 5), np.int64),
    "scalar": np.array(2.5),
    **pack_strings("words", WORDS),
}
DATA = {"names": WORDS, "share": 0.1 + 0.2, "seed": None}


@pytest.fixture
def folder(tmp_path):
    write_saved(tmp_path / "model", Saved("Thing", DATA, ARRAYS))
    return tmp_path / "model"


def opened(folder):
    with read_saved(folder) as saved:
        return saved


def test_the_round_trip(folder):
    saved = opened(folder)
    assert (saved.kind, saved.data) == ("Thing", DATA)
    assert list(PackedStrings("words", saved.arrays)) == WORDS
    for arrays in (saved.arrays, load_file(folder / "arrays.safetensors")):
        for name, array in ARRAYS.items():
            np.testing.assert_array_equal(arrays[name], array, strict=True)


def test_an_open_model_can_be_saved_over_itself(folder):
    (folder / "notes.txt").write_text("mine")
    old = opened(folder)
    write_saved(folder, old._replace(arrays={"weights": old.arrays["weights"] + 1}))
    assert (opened(folder).arrays["weights"][0, 0], old.arrays["weights"][0, 0]) == (1, 0)
    assert len(list(folder.iterdir())) == 3


def test_saving_replaces_no_one_elses_file(save, tmp_path):
    for name in ("file", "theirs/arrays.safetensors", "others/gistmap.json"):
        save('{"mine": true}', name)
        with pytest.raises(InputError, match=r"is a file|didn't write"):
            write_saved(tmp_path / name.split("/")[0], Saved("Thing", {}, {}))
        assert (tmp_path / name).read_text() == '{"mine": true}'


@pytest.mark.parametrize("name", ["gistmap.json", "arrays.safetensors"])
def test_a_file_that_is_cut_off_or_missing(folder, name):
    whole = (folder / name).read_bytes()
    for size in [*range(0, len(whole), 7), len(whole) - 1]:
        (folder / name).write_bytes(whole[:size])
        with pytest.raises(InputError, match=f"is cut off .{name}"):
            opened(folder)
    (folder / name).unlink()
    with pytest.raises(InputError, match=f"{name} is missing"):
        opened(folder)


@pytest.mark.parametrize("name", ["gistmap.json", "arrays.safetensors"])
def test_a_changed_bit_never_changes_a_model_silently(folder, name):
    whole, choose = (folder / name).read_bytes(), random.Random(0)
    for _ in range(200):
        changed = bytearray(whole)
        changed[choose.randrange(len(whole))] ^= 1 << choose.randrange(8)
        (folder / name).write_bytes(changed)
        try:
            assert opened(folder).data == DATA and name == "gistmap.json"
        except InputError as error:
            assert "Copy it again" in str(error) or "newer" in str(error)


def test_a_newer_format(folder):
    (folder / "gistmap.json").write_text('{"format": 99, "all else": "differs"}')
    with pytest.raises(InputError, match=r"newer format \(99\).*Upgrade gistmap"):
        opened(folder)


def test_a_header_that_a_tool_has_reformatted_still_opens(folder):
    header = json.loads((folder / "gistmap.json").read_text())
    text = json.dumps(header, indent=2, ensure_ascii=False)
    (folder / "gistmap.json").write_text(text, "utf-8-sig", newline="\r\n")
    assert opened(folder).data == DATA


def test_a_folder_beside_the_model_gets_a_hint(folder):
    for near in (folder.parent, folder / "gistmap.json"):
        with pytest.raises(InputError, match=r"Did you mean .*model\?"):
            opened(near)


def test_a_saved_goes_to_bytes_and_back():
    grid = np.arange(6, dtype=np.float32).reshape(2, 3).T
    again = loads(*dumps(Saved("Model", {"names": ["é"]}, {"grid": grid, "none": np.zeros(0)})))
    assert (again.kind, again.data) == ("Model", {"names": ["é"]})
    assert again.arrays["grid"].tolist() == grid.tolist()
    assert again.arrays["none"].shape == (0,)
    assert loads(*dumps(Saved("Model", {}, {}))).arrays == {}
