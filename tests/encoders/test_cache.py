import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest

from gistmap import GistmapWarning
from gistmap.encoders import Resources, choose_encoder
from gistmap.encoders.encoder import VectorCache


def encoder(cache):
    return choose_encoder("auto", False, Resources(1, cache))


def execute(folder, statement):
    with closing(sqlite3.connect(folder / "vectors.sqlite")) as database, database:
        return database.execute(statement).fetchall()


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("GISTMAP_CACHE", str(tmp_path))


def fill(name, count=200):
    texts = [f"{name} {number}" for number in range(count)]
    VectorCache("encoder").write("", dict.fromkeys(texts, bytes(1536)))
    return texts


def test_it_stays_bounded_and_keeps_the_newest(tmp_path, monkeypatch):
    monkeypatch.setenv("GISTMAP_CACHE_MB", "1")
    batches = [fill(batch) for batch in range(20)]
    assert (tmp_path / "vectors.sqlite").stat().st_size < 1_500_000
    assert not VectorCache("encoder").read("", batches[0])
    assert len(VectorCache("encoder").read("", batches[-1])) == 200


def test_it_keeps_encoders_apart():
    assert not VectorCache("another").read("", fill("text"))


def test_it_is_shared_safely():
    with ThreadPoolExecutor(4) as pool:
        texts = [text for batch in pool.map(fill, range(12)) for text in batch]
    assert len(VectorCache("encoder").read("", texts)) == len(texts)


def test_damage_costs_only_a_warning(tmp_path):
    (tmp_path / "vectors.sqlite").write_bytes(b"not a database" * 100)
    with pytest.warns(GistmapWarning, match="without the vector cache"):
        assert encoder(cache=True).encode(["hello"]).shape == (1, 384)


def test_a_stopped_run_resumes(monkeypatch):
    monkeypatch.setattr("gistmap.encoders.encoder._CHARACTERS_A_STEP", 50)
    texts, seen = [f"message {number:02}" for number in range(20)], []
    resumed = encoder(cache=True)
    compute = resumed._compute

    def stopping(batch):
        if len(seen) == 9 and not stopped:
            raise KeyboardInterrupt
        seen.extend(batch)
        return compute(batch)

    resumed._compute, stopped = stopping, False
    with pytest.raises(KeyboardInterrupt):
        resumed.encode(texts)
    stopped = True
    resumed.encode(texts)
    assert seen == texts


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "damage",
    [
        "zeroblob(length(vector))",
        "substr(vector, 1, 100)",
        "(SELECT vector FROM vectors WHERE rowid = 2)",
        "NULL",
        "7",
        "CAST(x'ff' AS TEXT)",
    ],
)
def test_a_damaged_entry_is_encoded_again_and_mended(tmp_path, texts, damage):
    def encode():
        return encoder(True).encode_digests(
            texts[:9],
            "texts",
            "backwards",
            lambda given, _: [each[::-1].encode() for each in given],
        )

    vectors, digests = encode()
    execute(tmp_path, f"UPDATE vectors SET vector = {damage} WHERE rowid % 2")
    with pytest.warns(GistmapWarning, match="damaged"):
        again = encode()
    for found in (again, encode()):
        assert np.array_equal(found[0], vectors)
        assert found[1] == digests


def test_it_needs_no_shared_memory_which_a_network_share_lacks(tmp_path):
    texts = fill("text")
    assert execute(tmp_path, "PRAGMA journal_mode = WAL") == [("wal",)]
    assert len(VectorCache("encoder").read("", texts)) == 200
    assert execute(tmp_path, "PRAGMA journal_mode") == [("delete",)]
