"""Vectors for phrases where no encoder gives them: from the corpus, or from a file."""

from itertools import pairwise
from pathlib import Path

import numpy as np

from gistmap.errors import InputError, listing
from gistmap.feedback import count_of, warn
from gistmap.numerics import Floats, main_directions
from gistmap.papers.cgnet.vector_files import read_vectors
from gistmap.papers.cgnet.vocabulary import keep_phrases
from gistmap.text.terms import TermSequences, inverse_frequency, tf_idf

_WINDOW, _STRIDE = 200, 100
_RANK = 128


def corpus_vectors(corpus: TermSequences, seed: int) -> Floats:
    """LSA over overlapping windows of the texts: phrases that share windows lie close."""
    windows = [
        corpus.ids[at : min(at + _WINDOW, end)]
        for start, end in pairwise(corpus.starts.tolist())
        for at in range(start, max(start + 1, end - _WINDOW + _STRIDE), _STRIDE)
    ]
    starts = np.cumsum([0, *map(len, windows)])
    counts = TermSequences(np.concatenate(windows), starts, corpus.vocabulary).counts()
    weighted = tf_idf(counts, inverse_frequency(corpus.counts()))
    directions, strengths = main_directions(weighted, _RANK, seed)
    return directions * strengths


def file_vectors(corpus: TermSequences, path: str | Path) -> tuple[TermSequences, Floats]:
    """The corpus without the phrases that the file lacks, and the vectors of the others.

    A phrase takes the file's entry for its words joined by "_", or else the mean of its words'.
    """
    split = [phrase.split(" ") for phrase in corpus.vocabulary]
    known = read_vectors(path, {name for words in split for name in (*words, "_".join(words))})
    rows = [
        [known[joined]]
        if (joined := "_".join(words)) in known
        else [known[word] for word in words if word in known]
        for words in split
    ]
    missing = [phrase for phrase, found in zip(corpus.vocabulary, rows, strict=True) if not found]
    if len(missing) == len(rows):
        raise InputError(
            f"{path} has a vector for none of the phrases, such as {listing(missing)}. "
            "Give vectors for the texts' language."
        )
    if missing:
        warn(
            f"Leaving out {count_of(len(missing), 'phrase')} that {path} has no vector for: "
            f"{listing(missing)}."
        )
    vectors = np.array([np.mean(found, axis=0) for found in rows if found], np.float32)
    return keep_phrases(corpus, np.array(list(map(bool, rows)))), vectors
