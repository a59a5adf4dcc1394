"""Vectors for phrases where no encoder gives them: from the corpus, or from a file."""

from pathlib import Path

import numpy as np

from gistmap.errors import InputError, listing
from gistmap.feedback import count_of, warn
from gistmap.numerics import Floats
from gistmap.papers.cgnet.vector_files import read_vectors
from gistmap.papers.cgnet.vocabulary import keep_phrases
from gistmap.retrieval import lsa
from gistmap.retrieval.postings import count_terms
from gistmap.text.terms import TermSequences, inverse_frequency


def corpus_vectors(corpus: TermSequences, seed: int) -> Floats:
    """Vectors by the default matcher's rule: phrases that share windows of text lie close."""
    _, begins, ends = lsa.windows(corpus.starts)
    in_windows = count_terms(corpus.ids, begins, ends, len(corpus.vocabulary))
    idf = inverse_frequency(corpus.counts())
    directions, strengths = lsa.term_directions(in_windows, idf, seed)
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
