"""The default score of texts against every document, and the reasons for it."""

from functools import cache, cached_property
from itertools import pairwise

import numpy as np

from gistmap.numerics import Floats, Ints, steady_product
from gistmap.retrieval import calibration
from gistmap.retrieval.evidence import WordMatch, find_evidence
from gistmap.retrieval.index import Comparison, Pair, Reason
from gistmap.retrieval.lexical import LexicalIndex, Queries
from gistmap.retrieval.reranker import Reranker
from gistmap.text.words import is_unspaced

_PAIRS = 0.7
_LSA = 0.25
_PASSAGES = 0.6
_TITLE = 0.6
_SENTENCE = 1.6
_TOKENS = 1.3
_ECHO = 0.6
# One sentence or title can't speak for a long text, so their parts fade between these many terms.
_SHORT, _LONG = 25, 50
# A text about a long document draws on many of its passages. So in a corpus whose documents have
# these many, the parts fade at down to half those lengths.
_SHORT_DOCUMENTS, _LONG_DOCUMENTS = 10, 30
_MANY_PASSAGES = 16
_LONGEST_LOOKUP = 2


class DefaultComparison(Comparison):
    """docs/methods.md defines the parts. `reranker` is None without an encoder.

    Build this under `serial_blas`.
    """

    def __init__(
        self,
        lexical: LexicalIndex,
        queries: Queries,
        reranker: Reranker | None,
        weights: calibration.Weights,
    ) -> None:
        self._lexical, self._queries, self._reranker = lexical, queries, reranker
        self._weights, corpus = weights, lexical.corpus
        # Texts × passages.
        self._bm25: Floats = (queries.terms @ lexical.terms).toarray()
        lsa = steady_product(queries.lsa, lexical.arrays["lexical.lsa_vectors"].T)
        parts = {
            "words": np.maximum.reduceat(self._bm25, corpus.firsts[:-1], axis=1).astype(float),
            "pairs": _PAIRS * (queries.pairs @ lexical.pairs).toarray().astype(float),
            "lsa": _LSA * np.maximum(lsa, 0, dtype=float),
        }
        self._by_words: Floats = sum(parts.values(), np.zeros(lsa.shape))
        self._lengths = np.array(list(map(len, queries.shares)))
        usual = len(corpus.passages) / len(corpus)
        stretch = np.interp(usual, [_SHORT_DOCUMENTS, _LONG_DOCUMENTS], [1, 2])
        self._shortness = np.interp(stretch * self._lengths, [_SHORT, _LONG], [1, 0])
        if reranker is not None:
            parts["passages"] = _PASSAGES * reranker.three_closest
            promise = self._by_words + parts["passages"] + _TITLE * reranker.title
            short = np.flatnonzero(self._shortness)
            reranker.rerank(short, promise + 2 * reranker.closest, self._bm25)
            close = {"title": _TITLE, "sentence": _SENTENCE, "tokens": _TOKENS}
            parts |= {
                it: self._shortness[:, None] * close[it] * getattr(reranker, it) for it in close
            }
        super().__init__(parts)

    @cached_property
    def signals(self) -> dict[str, Floats]:
        """For each text and its best document, the signals that `calibration` describes."""
        match = np.arange(len(self.scores)), self.scores.argmax(axis=1)
        lexical, queries, reranker = self._lexical, self._queries, self._reranker
        short, long, terms = self._shortness, 1 - self._shortness, queries.terms
        texts = np.repeat(match[0], np.diff(terms.indptr))
        passages = np.array(list(map(self._wordiest, range(len(short)), match[1])))[texts]
        weights = lexical.terms[terms.indices, passages] if len(texts) else np.zeros(0)
        held = np.bincount(texts, terms.data * (weights > 0), len(short))
        usage = np.array(list(map(lexical.usage, queries.shares)))
        sizes = np.minimum(np.diff(lexical.corpus.firsts)[match[1]], _MANY_PASSAGES)
        found = {
            "held": held,
            "lack": 1 - held,
            "lookup": held * [len(each) <= _LONGEST_LOOKUP for each in queries.words],
            "passages": short * np.log(sizes),
            "usage": usage,
            "long": long,
            "long_usage": long * usage,
            "long_pairs": long * np.diff(queries.pairs.indptr) / np.maximum(self._lengths, 1),
        }
        if reranker is None:
            known = np.maximum(terms.sum(axis=1), 0.01)
            return found | {
                "similarity": self.parts["lsa"][match] / _LSA / known * queries.coherence,
                "coherence": short * queries.coherence,
                "pairs": np.log(self.parts["pairs"][match] + 0.03),
            }
        (rivals, few_rivals), lack = reranker.rivals(), reranker.lack(match[1])
        return found | {
            "similarity": short * reranker.sentence[match] + long * reranker.closest[match],
            "title": reranker.title[match],
            "heading": short * reranker.title[match],
            "tokens": short * reranker.tokens[match],
            "words": self._by_words[match],
            "lack": lack if reranker.has_tokens else found["lack"],
            "unmet": short * lack,
            "rivals": short * rivals,
            "few_rivals": short * few_rivals,
        }

    @cached_property
    def odds(self) -> Floats:
        """The log-odds that each text's best document answers it."""
        return calibration.log_odds(self._weights, self.signals)

    def verdicts(self, texts: Ints, documents: Ints) -> list[str]:
        scores = self.scores[texts, documents], self.scores.max(axis=1)[texts]
        levels = calibration.verdict_levels(self.odds[texts], *scores)
        return [calibration.VERDICTS[level] for level in levels.tolist()]

    def reasons(self, texts: Ints, documents: Ints, most: int | None) -> list[Reason]:
        passages = self.best_passages(texts, documents)
        aligned: list[list[WordMatch]] = [[] for _ in texts]
        if self._reranker is not None:
            aligned = self._reranker.word_matches(texts, np.maximum(passages, 0))
        lexical, by_terms, found = self._lexical, cache(self._term_matches), []
        rows = zip(texts.tolist(), documents.tolist(), passages.tolist(), aligned, strict=True)
        for text, document, passage, met in rows:
            if passage < 0:
                found.append(Reason([], None))
                continue
            pairs = find_evidence(
                lexical, met or by_terms(text), document, passage, most or len(met)
            )
            if most:
                found.append(Reason(pairs, passage))
                continue
            scale = _TOKENS * self._shortness[text]
            paraphrases = [Pair(a, b, scale * earned) for a, b, earned in pairs if a != b]
            found.append(Reason(self._contributions(text, document), passage, paraphrases))
        return found

    def best_passages(self, texts: Ints, documents: Ints) -> Ints:
        """The passage that does best by the score's own measures, or −1 if none has any merit.

        A passage also gains by the share of its heading that the text echoes. Stop words count
        there, since "What do I do?" and "What to do" have no others.
        """
        corpus, best = self._lexical.corpus, []
        asked = cache(lambda text: set(map(str.lower, self._queries.words[text])))
        for text, document in zip(texts.tolist(), documents.tolist(), strict=True):
            own = slice(*corpus.firsts[document : document + 2])
            merits, headings = self._merits[text, own], corpus.heading_words[own]
            echoes = [_ECHO * len(each & asked(text)) / (len(each) or 1) for each in headings]
            best.append(own.start + (merits + echoes).argmax() if merits.max() > 0 else -1)
        return np.array(best, int)

    @cached_property
    def _merits(self) -> Floats:
        """Texts × passages."""
        if (reranker := self._reranker) is None:
            return self._bm25
        close, read = _TITLE * reranker.heading, reranker.pairs
        close[read] += _SENTENCE * reranker.sentence_of_pair + _TOKENS * reranker.tokens_of_pair
        return self._bm25 + reranker.cosines + self._shortness[:, None] * close

    def _wordiest(self, text: int, document: int) -> int:
        """The passage behind the part `words`."""
        first, end = self._lexical.corpus.firsts[document : document + 2]
        return int(first + self._bm25[text, first:end].argmax())

    def _term_matches(self, text: int) -> list[WordMatch]:
        """The text's words with their shares, for want of tokens."""
        shares, term = self._queries.shares[text], self._lexical.analyzer.term
        written = {term(word): word for word in self._queries.words[text]}
        return [WordMatch(written[each], share, "", 1.0) for each, share in shares.items()]

    def _contributions(self, text: int, document: int) -> list[Pair]:
        """What each term adds to the part `words`, and each pair to `pairs`. The most first."""
        lexical, queries, term = self._lexical, self._queries, self._lexical.analyzer.term
        passage = self._wordiest(text, document)
        earned: dict[tuple[str, ...], tuple[list[str], float]] = {}
        content = [(at, term(word)) for at, word in enumerate(queries.words[text]) if term(word)]
        for at, stem in content:
            if (number := lexical.numbers.get(stem)) is not None:
                value = queries.terms[text, number] * lexical.terms[number, passage]
                earned[stem,] = queries.words[text][at : at + 1], value
        for (at, first), (last, second) in pairwise(content):
            if (number := lexical.pair_number(first, second)) is not None:
                value = _PAIRS * queries.pairs[text, number] * lexical.pairs[number, document]
                earned[first, second] = queries.words[text][at : last + 1], value
        spelt = cache(lambda stem: lexical.spelling(stem, document) or stem)
        found = (
            (ours, map(spelt, stems), value) for stems, (ours, value) in earned.items() if value > 0
        )
        pairs = [
            Pair(_joined(ours), _joined([*theirs]), float(value)) for ours, theirs, value in found
        ]
        return sorted(pairs, key=lambda pair: -pair.earned)


def _joined(written: list[str]) -> str:
    return ("" if all(map(is_unspaced, written)) else " ").join(written)
