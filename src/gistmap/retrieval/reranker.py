"""The late-interaction reranker: the encoder's parts of the score, and the words behind them.

Each text's most promising passages are compared sentence by sentence, and token by token. The token
match is CGNet's word-to-word matching on contextual states, with unbounded capacities: each of the
text's tokens flows to its closest token in the passage, as in ColBERT's MaxSim.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from gistmap.numerics import Floats, Ints, kernel, steady_product
from gistmap.retrieval.dense import DenseIndex, Directions, EncodedTexts
from gistmap.retrieval.evidence import WordMatch
from gistmap.retrieval.lexical import LexicalIndex

_DISTINCT_DOCUMENTS = 12
_WITH_COPIES = 48
_NEAR_COPY = 0.9
_PASSAGES_A_DOCUMENT = 3
_PASSAGES_AT_LEAST = 24
# A token whose signs agree this well has found its like.
_MET = 0.6
_RIVALS = slice(4, 10)


class Reranker:
    """Some texts, compared with a dense index. Build this under `serial_blas`.

    cosines, heading: texts × passages, for the passage and for its heading. Unrelated ones get 0.
    closest, three_closest: texts × documents: the highest of `cosines`, and the mean of three.
    title: the highest cosine with the document's title or a heading.
    sentence, tokens: the closest sentence's cosine and the best passage's token match, or 0 unless
        `rerank` has read the document.
    """

    def __init__(
        self, lexical: LexicalIndex, dense: DenseIndex, texts: Sequence[str], encoded: EncodedTexts
    ) -> None:
        self._corpus, self._dense, self.has_tokens = lexical.corpus, dense, len(dense.signs) > 0
        vectors, self._directions, self._signs = encoded
        (_, chance, gain), firsts = dense.baseline, lexical.corpus.firsts
        self.cosines = (steady_product(vectors, dense.vectors.T) - chance) / (1 - chance)
        self.closest, self.three_closest = _best_cosines(self.cosines, firsts)
        ours, theirs = np.indices((len(texts), len(dense.headings.codes))).reshape(2, -1)
        named = gain * _closest(self._directions, ours, dense.headings, theirs, theirs + 1)
        together, alone, title = (
            named.reshape(len(texts), -1)[:, at] for at in dense.heading_rows.T
        )
        self.heading = np.maximum(together, alone)
        self.title = np.maximum.reduceat(np.maximum(self.heading, title), firsts[:-1], axis=1)

        self._owners = np.repeat(np.arange(len(texts)), np.diff(self._signs.token_starts))
        spans = zip(self._owners.tolist(), self._signs.words.tolist(), strict=True)
        self._words = [texts[owner][start:end] for owner, (start, end) in spans]
        terms = list(map(lexical.analyzer.term, self._words))
        # The encoder gives long states to the words that carry a text's meaning, so the idf need
        # count for less than in BM25.
        rarity = {t: lexical.idf(t) ** 0.5 * lexical.damping.get(t, 1) for t in set(terms)}
        weights = self._signs.lengths * np.array([rarity[term] for term in terms])
        self._weights = weights / np.bincount(self._owners, weights)[self._owners]

    def rerank(self, texts: Ints, promise: Floats, bm25: Floats) -> None:
        """Read the best passages of the documents of most `promise`, for these texts.

        `bm25` is texts × passages. An answer inside a passage on other things hardly moves that
        passage's vector, but it shares the text's words. `pairs` gets the texts and passages read.
        """
        dense, starts = self._dense, self._dense.sentence_starts
        merits, firsts = self.cosines + bm25, self._corpus.firsts
        found = _shortlist(texts, promise, merits, firsts, dense.sentences, starts)
        texts, passages, self._groups = np.ascontiguousarray(found.T)
        self.pairs, self._documents = (texts, passages), self._corpus.owners[passages]
        sentences = dense.sentences, starts[passages], starts[passages + 1]
        self.sentence_of_pair = dense.baseline.gain * _closest(self._directions, texts, *sentences)
        self._pair_of, self._tokens, _, self._met = self._aligned(texts, passages)
        earned = self._weights[self._tokens] * self._met
        self.tokens_of_pair = np.bincount(self._pair_of, earned, len(texts)).astype(float)
        self.sentence, self.tokens = np.zeros((2, *promise.shape))
        np.maximum.at(self.sentence, (texts, self._documents), self.sentence_of_pair)
        np.maximum.at(self.tokens, (texts, self._documents), self.tokens_of_pair)

    def rivals(self) -> tuple[Floats, Floats]:
        """How close merely related documents come to each text, and the share that is lacking."""
        by_group = np.zeros((len(self.title), _DISTINCT_DOCUMENTS))
        np.maximum.at(by_group, (self.pairs[0], self._groups), self.sentence_of_pair)
        rivals = -np.sort(-by_group)[:, _RIVALS]
        return rivals.mean(axis=1), (rivals == 0).mean(axis=1)

    def lack(self, documents: Ints) -> Floats:
        """For each text and its document: how far its worst key word is from finding its like."""
        own = (self._documents == documents[self.pairs[0]])[self._pair_of]
        best = np.zeros(len(self._weights))
        np.maximum.at(best, self._tokens[own], self._met[own])
        worst, heaviest = np.zeros(len(documents)), np.full(len(documents), 1e-9)
        np.maximum.at(worst, self._owners, self._weights * np.maximum(_MET - best, 0))
        np.maximum.at(heaviest, self._owners, self._weights)
        return worst / heaviest

    def word_matches(self, texts: Ints, passages: Ints) -> list[list[WordMatch]]:
        """Each text's words with their closest words in its passage.

        A word's cosine is the mean of its tokens', and its first token names the partner.
        """
        aligned: tuple[Any, ...] = self._aligned(texts, passages)
        pairs, tokens, partners, cosines = (each[aligned[2] >= 0] for each in aligned)
        columns = pairs, tokens, self._weights[tokens], self._dense.words[partners], cosines
        rows = zip(*(each.tolist() for each in columns), strict=True)
        read = list(map(self._corpus.in_context, passages.tolist()))
        found: list[dict[str, tuple[float, str, float]]] = [{} for _ in read]
        for pair, token, weight, (start, end), cosine in rows:
            word = self._words[token]
            before, partner, earned = found[pair].get(word, (0, read[pair][start:end], 0))
            found[pair][word] = before + weight, partner, earned + weight * cosine
        return [
            [WordMatch(word, w, partner, earned / w) for word, (w, partner, earned) in each.items()]
            for each in found
        ]

    def _aligned(self, texts: Ints, passages: Ints) -> tuple[Ints, Ints, Ints, Floats]:
        """For each token of each pair: the pair, the token, its partner or −1, and their cosine."""
        ours, dense = self._signs.token_starts, self._dense
        counts = np.diff(ours)[texts]
        pairs = np.repeat(np.arange(len(texts)), counts)
        tokens = (ours[texts] - counts.cumsum() + counts)[pairs] + np.arange(len(pairs))
        begins, ends = (dense.token_starts[passages[pairs] + step] for step in (0, 1))
        partners, differing = _nearest_signs(self._signs.signs, tokens, dense.signs, begins, ends)
        return pairs, tokens, partners, np.maximum(1 - 2 * differing / len(dense.shared), 0)


# The kernels keep to plain loops: each NumPy routine that Numba has to compile adds a second or
# more to a user's first run.
@kernel
def _shortlist(
    texts: Ints, promise: Floats, merits: Floats, firsts: Ints, vectors: Directions, wholes: Ints
) -> Ints:
    """Rows of a text, a passage and a group: a number that the text's near-copies share."""
    documents = min(promise.shape[1], _WITH_COPIES)
    each = max(_PASSAGES_A_DOCUMENT, _PASSAGES_AT_LEAST // documents)
    found, count = np.zeros((len(texts) * documents * each, 3), np.int64), 0
    leaders = np.zeros(_DISTINCT_DOCUMENTS, np.int64)
    for text in texts:
        groups = 0
        for document in _largest(promise[text], 0, promise.shape[1], documents):
            passages = _largest(merits[text], firsts[document], firsts[document + 1], each)
            row, group = wholes[passages[0]], 0
            while group < groups and _cosine(vectors, row, vectors, leaders[group]) < _NEAR_COPY:
                group += 1
            if group == _DISTINCT_DOCUMENTS:
                break
            if group == groups:
                leaders[group], groups = row, groups + 1
            for passage in passages:
                found[count, 0], found[count, 1], found[count, 2] = text, passage, group
                count += 1
    return found[:count]


@kernel
def _largest(values: Floats, begin: int, end: int, count: int) -> Ints:
    """The positions of the range's largest values, in order."""
    # The place after the last takes whatever falls off the list.
    best = np.zeros(count + 1, np.int64)
    for position in range(begin, end):
        place = min(position - begin, count)
        while place > 0 and values[position] > values[best[place - 1]]:
            best[place], place = best[place - 1], place - 1
        best[place] = position
    return best[: min(count, end - begin)]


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


@kernel
def _cosine(ours: Directions, row: int, theirs: Directions, other: int) -> float:
    one, two, total = ours.codes[row], theirs.codes[other], np.int32(0)
    for column in range(len(one)):
        total = np.int32(total + np.int32(one[column]) * np.int32(two[column]))
    return float(total) * ours.scales[row] * theirs.scales[other]


@kernel
def _closest(ours: Directions, texts: Ints, theirs: Directions, begins: Ints, ends: Ints) -> Floats:
    """For each of `texts`, its highest cosine with the rows from its `begins` to its `ends`."""
    highest = np.zeros(len(texts))
    for pair in range(len(texts)):
        for row in range(begins[pair], ends[pair]):
            highest[pair] = max(highest[pair], _cosine(ours, texts[pair], theirs, row))
    return highest


@kernel
def _nearest_signs(ours: Ints, tokens: Ints, theirs: Ints, begins: Ints, ends: Ints) -> Ints:
    """For each of `tokens`: the nearest of theirs in its range, and how many signs differ."""
    found = np.zeros((2, len(tokens)), np.int64)
    for entry in range(len(tokens)):
        signs, partner, fewest = ours[tokens[entry]], -1, np.int64(64 * ours.shape[1])
        for other in range(begins[entry], ends[entry]):
            distance = np.int64(0)
            for word in range(len(signs)):
                distance += _popcount(signs[word] ^ theirs[other, word])
            if distance < fewest:
                partner, fewest = other, distance
        found[0, entry], found[1, entry] = partner, fewest
    return found


@kernel
def _popcount(bits: np.uint64) -> np.int64:
    """The usual sum of pairs, nibbles and bytes, which LLVM turns into one instruction."""
    pairs, nibbles = np.uint64(0x5555555555555555), np.uint64(0x3333333333333333)
    bits = bits - ((bits >> np.uint64(1)) & pairs)
    bits = (bits & nibbles) + ((bits >> np.uint64(2)) & nibbles)
    bits = (bits + (bits >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return np.int64((bits * np.uint64(0x0101010101010101)) >> np.uint64(56))
