"""A file gives the same rows, whatever the size of the blocks and chunks that it is read in."""

import json
import random

import polars as pl
import pytest

from gistmap import InputError
from gistmap.io import read_chunks, read_texts

PIECES = ["lock", "café", "a, b", 'a 26" wheel', "two\nlines", "🚲", "crlf\r\nhere", "long " * 80]


def some_texts(count, pieces=PIECES):
    choose = random.Random(count).choices
    return [f"Text {at} says " + " ".join(choose(pieces, k=3)) + "." for at in range(count)]


@pytest.fixture(params=["csv", "utf-16", "old Mac", "txt", "jsonl", "parquet", "xlsx"])
def sample(request, save, save_workbook, tmp_path):
    kind = request.param
    texts = some_texts(150, PIECES if kind not in ("txt", "xlsx") else PIECES[:4])
    texts[40] = texts[41] = texts[99] = ""
    rows = [["id", "message"], *([str(at + 1), text] for at, text in enumerate(texts))]
    frame = pl.DataFrame(rows[1:], rows[0], orient="row")
    frame.write_parquet(tmp_path / "t.parquet", row_group_size=16)
    path = {
        "csv": lambda: save([["A title"], [], *rows[:70], rows[0], [], *rows[70:]]),
        "utf-16": lambda: save(rows, encoding="utf-16", delimiter="\t"),
        "old Mac": lambda: save(rows, lineterminator="\r", quoting=1),
        "txt": lambda: save("\r\n".join(texts) + "\r\n\r\n", "t.txt"),
        "jsonl": lambda: save("\n".join(map(json.dumps, frame.to_dicts())), "t.jsonl"),
        "parquet": lambda: tmp_path / "t.parquet",
        "xlsx": lambda: save_workbook(Data=rows),
    }[kind]()
    return path, texts


@pytest.mark.parametrize("rows", [7, 1000])
def test_chunks_agree_with_the_whole(sample, rows, request):
    path, texts = sample
    whole = read_texts(path)
    request.getfixturevalue("small_blocks")
    chunks = list(read_chunks(path, rows))
    assert [text for chunk in chunks for text in chunk.texts] == whole.texts == texts
    assert [each for chunk in chunks for each in chunk.ids] == [str(n) for n in range(1, 151)]
    assert {len(chunk.texts) for chunk in chunks[:-1]} <= {rows}
    assert pl.concat([chunk.frame for chunk in chunks]).equals(whole.frame)
    assert pl.concat([chunk.lines for chunk in chunks]).to_list() == whole.lines.to_list()


def test_the_first_chunk_comes_before_the_files_end_is_read(save, small_blocks):
    chunks = read_chunks(save([["id", "text"], *enumerate(some_texts(300)), [1, 2, 3]]), 10)
    assert next(chunks).texts == some_texts(300)[:10]
    with pytest.raises(InputError, match="has 3 cells"):
        list(chunks)


def test_an_id_from_an_earlier_chunk_is_a_duplicate(save):
    first, second = read_chunks(save("id,text\na,One\nb,Two\nc,Three\na,Four\n"), 2)
    assert first.ids == ["a", "b"]
    with pytest.raises(InputError, match="duplicate ids in column 'id': 'a'"):
        second.ids  # noqa: B018
