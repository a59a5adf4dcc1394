"""The probability that each text is answered, from its own match and from its neighbours'."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from gistmap.feedback import stage
from gistmap.gaps.needs import NeedVectors
from gistmap.numerics import ROWS_A_BLOCK, Floats, Ints, blocks, serial_blas
from gistmap.retrieval import calibration
from gistmap.retrieval.comparison import Comparison
from gistmap.retrieval.default import DefaultIndex
from gistmap.retrieval.index import Batch
from gistmap.retrieval.ranking import for_each_row, match_rows
from gistmap.retrieval.scoring import DefaultComparison

_RANKS = 3
# So many of a text's scores are kept, to find the document that is nearest to a group of texts.
_KEPT_SCORES = 32
_NEIGHBOURS = 8
# Neighbours count from this cosine on.
_ALIKE = 0.5
# In a sample of fixed size, having neighbours means the same for any size of collection.
_SAMPLED_TEXTS = 3000

# What the neighbours add to a text's own log-odds. benchmarks/gaps_fit.py fits these too.
NEIGHBOUR_WEIGHTS: dict[str, dict[str, float]] = {
    "tokens": {"share": 1.4, "pull": 0.88, "lack": -8.75, "behind": -0.79},
    "vectors": {"share": 1.18, "pull": 0.79, "lack": -2.42, "behind": -1.31},
    "words": {"share": 0.62, "pull": 0.43, "lack": -0.69, "behind": -1.11},
}


class OwnMatches(NamedTuple):
    """For each distinct text alone: the log-odds of its best document, and what led to them.

    `ranked` has each text's first few matches, and `leaders` its first few dozen documents, with
    their `scores`.
    """

    odds: Floats
    signals: dict[str, Floats]
    leaders: Ints
    scores: Floats
    ranked: pl.DataFrame

    @property
    def documents(self) -> Ints:
        return self.leaders[:, 0]

    @property
    def ranks(self) -> int:
        return len(self.ranked) // len(self.odds)

    @property
    def best(self) -> pl.DataFrame:
        return self.ranked.filter(rank=1)

    def matches_of(self, texts: Ints) -> pl.DataFrame:
        """These texts' rows of `ranked`, each with its `document`'s place on the shelf."""
        count = self.ranks
        rows = self.ranked[(count * texts[:, None] + np.arange(count)).ravel()]
        return rows.with_columns(document=self.leaders[texts, :count].ravel())


def match_texts(index: DefaultIndex, batch: Batch) -> OwnMatches:
    count = min(_RANKS, len(index.corpus))

    def keep(_: int, compared: Comparison) -> OwnMatches:
        assert isinstance(compared, DefaultComparison)
        leaders = compared.best(min(_KEPT_SCORES, len(index.corpus))).astype(np.int32)
        scores = np.take_along_axis(compared.scores, leaders, 1).astype(np.float32)
        ranked = match_rows(index.corpus, compared, leaders[:, :count], count)
        return OwnMatches(compared.odds, compared.signals, leaders, scores, ranked)

    parts = list(index.each(batch, keep))
    return OwnMatches(
        np.concatenate([part.odds for part in parts]),
        {name: np.concatenate([part.signals[name] for part in parts]) for name in parts[0].signals},
        np.concatenate([part.leaders for part in parts]),
        np.concatenate([part.scores for part in parts]),
        pl.concat([part.ranked for part in parts]),
    )


@dataclass(frozen=True)
class Coverage:
    """A collection's distinct texts, judged together."""

    index: DefaultIndex
    batch: Batch
    own: OwnMatches
    needs: NeedVectors

    @cached_property
    def probability(self) -> Floats:
        return calibration.probability(self._odds)

    @cached_property
    def copies(self) -> Ints:
        rows = self.batch.of_row
        return np.bincount(rows[rows >= 0], minlength=len(self.batch.texts))

    def matches(self) -> pl.DataFrame:
        """Each row's first matches, with the verdicts that go with its coverage."""
        ranked, count = self.own.ranked, self.own.ranks
        scores = ranked["score"].to_numpy().reshape(-1, count)
        levels = calibration.verdict_levels(self._odds[:, None], scores, scores[:, :1])
        # The page gives a text one verdict, so an unanswered text shows no weak match.
        levels[self.probability < calibration.ANSWERED] = 0
        ranked = ranked.with_columns(verdict=pl.Series(calibration.VERDICTS)[levels.ravel()])
        return for_each_row([ranked], self.batch.of_row, count)

    @cached_property
    def _odds(self) -> Floats:
        signals = neighbour_signals(self.own, find_neighbours(self.needs, self.index.seed))
        weights = NEIGHBOUR_WEIGHTS[self.index.kind]
        return sum((weight * signals[name] for name, weight in weights.items()), self.own.odds)


class Neighbours(NamedTuple):
    """Each text's nearest others among the `sample`, and how much each counts."""

    sample: Ints
    nearest: Ints
    weights: Floats


def find_neighbours(needs: NeedVectors, seed: int) -> Neighbours:
    total = len(needs)
    sample = np.sort(np.random.default_rng(seed).permutation(total)[:_SAMPLED_TEXTS])
    count, others = min(_NEIGHBOURS, len(sample)), needs[sample].T
    nearest, cosines = np.empty((total, count), int), np.empty((total, count))
    with stage("Finding neighbours", total) as advance, serial_blas():
        for part in blocks(total, ROWS_A_BLOCK):
            texts = np.arange(part.start, part.stop)
            products = needs[texts] @ others
            products[texts[:, None] == sample] = 0
            found = np.argpartition(-products, count - 1)[:, :count]
            nearest[part], cosines[part] = sample[found], np.take_along_axis(products, found, 1)
            advance(len(texts))
    return Neighbours(sample, nearest, np.maximum(cosines - _ALIKE, 0) / (1 - _ALIKE))


def neighbour_signals(own: OwnMatches, neighbours: Neighbours) -> dict[str, Floats]:
    """Each is 0 for a text that has no neighbour, which so keeps its own judgement.

    share: the neighbours' part of the weight, beside the text's own.
    pull: toward their log-odds. One wording can miss a document by chance.
    lack: how far their key words are from finding their like.
    behind: how much better their documents score for the texts that suit those best.
    """
    sample, nearest, weights = neighbours
    total = 1 + weights.sum(axis=1)

    def pooled(values: Floats) -> Floats:
        return (values[nearest] * weights).sum(axis=1) / total

    scores, highest = own.scores[:, 0], np.zeros(own.documents.max() + 1)
    np.maximum.at(highest, own.documents[sample], scores[sample])
    share = 1 - 1 / total
    return {
        "share": share,
        "pull": pooled(own.odds) - share * own.odds,
        "lack": pooled(own.signals["lack"]),
        "behind": pooled(highest[own.documents] - scores),
    }
