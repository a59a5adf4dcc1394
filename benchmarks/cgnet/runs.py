"""Every method and variant, and the cells that hold their scores."""

import warnings
from argparse import Namespace
from functools import cache, partial

import numpy as np

from benchmarks.cgnet import baselines
from benchmarks.cgnet.concept_project import read_concept_project
from benchmarks.cgnet.protocol import Outcome, judged_pairs, measure
from benchmarks.cgnet.vectors import vector_file
from benchmarks.common import Cells
from benchmarks.matching_sets import MatchSet, read_set
from gistmap import CGNet, GistmapWarning, InputError
from gistmap.numerics import serial_blas
from gistmap.papers.cgnet.space import earnings

VECTORS = {
    "Lone words": {},
    "Mean contextual": {"vectors": "contextual"},
    "Subword": {"vectors": "subword"},
    "The corpus's own": {"encoder": "none"},
}
CONCEPTS = {
    "No concepts": {"n_concepts": 0},
    "Mean": {},
    "Sum": {"capacities": "sum"},
    "Sum, γ = .99": {"capacities": "sum", "threshold": 0.99},
}
# The best of VECTORS × CONCEPTS that has concepts, on scisumm2018 and reviewers.
TUNED = {"encoder": "none", "capacities": "sum", "threshold": 0.99}
MODELS = {
    "CGNet": {},
    "CGNet, no concepts": {"n_concepts": 0},
    "Tuned": TUNED,
    "Tuned, no concepts": {"encoder": "none", "n_concepts": 0},
}
ABLATIONS = {
    "Without Sinkhorn": {"reconstruction": "mse"},
    "Without divergence": {"divergence_weight": 0},
    "Without evidence": {"evidence_weight": 0},
    "Without weight constraint": {"capacities": "ones"},
}
CONCEPT_COUNTS = (0, 1, 5, 10, 20, 30, 100)
PHRASE_LENGTHS = {
    "1": {},
    "2": {"phrases": "ngrams", "ngram_range": (2, 2)},
    "3": {"phrases": "ngrams", "ngram_range": (3, 3)},
    "1–2": {"phrases": "ngrams", "ngram_range": (1, 2)},
    "1–3": {"phrases": "ngrams", "ngram_range": (1, 3)},
    "nouns": {"phrases": "noun_phrases"},
}
# Each undoes one repair.
UNREPAIRED = (
    {"sharpness": 1},
    {"removed_components": None},
    {"normalize_capacities": False},
    {"exact_evidence": True},
    {"max_steps": None},
)


def spelled(settings: dict) -> str:
    return ", ".join(f"{name}={value!r}" for name, value in settings.items())


class Runs:
    """A cell holds one fit's scores of the judged pairs, so that measures can change freely."""

    def __init__(self, options: Namespace) -> None:
        self.options, self.cells = options, Cells("cgnet", options.minutes)
        self._baselines = {
            "TF-IDF": baselines.tf_idf,
            "TF-IDF, sublinear": partial(baselines.tf_idf, sublinear=True),
            "WMD": baselines.wmd,
            "WRD": baselines.wrd,
            "DSHT": baselines.dsht,
        }
        if tokens := options.bert_tokens:
            self._baselines[f"BERT, {tokens} tokens"] = partial(baselines.bert, tokens=tokens)
        # The set of the yes-or-no task.
        given = options.concept_project
        self.pairs = read_concept_project(options.data) if given else self.read("reviewers")

    def read(self, name: str) -> MatchSet:
        return read_set(self.options.data, name)

    def methods(self, corpus: MatchSet) -> dict[str, Outcome]:
        found = {name: self.cgnet(corpus, settings) for name, settings in MODELS.items()}
        for method, build in self._baselines.items():
            scores = self.cells.get(f"{corpus.name}/{method}", _baseline, corpus, build)
            found[method] = measure(corpus, scores)
        return found

    def cgnet(self, corpus: MatchSet, settings: dict, seeds: int | None = None) -> Outcome | None:
        """The mean over the seeds, or None if the settings assign no phrase."""
        fits = self.fits(corpus, settings, seeds)
        if any("error" in fit for fit in fits):
            return None
        outcomes = [measure(corpus, fit["scores"]) for fit in fits]
        return Outcome(*(np.mean(column, axis=0) for column in zip(*outcomes, strict=True)))

    def fits(self, corpus: MatchSet, settings: dict, seeds: int | None = None) -> list[dict]:
        defaults = CGNet().get_params()
        settings = {key: value for key, value in settings.items() if value != defaults[key]}
        # The encoder's vectors without concepts leave nothing random, and the paper's whole
        # schedule is 33 times the work.
        if settings == {"n_concepts": 0} or "max_steps" in settings:
            seeds = 1
        seeds = seeds or self.options.seeds or (5 if corpus.name == "scisumm2017" else 3)
        name = f"{corpus.name}/CGNet({spelled(settings)})"
        return [
            self.cells.get(f"{name}/{seed}", _fit, corpus, settings, seed) for seed in range(seeds)
        ]


def _baseline(corpus: MatchSet, build) -> list[float]:
    score = build(corpus)
    return [float(score(*pair)) for pair in judged_pairs(corpus).tolist()]


def _fit(corpus: MatchSet, settings: dict, seed: int) -> dict:
    if "vectors" in settings:
        settings = settings | {"vectors": vector_file(corpus, settings["vectors"])}
    model = CGNet(**settings, random_state=seed)
    try:
        with warnings.catch_warnings(record=True) as notices:
            warnings.simplefilter("always", GistmapWarning)
            model.fit(corpus.documents, texts=corpus.queries)
    except InputError as error:
        if "No phrase belongs" not in str(error):
            raise
        return {"error": str(error)}
    return {
        "phrases": len(model.phrases_),
        "assigned": sum(model.concepts_["size"]) / len(model.phrases_),
        "warnings": [str(each.message) for each in notices if each.category is GistmapWarning],
        "concepts": model.concepts_["phrases"],
        "scores": _similarities(model, corpus),
    }


def _similarities(model: CGNet, corpus: MatchSet) -> list[float]:
    """`model.similarity` of the judged pairs, with each text read only once."""
    space = model.index_.bags.space
    read = cache(space.read)
    pairs = [(read(corpus.queries[a]), read(corpus.documents[b])) for a, b in judged_pairs(corpus)]
    with serial_blas():
        return [float(earnings(space.cosines(*pair), *pair).sum()) for pair in pairs]
