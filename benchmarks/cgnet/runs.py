"""Every method and variant, and the cells that hold their scores."""

import warnings
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.cgnet import baselines
from benchmarks.cgnet.protocol import MEASURES, Outcome, judged_pairs
from benchmarks.common import Cells
from benchmarks.matching_sets import MatchSet, read_set
from gistmap import CGNet, GistmapWarning, InputError

SEEDS = (0, 1, 2)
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
# Each undoes one repair, except the last, which takes the vectors from the corpus.
UNREPAIRED = (
    {"sharpness": 1},
    {"removed_components": None},
    {"normalize_capacities": False},
    {"exact_evidence": True},
    {"max_steps": None},
    {"encoder": "none"},
)


def spelled(settings: dict) -> str:
    return ", ".join(f"{name}={value!r}" for name, value in settings.items())


class Runs:
    """A cell holds one fit's scores of the judged pairs, so that measures can change freely."""

    def __init__(self, data: Path, minutes: float | None, bert_tokens: int) -> None:
        self.data, self.cells = data, Cells("cgnet", minutes)
        self._baselines = {
            "TF-IDF": baselines.tf_idf,
            f"BERT, {bert_tokens} tokens": partial(baselines.bert, tokens=bert_tokens),
            "WMD": baselines.wmd,
            "WRD": baselines.wrd,
            "DSHT": baselines.dsht,
            "TF-IDF, sublinear": partial(baselines.tf_idf, sublinear=True),
            "Matcher, no encoder": baselines.default_matcher,
        }

    def methods(self, name: str) -> dict[str, Outcome]:
        corpus = read_set(self.data, name)
        found = {"CGNet": self.cgnet(name), "CGNet, no concepts": self.cgnet(name, n_concepts=0)}
        for method, build in self._baselines.items():
            scores = self.cells.get(f"{name}/{method}", _baseline, corpus, build)
            found[method] = _measure(corpus, scores)
        return found

    def cgnet(self, name: str, **settings: object) -> Outcome | None:
        """The mean over the seeds, or None if the settings assign no phrase."""
        fits = self.fits(name, **settings)
        if any("error" in fit for fit in fits):
            return None
        outcomes = [_measure(read_set(self.data, name), fit["scores"]) for fit in fits]
        return Outcome(*(np.mean(column, axis=0) for column in zip(*outcomes, strict=True)))

    def fits(self, name: str, **settings: object) -> list[dict]:
        defaults = CGNet().get_params()
        settings = {key: value for key, value in settings.items() if value != defaults[key]}
        # Without concepts nothing is random, and the paper's whole schedule is 33 times the work.
        once = settings.get("n_concepts") == 0 or "max_steps" in settings
        corpus = read_set(self.data, name)
        return [
            self.cells.get(
                f"{name}/CGNet({spelled(settings)})/{seed}", _fit, corpus, settings, seed
            )
            for seed in (SEEDS[:1] if once else SEEDS)
        ]

    def each_seed(self, name: str, **settings: object) -> np.ndarray:
        """Seeds × figures."""
        corpus = read_set(self.data, name)
        return np.array(
            [_measure(corpus, f["scores"]).figures for f in self.fits(name, **settings)]
        )


def _baseline(corpus: MatchSet, build) -> list[float]:
    score = build(corpus)
    return [float(score(*pair)) for pair in judged_pairs(corpus).tolist()]


def _fit(corpus: MatchSet, settings: dict, seed: int) -> dict:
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
        "scores": [
            model.similarity(corpus.queries[query], corpus.documents[document])
            for query, document in judged_pairs(corpus)
        ],
    }


def _measure(corpus: MatchSet, values: list[float]) -> Outcome:
    scores = np.zeros(corpus.grades.shape)
    # Scores that differ by rounding alone are ties, as all are under a single concept.
    scores[tuple(judged_pairs(corpus).T)] = np.round(values, 9)
    return MEASURES[corpus.name](corpus, scores)
