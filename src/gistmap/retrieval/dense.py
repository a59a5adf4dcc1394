"""What an index keeps of the encoder's work: each passage's vector, and the signs of its tokens."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from itertools import count
from typing import NamedTuple, Self

import numpy as np

from gistmap.encoders import Encoder, Role, Tokens
from gistmap.encoders.transformer import quantise_states
from gistmap.io.store import Arrays
from gistmap.numerics import Floats, Ints, by_blocks, read_only, unit_rows
from gistmap.retrieval.corpus import Corpus
from gistmap.text.splitting import sentence_ends
from gistmap.text.words import Analyzer, tokens

# Part of the cache's key. Raise it when a digest, or the words that it goes by, change.
_VERSION = 1
_MOST_WORDS = 256
_MOST_CHARACTERS = 2**16 - 1
_SHORTEST_SENTENCE = 4
# Each question has its own answer, and nothing to do with the others.
PROBES = {
    "How long do lentils need to cook?": "Simmer the lentils with an onion until they are soft.",
    "Has the housing law passed?": "The committee postponed its vote on the housing bill.",
    "How do I swap rows and columns?": "To rotate a table in a spreadsheet, paste it transposed.",
    "What shaped this landscape?": "Glaciers carved these valleys during the last ice age.",
    "Who got the goals in the final?": "She scored twice in the second half of the final.",
    "My parcel has not arrived yet.": "Track a late delivery with the number on your receipt.",
    "How does the sonata begin?": "The sonata opens with a slow theme for the cello.",
    "Will penicillin cure a cold?": "Antibiotics have no effect on viral infections.",
    "Why is the bank's stock down?": "Shares fell after the bank cut its forecast.",
    "Which paint suits a damp cellar?": "Limewash lets a wet basement wall breathe.",
    "Do primes follow a pattern?": "Every prime above three is next to a multiple of six.",
    "How were books made before printing?": "The monks copied manuscripts by candlelight.",
}
# What the default encoder, with which the weights were fitted, gives a question and its answer.
_USUAL_COSINE = 0.505
# The mean of a few passages is mostly their own content, and not what the corpus shares.
_PRIOR_PASSAGES = 30


class TokenSigns(NamedTuple):
    """Text `t` has the tokens from `token_starts[t]`, and the vectors from `vector_starts[t]`.

    Only the tokens of content words are kept. Each has the offsets of its whole word, its state's
    length, and the state's signs as bits. A text's first vector is the mean of all its states, and
    a passage's others are the means of its sentences. They are int8, and only directions.
    Signs match words as well as the states' numbers do, in an eighth of the room.
    """

    token_starts: Ints
    words: Ints
    lengths: Floats
    signs: Ints
    vector_starts: Ints
    vectors: Ints

    def part(self, texts: slice) -> "TokenSigns":
        token_starts = self.token_starts[texts.start : texts.stop + 1]
        vector_starts = self.vector_starts[texts.start : texts.stop + 1]
        own = slice(token_starts[0], token_starts[-1])
        vectors = self.vectors[vector_starts[0] : vector_starts[-1]]
        of_tokens = (
            token_starts - token_starts[0],
            self.words[own],
            self.lengths[own],
            self.signs[own],
        )
        return TokenSigns(*of_tokens, vector_starts - vector_starts[0], vectors)


def encode_signs(
    encoder: Encoder, analyzer: Analyzer, centre: Floats, role: Role, texts: list[str], what: str
) -> tuple[Floats, TokenSigns]:
    """The encoder's vectors and the token signs, from one pass. States are taken from `centre`.

    A caller's own encoder has no tokens, so a text's one vector is the encoder's.
    """
    if encoder.has_tokens:
        digest = partial(_digest, centre=centre, analyzer=analyzer, by_sentence=role == "passage")
        kind = f"digest {_VERSION} {analyzer.language} {role}"
        vectors, entries = encoder.encode_digests(texts, what, kind, digest, role=role)
    else:
        vectors = encoder.encode(texts, what, role=role)
        entries = [bytes(4) + row.tobytes() for row in quantise_states(vectors - centre)[0]]
    signs = _joined(entries, len(centre))
    # A blank text is close to nothing.
    blank = np.flatnonzero([not text for text in texts])
    vectors[blank] = signs.vectors[signs.vector_starts[blank]] = 0
    return vectors, signs


def _digest(
    texts: list[str], found: Tokens, *, centre: Floats, analyzer: Analyzer, by_sentence: bool
) -> list[bytes]:
    """For each text: its count of tokens, a record for each, and its vectors."""
    entries, record = [], _record(len(centre))
    for number, text in enumerate(texts):
        own = slice(found.starts[number], found.starts[number + 1])
        states, spans = found.states[own] * found.scales[own, None] - centre, found.spans[own]
        kept, words = _content_tokens(text, spans, analyzer)
        records = np.zeros(len(words), record)
        records["words"], records["lengths"] = words, np.linalg.norm(states[kept], axis=1)
        bits = np.packbits(states[kept] > 0, axis=1)
        records["signs"][:, : bits.shape[1]] = bits
        sums = [states.sum(axis=0)]
        if by_sentence and len(firsts := _sentence_starts(text, spans)) > 1:
            sums.extend(np.add.reduceat(states, firsts))
        vectors = quantise_states(np.array(sums))[0]
        entries.append(len(words).to_bytes(4, "little") + records.tobytes() + vectors.tobytes())
    return entries


def _content_tokens(text: str, spans: Ints, analyzer: Analyzer) -> tuple[Ints, Ints]:
    """The tokens that end inside a content word, and their words' offsets."""
    content = [each[1:] for each in tokens(text[:_MOST_CHARACTERS]) if analyzer.term(each.word)]
    words = np.array([(0, 0), *content[:_MOST_WORDS]])
    owners = np.maximum(words[:, 0].searchsorted(spans[:, 1]) - 1, 0)
    kept = np.flatnonzero(spans[:, 0] < words[owners, 1])
    return kept, words[owners[kept]]


def _sentence_starts(text: str, spans: Ints) -> list[int]:
    """A scrap such as "Note:" joins the sentence after it."""
    starts = [0]
    for start in spans[:, 1].searchsorted(list(sentence_ends(text)), "right").tolist():
        if min(start - starts[-1], len(spans) - start) >= _SHORTEST_SENTENCE:
            starts.append(start)
    return starts


def _joined(entries: Sequence[bytes], width: int) -> TokenSigns:
    record = _record(width)
    counts = [int.from_bytes(entry[:4], "little") for entry in entries]
    ends = (4 + count * record.itemsize for count in counts)
    views = [memoryview(each) for each in entries]
    halves = [(view[4:end], view[end:]) for view, end in zip(views, ends, strict=True)]
    records = np.frombuffer(b"".join(first for first, _ in halves), record)
    vectors = np.frombuffer(bytearray().join(second for _, second in halves), np.int8)
    words, lengths, signs = (records[name].copy() for name in ("words", "lengths", "signs"))
    of_tokens = np.cumsum([0, *counts], dtype=np.int64), words, lengths, signs.view("<u8")
    starts = np.cumsum([0, *(len(second) // width for _, second in halves)], dtype=np.int64)
    return TokenSigns(*of_tokens, starts, vectors.reshape(-1, width))


def _record(width: int) -> np.dtype[np.void]:
    return np.dtype([("words", "<u2", 2), ("lengths", "<f4"), ("signs", "u1", 8 * -(-width // 64))])


class Baseline(NamedTuple):
    """What an encoder gives to any text, and how far it goes beyond that.

    centre: the part that all token states share, or all vectors if the encoder has no tokens.
    chance: the cosine of unrelated texts' vectors, near 0 for some encoders and .7 for others.
    gain: the factor that brings its centred cosines to the default encoder's scale.
    """

    centre: Floats
    chance: float
    gain: float


def measure_baseline(encoder: Encoder) -> Baseline:
    questions, question_means = _encode(encoder, list(PROBES), "query")
    answers, answer_means = _encode(encoder, list(PROBES.values()), "passage")
    means, others = np.vstack([question_means, answer_means]), ~np.eye(len(PROBES), dtype=bool)
    # A dozen subjects' mean is mostly their own, so it shrinks to what unrelated ones share.
    mean = means.mean(axis=0)
    shared = (question_means @ answer_means.T)[others].mean()
    centre = (mean * np.clip(shared / max(mean @ mean, 1e-12), 0, 1)).astype(np.float32)
    cosines = unit_rows(question_means - centre) @ unit_rows(answer_means - centre).T
    related = cosines.diagonal().mean() - cosines[others].mean()
    chance = round(float(np.clip((questions @ answers.T)[others].mean(), 0, 0.95)), 2)
    return Baseline(centre, chance, round(float(_USUAL_COSINE / np.clip(related, 0.3, 0.8)), 2))


def _encode(encoder: Encoder, texts: list[str], role: Role) -> tuple[Floats, Floats]:
    """The texts' vectors, and the means of their token states."""
    if not encoder.has_tokens:
        vectors = encoder.encode(texts, "probes", role=role)
        return vectors, vectors
    vectors, tokens = encoder.encode_tokens(texts, role=role)
    sums = np.add.reduceat(tokens.states * tokens.scales[:, None], tokens.starts[:-1])
    return vectors, sums / np.diff(tokens.starts)[:, None]


class Directions(NamedTuple):
    """Unit vectors in int8: row `r` is `codes[r] * scales[r]`. Their products are exact."""

    codes: Ints
    scales: Floats


class EncodedTexts(NamedTuple):
    """The encoder's `vectors`, and the texts' mean states without what the corpus shares."""

    vectors: Floats
    directions: Directions
    signs: TokenSigns

    def part(self, texts: slice) -> "EncodedTexts":
        directions = Directions(self.directions.codes[texts], self.directions.scales[texts])
        return EncodedTexts(self.vectors[texts], directions, self.signs.part(texts))


class DenseIndex:
    """All of it is arrays, so a saved index is used as it lies on disk.

    vectors: the encoder's, for each passage under its title and heading.
    shared: the direction of the passages' mean, which is the product's name and the house style.
    sentences: passage `p` as a whole and then its sentences, from `sentence_starts[p]`.
    headings: the distinct titles and headings. `heading_rows[p]` has passage `p`'s three: its
        heading under its title, the heading alone, and the title alone.
    signs, words: passage `p`'s tokens as in `TokenSigns`, from `token_starts[p]`.
    """

    def __init__(self, arrays: Arrays) -> None:
        self.arrays = {name: each for name, each in arrays.items() if name.startswith("dense.")}
        own = {name.removeprefix("dense."): read_only(each) for name, each in self.arrays.items()}
        self.vectors: Floats = own["vectors"]
        self.shared: Floats = own["shared"]
        self.baseline = Baseline(own["centre"], *own["levels"].tolist())
        self.sentences = Directions(own["sentence_codes"], own["sentence_scales"])
        self.sentence_starts: Ints = own["sentence_starts"]
        self.headings = Directions(own["heading_codes"], own["heading_scales"])
        self.heading_rows: Ints = own["heading_rows"]
        self.signs: Ints = own["signs"]
        self.words: Ints = own["words"]
        self.token_starts: Ints = own["token_starts"]

    @classmethod
    def build(cls, corpus: Corpus, encoder: Encoder, analyzer: Analyzer) -> Self:
        baseline = measure_baseline(encoder)
        encode = partial(encode_signs, encoder, analyzer, baseline.centre, "passage")
        vectors, read = encode(corpus.in_contexts(), "passages")
        wholes = read.vectors[read.vector_starts[:-1]]
        mean = unit_rows(wholes.astype(np.float32)).sum(axis=0)
        shared = unit_rows(mean) * (len(wholes) / (len(wholes) + _PRIOR_PASSAGES)) ** 0.5

        numbers = defaultdict[str, int](count().__next__)
        pairs = corpus.headings()
        above = ((": ".join(dict.fromkeys(filter(None, each))), *each[::-1]) for each in pairs)
        rows = np.array([[numbers[each] for each in three] for three in above])
        _, named = encode(list(numbers), "headings")
        # A document without a title is known by its opening.
        untitled = corpus.firsts[:-1][[not title for title in corpus.titles]]
        rows[untitled, 2] = len(numbers) + np.arange(len(untitled))
        headings = np.vstack([named.vectors[named.vector_starts[:-1]], wholes[untitled]])
        arrays = {
            "vectors": vectors,
            "shared": shared,
            "centre": baseline.centre,
            "levels": np.array(baseline[1:]),
            "sentence_starts": read.vector_starts,
            "heading_rows": rows,
            "signs": read.signs,
            "words": read.words,
            "token_starts": read.token_starts,
        }
        for name, codes in (("sentence", read.vectors), ("heading", headings)):
            arrays[f"{name}_codes"], arrays[f"{name}_scales"] = _without(shared, codes)
        return cls({f"dense.{name}": each for name, each in arrays.items()})

    def encode(self, encoder: Encoder, texts: list[str], analyzer: Analyzer) -> EncodedTexts:
        centre = self.baseline.centre
        vectors, read = encode_signs(encoder, analyzer, centre, "query", texts, "texts")
        return EncodedTexts(vectors, _without(self.shared, read.vectors), read)


def _without(shared: Floats, codes: Ints) -> Directions:
    """Project the shared direction out."""

    def projected(part: slice) -> Ints:
        rows = codes[part].astype(np.float32)
        return quantise_states(rows - (rows * shared).sum(axis=1, keepdims=True) * shared)[0]

    found = by_blocks(projected, len(codes))
    squares = by_blocks(lambda part: np.square(found[part], dtype=np.int32).sum(axis=1), len(codes))
    return Directions(found, (1 / np.sqrt(np.maximum(squares, 1))).astype(np.float32))
