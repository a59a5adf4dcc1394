"""The late-interaction reranker: the encoder's parts of the score, and the words behind them."""

from collections.abc import Sequence

import numpy as np

from gistmap.numerics import Floats, Ints, kernel, steady_product
from gistmap.retrieval.dense import DenseIndex, EncodedTexts
from gistmap.retrieval.evidence import WordMatch
from gistmap.retrieval.late_interaction import (
    DISTINCT_DOCUMENTS,
    Alignment,
    align,
    closest_rows,
    shortlist,
)
from gistmap.retrieval.lexical import LexicalIndex

# A token whose signs agree this well has found its like.
_MET = 0.6
_RIVALS = slice(4, 10)


class Reranker:
    """Each array is texts × documents. Build this under `serial_blas`.

    closest, three_closest: the highest cosine of the encoder's vectors with a passage's, and the
        mean of the three highest, with 0 for unrelated texts.
    title: the highest cosine with the title or a heading. `heading` has a column a passage.
    sentence, tokens: the closest sentence's cosine and the best passage's token match, or 0 unless
        `rerank` has read the document.
    """

    def __init__(
        self,
        lexical: LexicalIndex,
        dense: DenseIndex,
        texts: Sequence[str],
        encoded: EncodedTexts,
    ) -> None:
        self._corpus, self._dense = lexical.corpus, dense
        _, self._directions, self._signs = encoded
        chance, firsts = dense.baseline.chance, lexical.corpus.firsts
        self.cosines = (steady_product(encoded.vectors, dense.vectors.T) - chance) / (1 - chance)
        self.closest, self.three_closest = _best_cosines(self.cosines, firsts)
        ours, theirs = np.indices((len(texts), len(dense.headings.codes))).reshape(2, -1)
        named = closest_rows(self._directions, ours, dense.headings, theirs, theirs + 1)
        named = dense.baseline.gain * named.reshape(len(texts), -1)
        together, alone, title = (named[:, rows] for rows in dense.heading_rows.T)
        self.heading = np.maximum(together, alone)
        self.title = np.maximum.reduceat(np.maximum(self.heading, title), firsts[:-1], axis=1)
        self.sentence, self.tokens = np.zeros((2, *self.closest.shape))
        self.has_tokens = len(dense.signs) > 0
        self._owners = np.repeat(np.arange(len(texts)), np.diff(self._signs.token_starts))
        self._words = [
            texts[owner][start:end]
            for owner, (start, end) in zip(
                self._owners.tolist(), self._signs.words.tolist(), strict=True
            )
        ]
        # The encoder gives long states to the words that carry a text's meaning.
        # It has weighed them already, so the idf counts for less than in BM25.
        terms = list(map(lexical.analyzer.term, self._words))
        rarity = {term: lexical.idf(term) ** 0.5 * lexical.damping.get(term, 1) for term in terms}
        weights = self._signs.lengths * np.array([rarity[term] for term in terms])
        self._weights = weights / np.bincount(self._owners, weights)[self._owners]

    def rerank(self, texts: Ints, promise: Floats, bm25: Floats) -> None:
        """Read the best passages of the documents of most `promise`, for these texts.

        `bm25` is texts × passages. An answer inside a passage on other things hardly moves that
        passage's vector, but it shares the text's words.
        """
        dense, ours = self._dense, self._directions
        self.pairs = pairs = shortlist(
            texts, promise, self.cosines + bm25, self._corpus.firsts, dense
        )
        begins, ends = (dense.sentence_starts[pairs.passages + step] for step in (0, 1))
        sentence = closest_rows(ours, pairs.texts, dense.sentences, begins, ends)
        self._aligned = aligned = align(self._signs, pairs.texts, dense, pairs.passages)
        self._pair_of = np.repeat(np.arange(len(begins)), np.diff(aligned.starts))
        earned = self._weights[aligned.tokens] * aligned.cosines
        self.sentence_of_pair = dense.baseline.gain * sentence
        self.tokens_of_pair = np.bincount(self._pair_of, earned, len(begins)).astype(float)
        np.maximum.at(self.sentence, (pairs.texts, pairs.documents), self.sentence_of_pair)
        np.maximum.at(self.tokens, (pairs.texts, pairs.documents), self.tokens_of_pair)

    def rivals(self) -> tuple[Floats, Floats]:
        """How close merely related documents come to each text. Near-copies count once."""
        by_group = np.zeros((len(self.title), DISTINCT_DOCUMENTS))
        np.maximum.at(by_group, (self.pairs.texts, self.pairs.groups), self.sentence_of_pair)
        rivals = -np.sort(-by_group)[:, _RIVALS]
        return rivals.mean(axis=1), (rivals == 0).mean(axis=1)

    def lack(self, documents: Ints) -> Floats:
        """For each text and its document: how far its worst key word is from finding its like."""
        own = (self.pairs.documents == documents[self.pairs.texts])[self._pair_of]
        best = np.zeros(len(self._weights))
        np.maximum.at(best, self._aligned.tokens[own], self._aligned.cosines[own])
        worst, heaviest = np.zeros(len(documents)), np.full(len(documents), 1e-9)
        np.maximum.at(worst, self._owners, self._weights * np.maximum(_MET - best, 0))
        np.maximum.at(heaviest, self._owners, self._weights)
        return worst / heaviest

    def word_matches(self, texts: Ints, passages: Ints) -> list[list[WordMatch]]:
        """Each text's words with their closest words in its passage."""
        aligned = align(self._signs, texts, self._dense, passages)
        return [
            self._by_word(aligned, pair, self._corpus.in_context(passage))
            for pair, passage in enumerate(passages.tolist())
        ]

    def _by_word(self, aligned: Alignment, pair: int, passage: str) -> list[WordMatch]:
        """A word's cosine is the mean of its tokens', and its first token names the partner."""
        own = slice(aligned.starts[pair], aligned.starts[pair + 1])
        tokens, partners = aligned.tokens[own], aligned.partners[own]
        found: dict[str, tuple[float, str, float]] = {}
        if len(tokens) and partners[0] >= 0:
            columns = (
                tokens,
                self._weights[tokens],
                self._dense.words[partners],
                aligned.cosines[own],
            )
            for token, weight, span, cosine in zip(
                *(each.tolist() for each in columns), strict=True
            ):
                before, partner, earned = found.get(
                    self._words[token], (0, passage[slice(*span)], 0)
                )
                found[self._words[token]] = before + weight, partner, earned + weight * cosine
        return [
            WordMatch(word, weight, partner, earned / weight)
            for word, (weight, partner, earned) in found.items()
        ]


@kernel
def _best_cosines(cosines: Floats, firsts: Ints) -> tuple[Floats, Floats]:
    """Each document's highest cosine, and the mean of its three highest. None is below 0."""
    shape = (len(cosines), len(firsts) - 1)
    highest, mean = np.zeros(shape), np.zeros(shape)
    for text in range(len(cosines)):
        for document in range(len(firsts) - 1):
            best = second = third = 0.0
            for cosine in cosines[text, firsts[document] : firsts[document + 1]]:
                third = max(third, min(second, cosine))
                second = max(second, min(best, cosine))
                best = max(best, cosine)
            highest[text, document] = best
            count = min(3, firsts[document + 1] - firsts[document])
            mean[text, document] = (best + second + third) / count
    return highest, mean
