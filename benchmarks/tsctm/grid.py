"""Which fits the tables need, and how each is made."""

from typing import NamedTuple

from benchmarks.tsctm import measures
from benchmarks.tsctm.corpora import SETS, read_corpus, read_views
from benchmarks.tsctm.runs import fit_ours, fit_peer

ABLATIONS = ["traditional", "no-negatives", "no-positives"]
COUNTS = [50, 100]
PLOTTED = "googlenews", 50


class Cell(NamedTuple):
    """`model` is "ProdLDA", one of TSCTM's schedules, or an ablation on the fast schedule."""

    corpus: str
    topics: int
    model: str
    augmented: bool = False
    seed: int = 0

    def name(self, options):
        model = f"ProdLDA-{options.baseline_steps}" if self.model == "ProdLDA" else self.model
        return f"{self.corpus} K={self.topics} {model} {self.augment(options)} seed={self.seed}"

    def augment(self, options):
        if not self.augmented:
            return None
        return "both" if options.contextual or self.corpus == "googlenews" else "wordnet"


def cells(seeds):
    """In order of worth, so that a run that is cut short has the main results."""

    def rows(counts, models, augmented, seeds=(0,)):
        return [
            Cell(corpus, topics, model, augmented, seed)
            for seed in seeds
            for topics in counts
            for corpus in reversed(SETS)
            for model in models
        ]

    both, later = ["fast", "ProdLDA"], range(1, seeds)
    return [
        *rows([50], ["fast"], False, range(seeds)),
        *rows([50], ["paper", "ProdLDA"], False),
        *rows([50], [*both, *ABLATIONS], True),
        *rows([100], both, False),
        *rows([100], both, True),
        *rows([100], ABLATIONS, True),
        *rows([50], ["fast"], True, later),
        *rows([100], ["fast"], False, later),
        *rows([100], ["fast"], True, later),
        *rows(COUNTS, ABLATIONS, True, later),
    ]


def compute(cell, options):
    corpus = read_corpus(options.data, cell.corpus)
    views = read_views(options.data, cell.corpus, cell.augment(options)) if cell.augmented else []
    if cell.model == "ProdLDA":
        settings = {"hidden": 100, "batch": 200, "rate": 0.01, "steps": options.baseline_steps}
        fit, _ = fit_peer(
            options.peers, corpus, views, model="ProdLDA", topics=cell.topics, **settings
        )
    else:
        fit = fit_ours(
            corpus,
            views,
            n_topics=cell.topics,
            schedule="paper" if cell.model == "paper" else "fast",
            ablation=cell.model if cell.model in ABLATIONS else None,
            random_state=cell.seed,
        )
    found = measures.quality(corpus, fit)
    if cell.model in ("fast", "ProdLDA"):
        if not views:
            return found | measures.classification(corpus, fit)
        found |= measures.view_similarity(corpus, fit, views)
        if (cell.corpus, cell.topics) == PLOTTED and cell.seed == 0:
            found |= measures.layout(corpus, fit, views)
    return found
