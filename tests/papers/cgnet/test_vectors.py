import gzip

import numpy as np
import pytest

import gistmap.papers.cgnet.vectors
from gistmap import GistmapWarning, InputError
from gistmap.papers.cgnet.space import PhraseFinder, phrase_sequences
from gistmap.papers.cgnet.vectors import file_vectors, read_vectors

WANTED = {"bike", "größe", "自行车"}


@pytest.fixture(scope="module")
def fasttext(need):
    need("gensim")
    from gensim.models import FastText

    return FastText([["lock", *sorted(WANTED)]], vector_size=6, min_count=1, bucket=500, epochs=1)


@pytest.fixture(scope="module")
def files(fasttext, tmp_path_factory):
    from gensim.models.fasttext import save_facebook_model

    folder = tmp_path_factory.mktemp("vectors")
    for name in ("text.vec", "text.vec.gz", "binary.bin", "binary.bin.gz"):
        fasttext.wv.save_word2vec_format(str(folder / name), binary="binary" in name)
    fasttext.wv.save_word2vec_format(str(folder / "glove.txt"), write_header=False)
    save_facebook_model(fasttext, str(folder / "fasttext.bin"))
    return folder


@pytest.mark.parametrize(
    "name", ["text.vec", "text.vec.gz", "binary.bin", "binary.bin.gz", "glove.txt", "fasttext.bin"]
)
def test_each_format_reads_as_gensim_wrote_it(fasttext, files, name):
    found = read_vectors(files / name, WANTED)
    assert set(found) == WANTED
    for word, vector in found.items():
        assert vector == pytest.approx(fasttext.wv[word], abs=1e-6)


def test_a_fasttext_model_gives_unseen_words_a_vector(fasttext, files):
    found = read_vectors(files / "fasttext.bin", {"bikés"})
    assert found["bikés"] == pytest.approx(fasttext.wv["bikés"], abs=1e-6)


def test_binary_rows_may_end_in_a_line_break_and_straddle_reads(tmp_path, monkeypatch):
    monkeypatch.setattr("gistmap.papers.cgnet.vectors._LONGEST_LINE", 7)
    rows = (word + np.array([n, 2], "<f4").tobytes() for n, word in enumerate([b"van ", b"bike "]))
    (tmp_path / "v").write_bytes(b"2 2\n" + b"\n".join(rows) + b"\n")
    assert read_vectors(tmp_path / "v", WANTED)["bike"].tolist() == [1, 2]


@pytest.mark.parametrize("name", ["text.vec", "text.vec.gz", "binary.bin", "fasttext.bin"])
@pytest.mark.parametrize("share", [0.01, 0.3])
def test_a_file_that_is_cut_off_is_refused(files, tmp_path, name, share):
    content = (files / name).read_bytes()
    (tmp_path / name).write_bytes(content[: int(share * len(content))])
    with pytest.raises(InputError, match="can't be read as word vectors"):
        read_vectors(tmp_path / name, WANTED)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"id,text\n1,hello\n", "first line"),
        (b"bike 1 nan\n", "NaN"),
        (b"van 1 2\nbike 1\n", "1 numbers instead of 2"),
        (gzip.compress(gistmap.papers.cgnet.vectors._FASTTEXT_MAGIC, mtime=0), "unpacked first"),
    ],
    ids=["table", "nan", "ragged", "packed"],
)
def test_other_files_are_refused_with_the_cause(tmp_path, content, cause):
    (tmp_path / "v").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        read_vectors(tmp_path / "v", WANTED)


def test_lower_case_wins_and_other_cases_stand_in(tmp_path):
    (tmp_path / "v").write_text("Bike 1 1\nbike 2 2\nParis 3 3\nPARIS 4 4\n")
    found = read_vectors(tmp_path / "v", {"bike", "paris"})
    assert {word: vector[0] for word, vector in found.items()} == {"bike": 2, "paris": 3}


def test_a_phrase_takes_its_own_entry_or_the_mean_of_its_words(tmp_path):
    (tmp_path / "v").write_text("bike 2 0\nlock 0 4\nnew_york 9 9\n")
    finder = PhraseFinder("ngrams", (2, 2), "en")
    corpus = phrase_sequences(["bike lock, odd thing, New York"], finder)
    with pytest.warns(GistmapWarning, match="1 phrase .* 'odd thing'"):
        kept, vectors = file_vectors(corpus, tmp_path / "v")
    assert (kept.vocabulary, vectors.tolist()) == (["bike lock", "new york"], [[1, 2], [9, 9]])
    with pytest.raises(InputError, match="none of the phrases"):
        file_vectors(phrase_sequences(["odd thing"], finder), tmp_path / "v")
