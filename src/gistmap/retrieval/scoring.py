"""The default score of texts against every document, and the reasons for it."""

from functools import cache, cached_property

import numpy as np

from gistmap.numerics import Floats, Ints, kernel, steady_product
from gistmap.retrieval import calibration, relevance
from gistmap.retrieval.comparison import STRONG, WEAK, Comparison, Pair, Reason
from gistmap.retrieval.contributions import EdgeContributions, term_contributions
from gistmap.retrieval.evidence import EvidenceFinder
from gistmap.retrieval.flow import Edges, greedy_flow, held_share
from gistmap.retrieval.late_interaction import DISTINCT_DOCUMENTS
from gistmap.retrieval.lexical import IndexedCorpus
from gistmap.retrieval.postings import Postings
from gistmap.retrieval.query import Queries
from gistmap.retrieval.reranker import Reranker, WordMatch

_FLOW = 0.5
_PAIRS = 0.6
_LSA = 0.25
_PASSAGES = 0.6
_TITLE = 0.7
_SENTENCE = 1.6
_TOKENS = 1.3
# One sentence or title can't speak for a long text, so their parts fade between these many terms.
_SHORT, _LONG = 25, 50
# A text about a long document draws on many of its passages. So in a corpus whose documents have
# these many, the parts fade at down to half those lengths.
_SHORT_DOCUMENTS, _LONG_DOCUMENTS = 10, 30
_RIVALS = slice(4, 10)
_LONGEST_LOOKUP = 2


class DefaultComparison(Comparison):
    """docs/methods.md defines the parts. `reranker` is None without an encoder.

    `kind` chooses the calibration's weights. Build this under `serial_blas`.
    """

    def __init__(
        self, indexed: IndexedCorpus, queries: Queries, reranker: Reranker | None, kind: str
    ) -> None:
        self._kind = kind
        self._indexed, self._queries, self._reranker = indexed, queries, reranker
        corpus, index = indexed.corpus, indexed.index
        in_windows = _flow(queries.edges, index.windows, index.first_windows[-1])
        self._windows = _best_of_groups(in_windows, index.first_windows)
        lsa_vectors = steady_product(queries.lsa_vectors, index.lsa_vectors.T)
        parts = {
            "words": _FLOW * _flow(queries.edges, index.documents, len(corpus)),
            "window": _FLOW * np.take_along_axis(in_windows, self._windows, axis=1),
            "pairs": _PAIRS * _flow(queries.pairs, index.pairs, len(corpus)),
            "theme": _LSA * np.maximum(lsa_vectors, 0, dtype=np.float64),
        }
        self._by_words: Floats = sum(parts.values(), np.zeros(lsa_vectors.shape))
        usual = len(corpus.passages) / len(corpus)
        stretch = np.interp(usual, [_SHORT_DOCUMENTS, _LONG_DOCUMENTS], [1, 2])
        self._shortness = np.interp(stretch * queries.lengths, [_SHORT, _LONG], [1, 0])
        if reranker is not None:
            parts["passages"] = _PASSAGES * reranker.three_closest
            promise = self._by_words + parts["passages"] + _TITLE * reranker.title
            in_passages = _flow(queries.edges, index.passages, len(corpus.passages))
            short = np.flatnonzero(self._shortness)
            reranker.rerank(short, promise + 2 * reranker.closest, in_passages)
            close = {
                "title": _TITLE * reranker.title,
                "sentence": _SENTENCE * reranker.sentence,
                "tokens": _TOKENS * reranker.tokens,
            }
            parts |= {name: self._shortness[:, None] * part for name, part in close.items()}
        super().__init__(parts)
        self._firsts = np.arange(len(self.scores)), self.scores.argmax(axis=1)

    @cached_property
    def signals(self) -> dict[str, Floats]:
        """What the calibration goes by, for each text and its best document."""
        queries, reranker, match = self._queries, self._reranker, self._firsts
        corpus, index = self._indexed.corpus, self._indexed.index
        found = {
            "words": self._by_words[match],
            "held": held_share(queries.edges, index.windows, match[0], self._windows[match]),
            # A long document comes close to any text by chance.
            "passages": np.log(np.minimum(np.diff(corpus.firsts)[match[1]], 16)),
        }
        if reranker is None:
            return found | {
                "words": np.log(found["words"] + 0.03),
                "lack": 1 - found["held"],
                "length": np.log1p(np.minimum(queries.lengths, _SHORT)),
                "corpus": np.full(len(match[0]), np.log(min(len(corpus.passages), 2000))),
                "usage": queries.usage,
                "coherence": np.log(queries.coherence + 0.02),
            }
        for name in ("title", "sentence", "tokens"):
            found[name] = getattr(reranker, name)[match]
        # How well merely related documents do. Near-copies count once.
        pairs, by_group = reranker.pairs, np.zeros((len(match[0]), DISTINCT_DOCUMENTS))
        np.maximum.at(by_group, (pairs.texts, pairs.groups), reranker.sentence_of_pair)
        rivals = -np.sort(-by_group)[:, _RIVALS]
        found["rivals"], found["few_rivals"] = rivals.mean(axis=1), (rivals == 0).mean(axis=1)
        lack = reranker.lack(match[1]) if self._kind == "tokens" else 1 - found["held"]
        return found | {"lack": lack}

    @cached_property
    def odds(self) -> Floats:
        """The log-odds that each text's best document answers it."""
        queries = self._queries
        short = calibration.log_odds(calibration.WEIGHTS[self._kind], self.signals)
        long = _as_odds(self.relevance(*self._firsts))
        if self._reranker is None:
            # Without an encoder, a few shared words can fake an answer on an unrelated corpus.
            short = np.where(long < calibration.LEVELS[0], np.minimum(short, long), short)
        odds = self._shortness * short + (1 - self._shortness) * long
        # A name or an error code alone asks only where it stands.
        is_lookup = (queries.word_counts == queries.lengths) & (queries.lengths <= _LONGEST_LOOKUP)
        found = _as_odds(relevance.by_containment(self.signals["held"], queries.lengths))
        return np.where(is_lookup, np.maximum(odds, found), odds)

    def verdicts(self, texts: Ints, documents: Ints) -> list[str]:
        scores = self.scores[texts, documents], self.scores[self._firsts][texts]
        levels = calibration.verdict_levels(self.odds[texts], *scores)
        return [calibration.VERDICTS[level] for level in levels.tolist()]

    def relevance(self, texts: Ints, documents: Ints) -> Floats:
        index, queries, match = self._indexed.index, self._queries, (texts, documents)
        lengths = queries.lengths[texts]
        if self._reranker is None:
            fit = queries.usage[texts], queries.coherence[texts], index.first_windows[-1]
            likely = relevance.by_words(self.scores[match], lengths, *fit)
        else:
            flows = self.parts["words"][match] + self.parts["window"][match]
            n_passages = len(self._indexed.corpus.passages)
            likely = relevance.by_meaning(self._reranker.closest[match], flows, lengths, n_passages)
        held = held_share(queries.edges, index.windows, texts, self._windows[match])
        return np.maximum(likely, relevance.by_containment(held, lengths))

    def reasons(self, texts: Ints, documents: Ints, most: int | None) -> list[Reason]:
        passages = self.best_passages(texts, documents)
        words: list[list[WordMatch]] = [[] for _ in texts]
        if self._reranker is not None:
            words = self._reranker.word_matches(texts, np.maximum(passages, 0))
        finder, terms = EvidenceFinder(self._indexed), cache(self._terms)
        rows = zip(texts.tolist(), documents.tolist(), passages.tolist(), words, strict=True)
        evidence = [
            finder.find(met or terms(text), document, passage, most or len(met))
            if passage >= 0
            else []
            for text, document, passage, met in rows
        ]
        quoted = [None if passage < 0 else passage for passage in passages.tolist()]
        if most:
            return list(map(Reason, evidence, quoted))
        scales = _TOKENS * self._shortness[texts]
        paraphrases = [
            [Pair(ours, theirs, scale * earned) for ours, theirs, earned in pairs if ours != theirs]
            for pairs, scale in zip(evidence, scales.tolist(), strict=True)
        ]
        return list(map(Reason, self._all_pairs(texts, documents, passages), quoted, paraphrases))

    def _terms(self, text: int) -> list[WordMatch]:
        """The text's terms with their weights, for want of tokens."""
        queries = self._queries
        steps = slice(queries.starts[text], queries.starts[text + 1])
        # NumPy's scalars would slow all the arithmetic of the evidence.
        found = zip(queries.places[steps].tolist(), queries.weights[steps].tolist(), strict=True)
        return [WordMatch(queries.words[at], weight, "", 1.0) for at, weight in found if weight]

    def _all_pairs(self, texts: Ints, documents: Ints, passages: Ints) -> list[list[Pair]]:
        index, edges, pairs = self._indexed.index, self._queries.edges, self._queries.pairs

        def contributions(edges: Edges, postings: Postings, units: Ints) -> Floats:
            return greedy_flow(edges, postings, texts, units, units + 1).by_edge

        whole = contributions(edges, index.documents, documents)
        window = contributions(edges, index.windows, self._windows[texts, documents])
        matches = EdgeContributions(
            np.array(texts, np.int64),
            np.array(documents, np.int64),
            passages,
            _FLOW * (whole + window),
            _PAIRS * contributions(pairs, index.pairs, documents),
        )
        return term_contributions(self._indexed, self._queries, matches)

    def best_passages(self, texts: Ints, documents: Ints) -> Ints:
        """The passage that does best by the score's own measures, or −1 if none has any merit."""
        corpus, index, reranker = self._indexed.corpus, self._indexed.index, self._reranker
        begins, ends = corpus.firsts[documents], corpus.firsts[documents + 1]
        fits, firsts, _, _ = greedy_flow(self._queries.edges, index.passages, texts, begins, ends)
        passages = np.repeat(begins - firsts[:-1], ends - begins) + np.arange(len(fits))
        if reranker is not None:
            merits, pairs = reranker.cosines.copy(), reranker.pairs
            close = _SENTENCE * reranker.sentence_of_pair + _TOKENS * reranker.tokens_of_pair
            merits[pairs.texts, pairs.passages] += self._shortness[pairs.texts] * close
            fits += merits[np.repeat(texts, ends - begins), passages]
        firsts.flags.writeable = False
        [best] = _best_of_groups(fits[None], firsts)
        return np.where(fits[best] > 0, passages[best], -1)


def _as_odds(relevant: Floats) -> Floats:
    """A relevance, on the scale that gives it the same verdict."""
    weak, strong = calibration.LEVELS
    return weak + (strong - weak) * (relevant - WEAK) / (STRONG - WEAK)


def _flow(edges: Edges, postings: Postings, n_units: int) -> Floats:
    """Texts × units."""
    texts = np.arange(len(edges.firsts) - 1)
    contributions = greedy_flow(edges, postings, texts, 0 * texts, np.full(len(texts), n_units))
    return contributions.by_unit.reshape(len(texts), n_units)


@kernel
def _best_of_groups(values: Floats, firsts: Ints) -> Ints:
    """Rows × groups: the column of the greatest value. Groups of columns start at `firsts`."""
    best = np.zeros((len(values), len(firsts) - 1), np.int64)
    for row in range(len(values)):
        for group in range(len(firsts) - 1):
            leader = firsts[group]
            for member in range(firsts[group] + 1, firsts[group + 1]):
                if values[row, member] > values[row, leader]:
                    leader = member
            best[row, group] = leader
    return best
