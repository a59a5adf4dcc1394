"""CGNet's times (the paper's Table 5), and how training grows with the corpus.

All are processor times on one thread, with the phrases' vectors in the cache.
"""

import math
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from benchmarks.cgnet.protocol import judged_pairs
from benchmarks.cgnet.published import TABLE_5
from benchmarks.common import parser, print_table
from benchmarks.matching_sets import MatchSet, read_set
from gistmap import CGNet
from gistmap.encoders import Resources, choose_encoder
from gistmap.numerics import serial_blas
from gistmap.papers.cgnet.concepts import DOCUMENTS_A_BATCH, Training, learn_concepts, prepared
from gistmap.papers.cgnet.space import (
    PAPER_MIN_COUNT,
    PhraseFinder,
    phrase_sequences,
    within_limits,
)
from gistmap.papers.cgnet.transport import best_flow

_PAIRS = 200
_STEPS = 120
_STRIDES = (8, 4, 2, 1)


def report(data: Path, get: Callable) -> None:
    """`get(name, compute, *arguments)` computes a row, or recalls it."""
    rows = []
    for name, (epoch, pair) in TABLE_5.items():
        found = get(f"{name}/times", _times, read_set(data, name))
        rows.append(
            [
                name,
                f"{found['fit']:.1f}",
                f"{found['epoch']:.2f} ({epoch})",
                f"{found['pair']:.2f} ({pair})",
                f"{found['flow']:.2f}",
                f"{found['pot'] / found['flow']:.1f}×",
            ]
        )
    print_table(["Set", "Fit, s", "Epoch, s", "Pair, ms", "Its flow, ms", "Against POT"], rows)

    corpus = read_set(data, "scisumm2018")
    sizes = [get(f"scisumm2018/growth/{each}", _growth, corpus, each) for each in _STRIDES]
    words = np.log([size["words"] for size in sizes])
    slopes = [
        np.polyfit(words, np.log([size[n] for size in sizes]), 1)[0] for n in ("fit", "epoch")
    ]
    print_table(
        ["Papers", "Words", "Phrases", "Fit, s", "Epoch, s"],
        [
            *(
                [
                    *(f"{size[name]:,}" for name in ("papers", "words", "phrases")),
                    *(f"{size[name]:.2f}" for name in ("fit", "epoch")),
                ]
                for size in sizes
            ),
            ["Exponent of growth", "", "", *(f"{slope:.2f}" for slope in slopes)],
        ],
    )


def _times(corpus: MatchSet) -> dict[str, float]:
    texts = corpus.documents + corpus.queries
    epoch = _epoch_seconds(texts)
    model = CGNet(n_jobs=1)
    fit = _seconds(model.fit, corpus.documents, texts=corpus.queries)
    pairs = np.random.default_rng(0).permutation(judged_pairs(corpus))[:_PAIRS]
    pairs = [(corpus.queries[query], corpus.documents[document]) for query, document in pairs]
    space = model.index_.bags.space
    bags = [map(space.read, pair) for pair in pairs]
    problems = [(space.cosines(a, b), a.capacities, b.capacities) for a, b in bags]
    with serial_blas():
        flow, pot = (_milliseconds(solve, problems) for solve in (best_flow, _pot_flow))
    pair = _milliseconds(model.similarity, pairs)
    return {"fit": fit, "epoch": epoch, "pair": pair, "flow": flow, "pot": pot}


def _pot_flow(values: np.ndarray, supplies: np.ndarray, capacities: np.ndarray) -> np.ndarray:
    """Both sides weigh 1, so all of it may move, if a negative cosine costs nothing."""
    import ot

    return ot.emd(supplies, capacities, 1 - np.maximum(values, 0, dtype=float))


def _growth(corpus: MatchSet, stride: int) -> dict[str, float]:
    papers, model = corpus.documents[::stride], CGNet(n_jobs=1)
    return {
        "papers": len(papers),
        "words": sum(len(paper.split()) for paper in papers),
        "epoch": _epoch_seconds(papers),
        "fit": _seconds(model.fit, papers),
        "phrases": len(model.phrases_),
    }


def _epoch_seconds(texts: list[str]) -> float:
    """The mean of as many whole epochs as the loss needs to settle."""
    found = phrase_sequences(texts, PhraseFinder("words", (1, 1), "en"))
    corpus = within_limits(found, PAPER_MIN_COUNT, CGNet().max_df, 0)
    vectors = choose_encoder("auto", False, Resources(n_jobs=1)).encode(corpus.vocabulary)
    epochs = math.ceil(_STEPS * DOCUMENTS_A_BATCH / len(texts))
    with serial_blas():
        training = Training(epochs=epochs, max_steps=None)
        return _seconds(learn_concepts, prepared(vectors), corpus.counts(), training, 0) / epochs


def _seconds(work: Callable, *arguments, **keywords) -> float:
    start = time.process_time()
    work(*arguments, **keywords)
    return time.process_time() - start


def _milliseconds(work: Callable, cases: list[tuple]) -> float:
    work(*cases[0])  # Imports and compiles.
    return 1000 * np.mean([_seconds(work, *case) for case in cases])


if __name__ == "__main__":
    report(parser(__doc__).parse_args().data, lambda _, compute, *given: compute(*given))
