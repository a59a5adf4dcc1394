"""The dense index: all that the default score knows of the documents through the encoder."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from itertools import count
from typing import NamedTuple, Self

import numpy as np

from gistmap.encoders import Encoder
from gistmap.encoders.tokens import quantise_states
from gistmap.io.store import Arrays
from gistmap.numerics import Floats, Ints, by_blocks, read_only, unit_rows
from gistmap.retrieval.corpus import Corpus
from gistmap.retrieval.probes import Baseline, measure_baseline
from gistmap.retrieval.token_signs import TokenSigns, encode_signs
from gistmap.text.words import Analyzer

# The mean of a few passages is mostly their own content, and not what the corpus shares.
_PRIOR_PASSAGES = 30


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
        shared = unit_rows(mean) * np.float32(
            np.sqrt(len(wholes) / (len(wholes) + _PRIOR_PASSAGES))
        )

        numbers = defaultdict[str, int](count().__next__)
        rows = np.array(
            [
                [numbers[each] for each in (_together(title, heading), heading, title)]
                for title, heading in corpus.headings()
            ]
        )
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

    def encode(self, encoder: Encoder, texts: Sequence[str], analyzer: Analyzer) -> EncodedTexts:
        centre = self.baseline.centre
        vectors, read = encode_signs(encoder, analyzer, centre, "query", texts, "texts")
        return EncodedTexts(vectors, _without(self.shared, read.vectors), read)


def _together(title: str, heading: str) -> str:
    return ": ".join(dict.fromkeys(filter(None, (title, heading))))


def _without(shared: Floats, codes: Ints) -> Directions:
    """Project the shared direction out."""

    def projected(part: slice) -> Ints:
        rows = codes[part].astype(np.float32)
        return quantise_states(rows - (rows * shared).sum(axis=1, keepdims=True) * shared)[0]

    found = by_blocks(projected, len(codes))
    squares = by_blocks(lambda part: np.square(found[part], dtype=np.int32).sum(axis=1), len(codes))
    return Directions(found, (1 / np.sqrt(np.maximum(squares, 1))).astype(np.float32))
