"""Count each cluster's words and phrases, and measure how well they describe a group."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import NamedTuple, Self, TypeVar

import numpy as np
from scipy import sparse

from gistmap.io.store import Arrays, PackedStrings, pack_strings
from gistmap.numerics import Ints, group_members, group_sums, largest
from gistmap.text.languages import foreign_stop_words
from gistmap.text.wordlists import is_english_word
from gistmap.text.words import Analyzer, phrases, words
from gistmap.topics.naming.grammar import Kind, Phrase, find_phrases
from gistmap.topics.naming.tagging import AMOUNT, BLAME, PRAISE, tag_texts, usual_spellings

_PHRASES_A_CLUSTER = 60
_SMALL_CLUSTER = 10
# Finding phrases is slow, and a text's opening mostly says what it is about.
_READ_OF_A_TEXT = 500
_READ_IN_ALL = 300_000
_LEAST_WHOLE = 0.15
_CSR_PARTS = ("data", "indices", "indptr")

Key = TypeVar("Key", bound=Hashable)
WORD_COUNT = 15
_CANDIDATES = 80
# A phrase that is this often part of one longer phrase is a fragment of it.
_FRAGMENT = 0.7
# A name may praise if this share of the texts do, and nearly none blame; and the reverse.
_LEAST_TONE = 0.6
_PUREST_TONE = 0.9


@dataclass(frozen=True)
class Wording:
    """`counts[c, e]` of cluster c's distinct texts hold `entries[e]`, which is of `kinds[e]`."""

    entries: list[str]
    kinds: Ints
    counts: sparse.csr_array

    def plus(self, other: Self) -> Self:
        """The sum of both counts. `other` has the same clusters, and maybe more after them."""
        kinds = np.append(self.kinds, other.kinds).tolist()
        pairs = zip(self.entries + other.entries, kinds, strict=True)
        keys, merging = _holders([key] for key in pairs)
        own = self.counts.copy()
        own.resize(other.counts.shape[0], own.shape[1])
        counts = sparse.csr_array(sparse.hstack([own, other.counts]) @ merging)
        return type(self)([text for text, _ in keys], np.array([k for _, k in keys], "i1"), counts)

    def pack(self) -> Arrays:
        parts = {f"wording.{name}": getattr(self.counts, name) for name in _CSR_PARTS}
        return {**parts, "wording.kinds": self.kinds, **pack_strings("wording", self.entries)}

    @classmethod
    def unpack(cls, arrays: Arrays) -> Self:
        entries = list(PackedStrings("wording", arrays))
        data, indices, starts = (np.array(arrays[f"wording.{name}"]) for name in _CSR_PARTS)
        counts = sparse.csr_array((data, indices, starts), (len(starts) - 1, len(entries)))
        counts.check_format()
        return cls(entries, np.array(arrays["wording.kinds"]), counts)


def count_wording(texts: Sequence[str], clusters: Ints, count: int, analyzer: Analyzer) -> Wording:
    """Count each cluster's words, and its commonest phrases. Cluster -1 isn't counted."""
    foreign = foreign_stop_words(texts, analyzer.language)
    written = list(map(words, texts))
    usual = usual_spellings(written)

    @cache
    def entry(word: str) -> str:
        term = analyzer.term(word)
        is_content = term and term not in foreign and not AMOUNT.fullmatch(word)
        return usual.get(word.lower(), word.lower()) if is_content else ""

    entries, holders = _holders(filter(None, map(entry, each)) for each in written)
    shown, counts = _count_phrases(texts, clusters, count, analyzer, foreign)
    return Wording(
        entries + [phrase.text for phrase in shown],
        np.array([Kind.WORD] * len(entries) + [phrase.kind for phrase in shown], np.int8),
        sparse.csr_array(sparse.hstack([group_sums(holders, clusters, count), counts])),
    )


def _count_phrases(
    texts: Sequence[str], clusters: Ints, count: int, analyzer: Analyzer, foreign: set[str]
) -> tuple[list[Phrase], sparse.csr_array]:
    """Count in an even sample of each cluster, and scale the counts up."""
    step = 1 + sum(min(len(text), _READ_OF_A_TEXT) for text in texts) // _READ_IN_ALL
    members = group_members(clusters, count)
    rows, sizes = np.concatenate([each[::step] for each in members]), list(map(len, members))
    cuts = ((texts[row], texts[row][:_READ_OF_A_TEXT]) for row in rows)
    openings = [text if cut == text else cut.rpartition(" ")[0] or cut for text, cut in cuts]
    if analyzer.language == "en":
        found = [list(find_phrases(each)) for each in tag_texts(openings, foreign)]
    else:
        found = [list(_plain_phrases(each, analyzer, foreign)) for each in openings]
    meanings, holders = _holders([phrase[:2] for phrase in each] for each in found)
    counts = sparse.csr_array(group_sums(holders, clusters[rows], count))
    overall, widths = counts.sum(axis=0)[counts.indices], np.diff(counts.indptr)
    # A phrase must repeat, but among few texts none does, and any is a better name than none.
    allowed = (overall > 1) | (np.repeat(sizes, widths) <= _SMALL_CLUSTER * step)
    merit = (counts.data + 0.001 * np.minimum(overall, 99)) * allowed
    best = [at + largest(merit[at:end], _PHRASES_A_CLUSTER) for at, end in pairwise(counts.indptr)]
    chosen, usual = np.concatenate(best), _usual_wordings(found)
    kept = [n for n in np.unique(counts.indices[chosen[allowed[chosen]]]) if meanings[n] in usual]
    scales = sizes / np.maximum(np.bincount(clusters[rows], minlength=count), 1)
    # A phrase seen once may be all there is of it.
    counts.data[overall > 1] = np.round(counts.data * np.repeat(scales, widths))[overall > 1]
    return [usual[meanings[at]] for at in kept], counts[:, kept]


def _plain_phrases(text: str, analyzer: Analyzer, foreign: set[str]) -> Iterator[Phrase]:
    """Without a grammar of the language, any run of terms counts as a noun phrase."""
    for terms, written in phrases(text, analyzer):
        if not any(term in foreign or AMOUNT.fullmatch(term) for term in terms):
            yield Phrase(Kind.NOUN_PHRASE, terms, written)


def _holders(rows: Iterable[Iterable[Key]]) -> tuple[list[Key], sparse.csr_array]:
    """The distinct keys, and a rows × keys matrix with a 1 wherever a row holds one."""
    numbers: dict[Key, int] = {}
    columns, starts = list[int](), [0]
    for row in rows:
        columns += {numbers.setdefault(key, len(numbers)) for key in row}
        starts.append(len(columns))
    ones = np.ones(len(columns), np.int32)
    return list(numbers), sparse.csr_array((ones, columns, starts), (len(starts) - 1, len(numbers)))


def _usual_wordings(found: list[list[Phrase]]) -> dict[object, Phrase]:
    """Each meaning's commonest wording. "size mattress" has none, as it hardly stands alone."""
    uses = Counter(phrase for each in found for phrase in each)
    usual, surplus = dict[object, Phrase](), defaultdict[object, float](float)
    for phrase in sorted(uses, key=lambda each: uses[each] * (3 if each.is_preferred else 1)):
        surplus[phrase[:2]] += uses[phrase] * ((not phrase.is_part) - _LEAST_WHOLE)
        if not phrase.is_part:
            usual[phrase[:2]] = phrase
    return {meaning: phrase for meaning, phrase in usual.items() if surplus[meaning] > 0}


class Candidate(NamedTuple):
    """A possible name.

    terms: its terms' numbers.
    support: the share of the group's texts that hold it.
    coverage: the share that hold its rarest term.
    overlap: how well its terms match the group's salient ones, up to 1.
    """

    text: str
    kind: Kind
    terms: frozenset[int]
    support: float
    coverage: float
    overlap: float = 0

    def is_fragment_of(self, other: Self) -> bool:
        return other.support >= _FRAGMENT * self.support and self.terms < other.terms


class TermIndex:
    """A `Wording` by term. `sizes` are the clusters' numbers of distinct texts."""

    def __init__(self, wording: Wording, sizes: Ints, analyzer: Analyzer) -> None:
        self.wording, self.sizes, self.analyzer = wording, sizes, analyzer
        words = np.flatnonzero(wording.kinds == Kind.WORD)
        numbers: dict[str, int] = {}
        terms = [analyzer.term(wording.entries[each]) for each in words]
        of_word = np.array([numbers.setdefault(term, len(numbers)) for term in terms], int)
        self.forms = [words[each] for each in group_members(of_word, len(numbers))]
        self.term_counts = sparse.csr_array(group_sums(wording.counts[:, words].T, of_word).T)
        self.overall = self.term_counts.sum(axis=0)
        # A lone Chinese character or an emoji rarely says enough.
        self.clarity = np.array([0.35 if len(term) == 1 else 1 for term in numbers])
        self.terms_in = cache(
            lambda text: frozenset(numbers[t] for t in analyzer.terms(text) if t in numbers)
        )


class Profile:
    """What a group of clusters talks about.

    `words` are its most salient terms, each as it is most often written. `ownership` has, of all
    the texts that hold a term, the share that are in this group.
    """

    def __init__(self, vocabulary: TermIndex, members: Ints) -> None:
        self._vocabulary, entries = vocabulary, vocabulary.wording.entries
        self.size = max(1, int(vocabulary.sizes[members].sum()))
        self._support = vocabulary.wording.counts[members].sum(axis=0) / self.size
        counts, overall = vocabulary.term_counts[members].sum(axis=0), vocabulary.overall
        self._shares = shares = np.minimum(counts / self.size, 1)
        self.ownership = counts / np.maximum(overall, 1)
        outside = (overall - counts + 1) / (vocabulary.sizes.sum() - self.size + 20)
        # A term's share of the texts, times the log of how much commoner it is than outside.
        lift = np.log(np.maximum(shares, 1e-9) / (outside + 0.002))
        salience = shares * np.maximum(lift, 0.05) * vocabulary.clarity
        self._weights = np.sqrt(salience / salience.max(initial=1e-9))

        def usual_form(term: int) -> str:
            return entries[max(vocabulary.forms[term], key=self._support.__getitem__)]

        # A word that one text alone has may be its writer's name, or a secret.
        is_common = overall > 1
        if self.size == 1:
            for term in np.flatnonzero(counts).tolist():
                is_common[term] |= is_english_word(usual_form(term).lower())
        self._is_common, self._is_shared = is_common, counts > 1
        leading = largest(salience * is_common, min(WORD_COUNT, np.sum(is_common & (counts > 0))))
        self.words = list(map(usual_form, leading))

    def may_name(self, text: str) -> bool:
        """Whether none of its words is one text's alone."""
        return all(self._is_common[term] for term in self._vocabulary.terms_in(text))

    def phrases(self) -> list[Candidate]:
        """The commonest phrases that are fair in tone, and aren't part of a longer one.

        If two of the group's texts use all the words of some, only those count.
        """
        tones = {each.text: each.support for each in self._commonest(Kind.TONE)}
        least = max(_LEAST_TONE, _PUREST_TONE * sum(tones.values()))
        fair = {"", *(tone for tone, support in tones.items() if support >= least)}

        def usable(*kinds: Kind) -> list[Candidate]:
            found = (each for each in self._commonest(*kinds) if tone_of(each.text) in fair)
            return [each for each in found if each.terms and self.may_name(each.text)]

        nouns = usable(Kind.NOUN_PHRASE)
        # "side" is mostly the start of "side effects".
        whole = [it for it in nouns if not any(it.is_fragment_of(other) for other in nouns)]
        whole += usable(Kind.LINKED, Kind.VERB_PHRASE, Kind.CLAUSE, Kind.SENTENCE)
        return [each for each in whole if self._is_shared[list(each.terms)].all()] or whole

    def _commonest(self, *kinds: Kind) -> list[Candidate]:
        wording, found = self._vocabulary.wording, []
        fitting = np.flatnonzero(np.isin(wording.kinds, kinds) & (self._support > 0))
        for entry in fitting[largest(self._support[fitting], _CANDIDATES)].tolist():
            text, support = wording.entries[entry], self._support[entry]
            terms = self._vocabulary.terms_in(text)
            coverage = max(support, min((self._shares[term] for term in terms), default=0))
            # Salient terms add to the overlap, with diminishing returns, and others take from it.
            overlap = sum(self._weights[term] - 0.25 for term in terms) / max(1, len(terms)) ** 0.5
            kind = Kind(wording.kinds[entry])
            found.append(Candidate(text, kind, terms, support, coverage, overlap))
        return found


def tone_of(phrase: str) -> str:
    """Whether a phrase is of "praise", "blame" or neither. "staff not helpful" blames."""
    words = phrase.lower().split()
    if BLAME.isdisjoint(words) and PRAISE.isdisjoint(words):
        return ""
    return "praise" if BLAME.isdisjoint(words) and "not" not in words else "blame"
