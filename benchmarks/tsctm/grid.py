"""Which fits the tables need, and how each is made."""

from itertools import product
from typing import NamedTuple

from benchmarks.tsctm import measures
from benchmarks.tsctm.corpora import SETS, read_corpus, read_views
from benchmarks.tsctm.runs import fit_ours, fit_peer

ABLATIONS = ["traditional", "no-negatives", "no-positives"]
VARIANTS = {
    "TSCTM": {},
    "paper schedule": {"schedule": "paper"},
    "paper schedule, no-contrast": {"schedule": "paper", "ablation": "no-contrast"},
    "paper loss": {"paper_loss": True},
    **{name: {"ablation": name} for name in ["no-contrast", *ABLATIONS]},
}
# A text of five words can't repay the whole KL term, so the model learns to give every text the
# prior. The second keeps that term: it suits longer texts, and its collapse checks the measures.
PRODLDA = {
    "ProdLDA": {"kl_weight": 0.1, "rate": 0.005, "steps": 6000},
    "ProdLDA, whole KL": {"rate": 0.01, "steps": 1200},
}
RIVALS = ["ProdLDA", "no-contrast"]
COLUMNS = list(product(SETS, [50, 100]))
PLOTTED = "googlenews", 50


class Cell(NamedTuple):
    """`model` is in PRODLDA or in VARIANTS, which use the fast schedule unless they say."""

    corpus: str
    topics: int
    model: str
    augmented: bool = False
    seed: int = 0

    def name(self, options):
        views = self.augment(options)
        return f"{self.corpus} K={self.topics} {self.model} views={views} seed={self.seed}"

    def augment(self, options):
        if not self.augmented:
            return None
        return "both" if options.contextual or self.corpus == "googlenews" else "wordnet"


def cells(seeds):
    """In order of worth, so that a run that is cut short has the main results."""

    def rows(topics, models, augmented, seeds=seeds):
        return [
            Cell(corpus, topics, model, augmented, seed)
            for corpus in reversed(SETS)
            for model in models
            for seed in range(seeds)
        ]

    pair = ["TSCTM", "no-contrast"]
    return [
        *rows(50, pair, False),
        *rows(50, PRODLDA, False, 1),
        *rows(50, ["paper schedule", "paper schedule, no-contrast"], False),
        *rows(50, ["paper loss"], False),
        *rows(50, [*pair, "paper loss"], True),
        *rows(50, ABLATIONS, True),
        *rows(100, pair, False),
        *rows(100, [*pair, *ABLATIONS], True),
        *rows(50, ["ProdLDA"], True, 1),
        *rows(100, ["ProdLDA"], False, 1),
        *rows(100, ["ProdLDA"], True, 1),
    ]


def compute(cell, options):
    corpus = read_corpus(options.data, cell.corpus)
    views = read_views(options.data, cell.corpus, cell.augment(options)) if cell.augmented else []
    if cell.model in PRODLDA:
        settings = {"topics": cell.topics, "hidden": 100, "batch": 200} | PRODLDA[cell.model]
        fit, _ = fit_peer(options.peers, corpus, views, model="ProdLDA", **settings)
    else:
        settings = {"schedule": "fast"} | VARIANTS[cell.model]
        fit = fit_ours(corpus, views, n_topics=cell.topics, random_state=cell.seed, **settings)
    found = measures.quality(corpus, fit)
    if cell.model in ["TSCTM", *RIVALS]:
        if not views:
            return found | measures.classification(corpus, fit)
        found |= measures.view_similarity(corpus, fit, views)
        if (cell.corpus, cell.topics) == PLOTTED and cell.seed == 0:
            found |= measures.layout(corpus, fit, views)
    return found
