"""The paper's three sets, preprocessed, with their augmented views."""

import json
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import sparse

from benchmarks.common import RESULTS, read_columns
from gistmap.papers.tsctm import contextual_views, wordnet_views
from gistmap.papers.tsctm.scorer import Vocabulary
from gistmap.text.cleaning import Cleaner

SETS = ["tagmynews", "agnews", "googlenews"]
AUGMENTERS = {"wordnet": wordnet_views, "contextual": contextual_views}
_VIEWS_AT_ONCE = 2000


class Corpus(NamedTuple):
    """`texts` is every row. `labels` and `counts` are of the rows that the preprocessing `kept`."""

    name: str
    texts: list[str]
    kept: np.ndarray
    labels: np.ndarray
    counts: sparse.csr_array
    vocabulary: Vocabulary


@cache
def read_corpus(data: Path, name: str) -> Corpus:
    columns = read_columns(data, name)
    _, requests = Cleaner().fit(columns["text"])
    vocabulary = Vocabulary.learn(requests.texts, requests.copies, "en")
    counts = vocabulary.counts(requests.texts)
    kept = np.flatnonzero((requests.of_row >= 0) & (counts.sum(axis=1)[requests.of_row] > 0))
    labels = np.array(columns["label"])[kept]
    return Corpus(name, columns["text"], kept, labels, counts[requests.of_row[kept]], vocabulary)


@cache
def read_views(data: Path, name: str, augment: str) -> list[list[str]]:
    """For "wordnet" or "both", a view of each row: the authors' own, or else ours."""
    columns = read_columns(data, name)
    return [
        columns.get(augmenter) or _made_once(read_corpus(data, name), augmenter)
        for augmenter in (AUGMENTERS if augment == "both" else [augment])
    ]


def _made_once(corpus: Corpus, augmenter: str) -> list[str]:
    path = RESULTS / f"tsctm-{corpus.name}-{augmenter}.json"
    known = json.loads(path.read_text()) if path.exists() else {}
    texts = corpus.vocabulary.cleaned(corpus.texts)
    missing = sorted(set(texts) - set(known), key=lambda text: (len(text), text))
    for start in range(0, len(missing), _VIEWS_AT_ONCE):
        part = missing[start : start + _VIEWS_AT_ONCE]
        known |= zip(part, AUGMENTERS[augmenter](part), strict=True)
        path.with_suffix(".part").write_text(json.dumps(known))
        path.with_suffix(".part").replace(path)
    return [known[text] for text in texts]
