"""The paper's three tasks. A measure gives figures, and one value a unit for Wilcoxon's test."""

from typing import NamedTuple

import numpy as np
from scipy.stats import wilcoxon

from benchmarks.matching_sets import DRAWS, MatchSet, candidates, pairwise_loss, rankings
from gistmap import metrics

MATCH_GRADE = 4


class Outcome(NamedTuple):
    figures: np.ndarray
    units: np.ndarray


def judged_pairs(corpus: MatchSet) -> np.ndarray:
    """The (query, document) pairs that the set's measure looks at, by document."""
    needed = ~np.isnan(corpus.grades)
    if corpus.name == "scisumm2018":
        needed[:] = False
        for draw in range(DRAWS):
            for query, among in enumerate(candidates(corpus, draw)):
                needed[query, among] = True
    return np.argwhere(needed.T)[:, ::-1]


def decisions(corpus: MatchSet, scores: np.ndarray) -> Outcome:
    """Accuracy, precision, recall, F1 and pairwise loss. A unit is a document's accuracy.

    Each document (a reviewer or a project) is judged at the threshold that is most accurate on
    all the others.
    """
    queries, documents = np.nonzero(~np.isnan(corpus.grades))
    least = MATCH_GRADE if corpus.name == "reviewers" else 1
    truth, values = corpus.grades[queries, documents] >= least, scores[queries, documents]
    said, units = np.zeros(len(truth), bool), []
    for document in np.unique(documents):
        own = documents == document
        said[own] = values[own] >= _threshold(values[~own], truth[~own])
        units.append(np.mean(said[own] == truth[own]))
    figures = [np.mean(said == truth), *metrics.precision_recall_f1(truth, said)]
    return Outcome(np.array([*figures, pairwise_loss(corpus, scores)]), np.array(units))


def _threshold(values: np.ndarray, truth: np.ndarray) -> float:
    distinct = np.unique(values)
    cuts = np.append(-np.inf, (distinct[:-1] + distinct[1:]) / 2)
    return cuts[((values >= cuts[:, None]) == truth).sum(axis=1).argmax()]


def references(corpus: MatchSet, scores: np.ndarray) -> Outcome:
    """MRR, P@1 and NDCG. A unit is a summary's reciprocal rank."""
    ranked = rankings(corpus, scores)
    figures = [metrics.mrr(ranked), metrics.precision_at_k(ranked, 1), metrics.ndcg(ranked)]
    return Outcome(np.array(figures), np.array([metrics.mrr([each]) for each in ranked]))


def citations(corpus: MatchSet, scores: np.ndarray) -> Outcome:
    """P@1 to P@5, then their standard deviations over the draws. A unit is a summary's P@5."""
    draws = [rankings(corpus, scores, draw) for draw in range(DRAWS)]
    found = np.array([[metrics.precision_at_k(each, k) for k in range(1, 6)] for each in draws])
    units = [metrics.precision_at_k(summary, 5) for summary in zip(*draws, strict=True)]
    return Outcome(np.append(found.mean(axis=0), found.std(axis=0)), np.array(units))


def measure(corpus: MatchSet, values: list[float]) -> Outcome:
    """The set's own task, from the scores of its judged pairs."""
    scores = np.zeros(corpus.grades.shape)
    # Scores that differ by rounding alone are ties, as all are under a single concept.
    scores[tuple(judged_pairs(corpus).T)] = np.round(values, 9)
    task = {"scisumm2017": references, "scisumm2018": citations}.get(corpus.name, decisions)
    return task(corpus, scores)


def interval(outcome: Outcome) -> str:
    """The bootstrap's 95% interval of the mean over the units."""
    units = outcome.units
    means = np.random.default_rng(0).choice(units, (10_000, len(units))).mean(axis=1)
    return "{:.3f}–{:.3f}".format(*np.quantile(means, [0.025, 0.975]))


def p_value(ours: Outcome, theirs: Outcome) -> str:
    """Wilcoxon's two-sided signed-rank test."""
    # Rounding keeps a mean over seeds from turning a tie into a difference.
    differences = np.round(ours.units - theirs.units, 9)
    if not differences.any():
        return ""
    p = wilcoxon(differences[differences != 0]).pvalue
    return "< 0.001" if p < 0.001 else f"{p:.3f}"
