"""What matching keeps of the encoder's token states: their signs, and the sentences' means.

A state's signs match words as well as its numbers do, in an eighth of the room of int8.
"""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from gistmap.encoders import Encoder, Role, Tokens
from gistmap.encoders.transformer import quantise_states
from gistmap.numerics import Floats, Ints
from gistmap.text.splitting import sentence_ends
from gistmap.text.words import Analyzer, tokens

# Part of the cache's key. Raise it when a digest, or the words that it goes by, change.
_VERSION = 1
_MOST_WORDS = 256
_MOST_CHARACTERS = 2**16 - 1
_SHORTEST_SENTENCE = 4


class TokenSigns(NamedTuple):
    """Text `t` has the tokens from `token_starts[t]`, and the vectors from `vector_starts[t]`.

    Only the tokens of content words are kept. Each has the offsets of its whole word, its state's
    length, and the state's signs as bits. A text's first vector is the mean of all its states, and
    a passage's others are the means of its sentences. They are int8, and only directions.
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
        return TokenSigns(
            token_starts - token_starts[0],
            self.words[own],
            self.lengths[own],
            self.signs[own],
            vector_starts - vector_starts[0],
            self.vectors[vector_starts[0] : vector_starts[-1]],
        )


def encode_signs(
    encoder: Encoder,
    analyzer: Analyzer,
    centre: Floats,
    role: Role,
    texts: Sequence[str],
    what: str,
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
    halves = [
        (memoryview(entry)[4:end], memoryview(entry)[end:])
        for entry, count in zip(entries, counts, strict=True)
        for end in [4 + count * record.itemsize]
    ]
    records = np.frombuffer(b"".join(first for first, _ in halves), record)
    vectors = np.frombuffer(bytearray().join(second for _, second in halves), np.int8)
    return TokenSigns(
        _starts_of(np.array(counts, np.int64)),
        records["words"].copy(),
        records["lengths"].copy(),
        records["signs"].copy().view("<u8"),
        _starts_of(np.array([len(second) // width for _, second in halves], np.int64)),
        vectors.reshape(-1, width),
    )


def _starts_of(lengths: Ints) -> Ints:
    """Where each of some consecutive stretches starts, and then where the last one ends."""
    return np.append(0, lengths.cumsum(dtype=np.int64))


def _record(width: int) -> np.dtype[np.void]:
    return np.dtype([("words", "<u2", 2), ("lengths", "<f4"), ("signs", "u1", 8 * -(-width // 64))])
