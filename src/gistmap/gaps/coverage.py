"""How well a shelf answers each text, from 0 to 1."""

import numpy as np

from gistmap.feedback import stage
from gistmap.matching.default import DefaultIndex
from gistmap.matching.state import Batch
from gistmap.numerics import Floats, Ints, blocks, group_means, serial_blas, steady_product
from gistmap.text.sentences import sentences

ANSWERED = 0.5
_PASSAGES_READ = 3
_TEXTS_AT_ONCE = 1024
_SENTENCE_SHARE = 0.6
# The support at which coverage is one half, and how fast it rises from there.
_MIDDLE = 0.45
_MIDDLE_WITHOUT_ENCODER = 0.35
_SOFTNESS = 0.05
# The usual support of a shelf of articles, and of one that echoes the texts' own wording.
_ECHO = (0.2, 0.4)
_ECHO_WITHOUT_ENCODER = (0.3, 0.5)
_HIGHEST_BAR = 0.28


def own_support(index: DefaultIndex, batch: Batch, relevance: Floats) -> Floats:
    """The evidence that each text is answered, with 0 for undecided.

    The matcher's relevance says whether a document is on the text's subject. The closest sentence
    says whether the shelf speaks to this very question.
    """
    texts = batch.texts
    if batch.vectors is None:
        return relevance - _MIDDLE_WITHOUT_ENCODER
    closest = np.empty(len(texts))
    with stage("Reading passages", len(texts)) as advance, serial_blas():
        for part in blocks(len(texts), _TEXTS_AT_ONCE):
            closest[part] = _closest_sentences(index, batch.vectors[part])
            advance(part.stop - part.start)
    return _SENTENCE_SHARE * closest + (1 - _SENTENCE_SHARE) * relevance - _MIDDLE


def pooled_coverage(
    support: Floats, clusters: Ints, topics: Ints, confidence: Floats, *, has_encoder: bool
) -> Floats:
    """From 0 to 1: each text's support, averaged with its fine cluster's and its topic's.

    One wording can miss a document by chance, but a whole topic can't. A text that fits its topic
    badly leans on it less.
    """
    of_cluster, of_topic = (group_means(support[:, None], at)[at, 0] for at in (clusters, topics))
    trust = np.minimum(1, 2 * confidence)
    pooled = (support + trust * (of_cluster + of_topic)) / (1 + 2 * trust)
    # A shelf in the texts' own words, such as a list of questions, comes close even to those that
    # it doesn't answer. There the bar rises. It never falls.
    usual = np.median(of_topic[topics >= 0])
    bar = np.interp(usual, _ECHO if has_encoder else _ECHO_WITHOUT_ENCODER, (0, _HIGHEST_BAR))
    return 1 / (1 + np.exp((bar - pooled) / _SOFTNESS))


def _closest_sentences(index: DefaultIndex, vectors: Floats) -> Floats:
    """Each text's highest cosine with a sentence of its closest passages."""
    assert index.encoder is not None and index.vectors is not None
    count = min(_PASSAGES_READ, len(index.vectors))
    nearest = np.vstack(
        [
            np.argpartition(-steady_product(vectors[part], index.vectors.T), count - 1)[:, :count]
            for part in blocks(len(vectors), 64)
        ]
    )
    flat: list[str] = []
    places = {}
    for number in np.unique(nearest).tolist():
        passage, start = index.shelf.passages[number], len(flat)
        flat += [passage[slice(*span)] for span in sentences(passage)]
        places[number] = range(start, len(flat))
    found = index.encoder.encode(flat, "sentences")
    return np.array(
        [
            (found[[at for number in row for at in places[number]]] @ vector).max(initial=0)
            for vector, row in zip(vectors, nearest.tolist(), strict=True)
        ]
    )
