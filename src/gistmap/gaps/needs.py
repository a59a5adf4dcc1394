"""Group tickets into needs, each narrow enough for one article, and find words for them."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain, compress

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform

from gistmap.numerics import Floats, Ints, by_blocks, group_means, group_sums, renumbered, unit_rows
from gistmap.retrieval.default import DefaultIndex
from gistmap.text.words import analyzer, phrases, term_counts, words
from gistmap.topics.naming.choosing import Meanings
from gistmap.topics.naming.describing import name_groups
from gistmap.topics.scorer import WordStatistics

_SAMPLED_TEXTS = 5000
# Beyond the field that they share with the documents, texts on many needs have a mean of about
# this length. A longer one is that of a single need, and stays. A few texts' mean counts for less.
_LONGEST_REST, _PRIOR_TEXTS = 0.3, 100
# The mean cosine between two groups' texts from which they are one need.
_SAME_NEED = 0.45
# People word one need in many ways, which keeps their texts apart but not their centroids. A
# subject that the documents don't touch takes one article, but beside existing ones finer
# distinctions matter. So the cosine from which centroids join rises with their coverage.
_COVERAGES, _SAME_ARTICLE = (0.15, 0.4), (0.4, 0.7)
# Linkage takes memory by the square of the texts.
_MOST_LINKED = 6000
# A title's length, its least cosine with the need, and what each word costs of that.
_SUBJECT_WORDS, _TYPICAL_SUBJECT, _WORD_COST = range(3, 13), 0.6, 0.01
# Of all the texts that hold a missing term, the share that must be the need's, and the term's least
# cosine with it. A word is shown in its phrase if the last share of its texts have that phrase.
_SPECIFIC, _NEAR, _USUAL, _MOST_PHRASES = 0.3, 0.2, 0.6, 8


class NeedSpace:
    """Vectors without what the whole inbox shares, such as the product's name, and its words.

    `raw` are the encoder's vectors of the texts. Without an encoder, their words stand in.
    """

    def __init__(
        self, index: DefaultIndex, texts: Sequence[str], raw: Floats | None, language: str
    ) -> None:
        self._index, self._texts, self._analyzer = index, texts, analyzer(language)
        self._stride = stride = 1 + len(texts) // _SAMPLED_TEXTS
        self._overall = self._holders(texts[::stride])
        self.encode_raw: Callable[[Sequence[str]], Floats]
        if index.encoder:
            self.encode_raw = partial(index.encoder.encode, what="phrases")
        else:
            counts, terms = term_counts(texts[::stride], language)
            self.encode_raw = WordStatistics.fit(counts, terms, language, index.seed).encode
        self.raw = self.encode_raw(texts) if raw is None else raw
        mean = self.raw.mean(axis=0)
        field = unit_rows(index.dense.vectors.mean(axis=0)) if index.dense else 0 * mean
        shared = (mean @ field) * field
        rest = min(float(np.linalg.norm(mean - shared)), _LONGEST_REST)
        self._centre = shared + rest / (1 + _PRIOR_TEXTS / len(texts)) * unit_rows(mean - shared)

    def centred(self, raw: Floats) -> Floats:
        return unit_rows((raw - self._centre) * raw.any(axis=1, keepdims=True)).astype(np.float32)

    def encode(self, texts: Sequence[str]) -> Floats:
        return self.centred(self.encode_raw(texts) if texts else self.raw[:0])

    def titles(self, groups: list[list[str]], centroids: Floats) -> list[str]:
        """Each group's most typical subject line, or else a name such as a topic has."""
        offered = list(map(self._subjects, groups))
        every = list(chain(*offered))
        vectors, titles = dict(zip(every, self.encode(every), strict=True)), list[str]()
        for lines, centroid in zip(offered, centroids, strict=True):
            fresh = {line: vectors[line] @ centroid for line in lines if line not in titles}
            typical = [line for line in fresh if fresh[line] >= _TYPICAL_SUBJECT]
            merits = {line: fresh[line] - _WORD_COST * len(words(line)) for line in typical}
            titles.append(max(merits, key=merits.__getitem__, default=""))
        unnamed = [at for at, title in enumerate(titles) if not title]
        meanings = Meanings(self.encode, centroids[unnamed]) if self._index.encoder else None
        language = self._analyzer.language
        names = iter(name_groups([groups[at] for at in unnamed], self._texts, language, meanings))
        return [title or next(names) for title in titles]

    def missing(self, texts: list[str], centroid: Floats, document: int) -> list[str]:
        """Phrases that set these texts apart, and that no passage of the document has."""
        # Across languages every word would be missing.
        if self._analyzer.language != self._index.language:
            return []
        found = [dict(phrases(text, self._analyzer, linked=False)) for text in dict.fromkeys(texts)]
        counts, holders = Counter(chain(*found)), self._holders(texts)
        shares = {t: n / max(n, self._stride * self._overall[t]) for t, n in holders.items()}
        held = set(self._analyzer.terms(self._index.corpus[document]))
        # A typo or a name stands in one text.
        shared = [terms for terms, count in counts.items() if count >= min(2, len(found))]
        lacking = [it for it in shared if it[0] not in held and shares[it[0]] >= _SPECIFIC]
        lacking.sort(key=lambda t: (-counts[t] * shares[t[0]] / _USUAL ** len(t), t))
        chosen: list[tuple[str, ...]] = []
        for terms in lacking:
            if not any(terms[0] in each or each[0] in terms for each in chosen):
                chosen.append(terms)
        spellings = (Counter(each[terms] for each in found if terms in each) for terms in chosen)
        written = [each.most_common(1)[0][0] for each in spellings][:_MOST_PHRASES]
        return list(compress(written, self.encode(written) @ centroid >= _NEAR))

    def _holders(self, texts: Sequence[str]) -> Counter[str]:
        return Counter(term for text in texts for term in set(self._analyzer.terms(text)))

    def _subjects(self, texts: list[str]) -> list[str]:
        """The first lines that have no term of one person's alone, such as a name or a typo."""
        holders, parts = self._holders(texts), (text.partition("\n") for text in texts)
        lines = {" ".join(first.split()).strip('.,:;!"“” ') for first, _, body in parts if body}
        plain = (it for it in lines if not (it.isupper() or "[" in it))
        fit = (it for it in plain if len(words(it)) in _SUBJECT_WORDS)
        return sorted(it for it in fit if all(holders[t] > 1 for t in self._analyzer.terms(it)))


def find_needs(vectors: Floats, coverage: Floats, earlier: Ints) -> Ints:
    """Each text's group, or −1. `earlier` numbers groups from 0 that keep their texts, or is −1."""
    groups, fixed, loose = earlier.copy(), earlier.max() + 1, np.flatnonzero(earlier < 0)
    linked = loose[:: 1 + len(loose) // _MOST_LINKED]
    groups[linked] = fixed
    if len(linked) > 1:
        distances = squareform(1 - vectors[linked] @ vectors[linked].T, checks=False).clip(0)
        groups[linked] += fcluster(linkage(distances, "average"), 1 - _SAME_NEED, "distance") - 1
    placed = groups >= 0
    groups[placed] = renumbered(_merged(vectors, coverage, groups, fixed)[groups[placed]])
    means, rest = group_means(vectors, groups).T, vectors[~placed]

    def nearest(part: slice) -> Ints:
        cosines = rest[part] @ means
        return np.where(cosines.max(axis=1) >= _SAME_NEED, cosines.argmax(axis=1), -1)

    groups[~placed] = by_blocks(nearest, len(rest))
    return groups


def _merged(vectors: Floats, coverage: Floats, groups: Ints, fixed: int) -> Ints:
    """The group that each joins, from the largest down. The first `fixed` join none."""
    sizes = np.bincount(groups[groups >= 0])
    order = np.append(np.arange(fixed), fixed + np.argsort(-sizes[fixed:], kind="stable"))
    needed = np.interp(group_means(coverage[:, None], groups)[order, 0], _COVERAGES, _SAME_ARTICLE)
    into, sums = np.arange(len(order)), group_sums(vectors, groups)[order]
    centroids, means = unit_rows(sums), group_means(vectors, groups)[order]
    for rank in range(max(fixed, 1), len(order)):
        cosines = centroids[:rank] @ centroids[rank]
        fits = cosines >= np.maximum(needed[:rank], needed[rank])
        # An earlier need took no part in the linkage, so its rule is applied here.
        fits[:fixed] |= means[:fixed] @ means[rank] >= _SAME_NEED
        if fits.any():
            closest = np.where(fits, cosines, -1).argmax()
            into[order[rank]] = order[closest]
            sums[closest] += sums[rank]
            centroids[closest], centroids[rank] = unit_rows(sums[closest]), 0
    return into
