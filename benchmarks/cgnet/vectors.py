"""Other word vectors for CGNet. Each is made once for a set, as a file for `CGNet(vectors=...)`."""

import zlib
from collections import Counter
from pathlib import Path

import numpy as np

from benchmarks.common import RESULTS
from benchmarks.matching_sets import MatchSet
from gistmap.encoders import Resources, choose_encoder
from gistmap.numerics import unit_rows
from gistmap.papers.cgnet.space import PhraseFinder
from gistmap.text.words import analyzer, tokens

# Half of CGNet's own limit, so that the file holds every word that it may ask for.
MIN_COUNT = 5
CONTEXTS = 4
CONTEXT_WORDS = 20
_find = PhraseFinder("words", (1, 1), "en").find


def subword_vectors(texts: list[str]) -> dict[str, np.ndarray]:
    """fastText's skip-gram with its usual settings, trained on the texts less their stop words."""
    from gensim.models import FastText

    # gensim reads only the first 10,000 words of a sentence.
    split = [_find(text) for text in texts]
    parts = [words[at : at + 10_000] for words in split for at in range(0, len(words), 10_000)]
    settings = {"alpha": 0.05, "sample": 1e-4, "bucket": 200_000, "min_count": MIN_COUNT}
    vectors = FastText(parts, sg=1, workers=1, **settings).wv
    return {word: vectors[word] for word in vectors.index_to_key}


def contextual_vectors(texts: list[str]) -> dict[str, np.ndarray]:
    """The mean of the encoder's states of a word, over a sample of the places where it stands."""
    contexts, wanted = _contexts(texts)
    encoder = choose_encoder("auto", False, Resources(n_jobs=1, cache=False))
    fold, sums = analyzer("en").fold, {}
    for first in range(0, len(contexts), 1000):
        batch = contexts[first : first + 1000]
        _, found = encoder.encode_tokens(batch)
        for text, begin, end in zip(batch, found.starts, found.starts[1:], strict=False):
            starts, states = found.spans[begin:end, 0], found.states[begin:end].astype(np.float32)
            for word, start, stop in tokens(text):
                if fold(word) in wanted:
                    pieces = unit_rows(states[(starts >= start) & (starts < stop)])
                    sums[fold(word)] = sums.get(fold(word), 0) + unit_rows(pieces.sum(axis=0))
    return sums


def _contexts(texts: list[str]) -> tuple[list[str], set[str]]:
    """Random stretches of the texts, until each frequent word is in enough of them."""
    totals = Counter(word for text in texts for word in _find(text))
    wanted = {word for word, count in totals.items() if count >= 2 * MIN_COUNT}
    stretches = [
        " ".join(words[at : at + CONTEXT_WORDS])
        for words in map(str.split, texts)
        for at in range(0, len(words), CONTEXT_WORDS)
    ]
    seen, chosen = Counter(), []
    for position in np.random.default_rng(0).permutation(len(stretches)):
        held = wanted.intersection(_find(stretches[position]))
        if any(seen[word] < CONTEXTS for word in held):
            seen.update(held)
            chosen.append(stretches[position])
    return chosen, wanted


KINDS = {"subword": subword_vectors, "contextual": contextual_vectors}


def vector_file(corpus: MatchSet, kind: str) -> Path:
    texts = corpus.documents + corpus.queries
    path = RESULTS / f"cgnet-{corpus.name}-{kind}-{zlib.crc32(''.join(texts).encode()):08x}.vec"
    if not path.exists():
        rows = [
            " ".join([word, *(f"{value:.5f}" for value in unit_rows(vector).tolist())])
            for word, vector in KINDS[kind](texts).items()
        ]
        path.with_suffix(".part").write_text("\n".join(rows) + "\n", encoding="utf-8")
        path.with_suffix(".part").replace(path)
    return path
