"""Label with a student of the encoder, and encode only the texts that it leaves in doubt.

The student is a ridge regression from a text's token counts to its vector.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse

from gistmap import numerics
from gistmap.encoders import OWN_ENCODER, Encoder
from gistmap.encoders.encoder import TextVectors
from gistmap.feedback import inform, stage, warn
from gistmap.io.store import Arrays
from gistmap.numerics import Bools, Floats, Ints
from gistmap.topics.scorer import NetworkScorer, Pretrained, Space, WordStatistics
from gistmap.topics.state import Scores, State, best_of_groups, margins

_MOST_TOKENS = 40_000
_MOST_COUNTED = 200_000
_TEXTS_AT_ONCE = 50_000
_MAP_RIDGE = 3
_RIDGE = 0.5
_STEPS = 8
# Some of an encoder's dimensions are always 0, and so are their sums, which are divided by.
_TINY = np.float32(1e-20)
FEWEST_TEXTS = 80_000
_TEXTS_CHECKED = 8000
# The promise is 96%, and a sample of that size errs by about .2%.
_AGREEMENT = 0.964
_DRAFT_SHARE = 0.2
_FEWEST_IN_DRAFT = 1000
_ARRAYS = "ids", "weights", "table"


@dataclass(frozen=True)
class Student:
    """The sorted ids of the tokens that it knows, with a weight and a row of `table` for each.

    The table is in the half precision that is saved.
    """

    ids: Ints
    weights: Floats
    table: Floats

    @classmethod
    def fit(cls, encoder: Encoder, texts: Sequence[str], encoded: Ints, vectors: Floats) -> Self:
        """Learn from the encoder's `vectors` of the `encoded` texts. Call this under `serial_blas`.

        Each token starts from its vector as a text by itself, which places even those that these
        texts lack. A first regression maps all those vectors alike, and a second moves each token.
        """
        lessons = [texts[each] for each in encoded]
        texts, uses = texts[:: 1 + len(texts) // _MOST_COUNTED], np.zeros(0, int)
        for part in numerics.blocks(len(texts), _TEXTS_AT_ONCE):
            found = np.bincount(encoder.token_counts(texts[part]).indices, minlength=len(uses))
            uses = found + np.pad(uses, (0, len(found) - len(uses)))
        ids = np.sort(
            numerics.largest(uses.astype(float), min(_MOST_TOKENS, int((uses > 0).sum())))
        )
        untaught = cls(ids, np.sqrt(1 + np.log(len(texts) / uses[ids])).astype("f4"), vectors[:0])
        features, alone = untaught.features(encoder, lessons)[0], encoder.encode_lone_tokens(ids)
        alone -= alone.mean(axis=0)
        means = features @ alone
        identity = np.eye(means.shape[1], dtype=np.float32)
        gram, cross = means.T @ means, means.T @ vectors
        # With few texts the map stays near a plain scaling.
        scale = np.trace(cross - np.outer(means.sum(axis=0), vectors.mean(axis=0)))
        scale /= max(np.trace(gram), 1)
        del means
        table = alone @ np.linalg.solve(
            gram + _MAP_RIDGE * identity, cross + _MAP_RIDGE * scale * identity
        )
        table += _ridge(features, vectors - features @ table)
        return replace(untaught, table=table.astype(np.float16))

    def features(self, encoder: Encoder, texts: Sequence[str]) -> tuple[sparse.csr_array, Bools]:
        """A unit row for each text, and whether the text has known tokens and no others."""
        counts = encoder.token_counts(texts)
        rows = np.repeat(np.arange(len(texts)), np.diff(counts.indptr))
        columns = self.ids.searchsorted(counts.indices) % len(self.ids)
        values = counts.data * self.weights[columns] * (self.ids[columns] == counts.indices)
        lengths = np.sqrt(np.bincount(rows, values**2, len(texts)))
        is_known = (lengths > 0) & (np.bincount(rows, values == 0, len(texts)) == 0)
        values = (values / np.maximum(lengths, 1)[rows]).astype(np.float32)
        shape = len(texts), len(self.ids)
        return sparse.csr_array((values, columns, counts.indptr), shape), is_known

    def encode(self, encoder: Encoder, texts: Sequence[str]) -> tuple[Floats, Bools]:
        """An estimate of each text's vector, and whether the student knows all of its tokens."""
        features, is_known = self.features(encoder, texts)
        return features @ self._table, is_known

    def pack(self) -> Arrays:
        return {f"student.{name}": getattr(self, name) for name in _ARRAYS}

    @classmethod
    def unpack(cls, arrays: Arrays) -> Self:
        return cls(*(np.array(arrays[f"student.{name}"]) for name in _ARRAYS))

    @cached_property
    def _table(self) -> Floats:
        return self.table.astype(np.float32)


def _ridge(features: sparse.csr_array, targets: Floats) -> Floats:
    """Conjugate gradients with Jacobi's preconditioner, for all the columns at once."""
    seen = np.unique(features.indices)
    whole = np.zeros((features.shape[1], targets.shape[1]), np.float32)
    features = features[:, seen]
    transposed = features.T.tocsr()
    diagonal = (features.power(2).sum(axis=0) + _RIDGE).astype(np.float32)[:, None]

    def solve(strip: slice) -> None:
        residual = transposed @ targets[:, strip]
        solution, direction = np.zeros_like(residual), residual / diagonal
        size = numerics.column_dots(residual, direction)
        for _ in range(_STEPS):
            image = transposed @ (features @ direction) + _RIDGE * direction
            step = size / (numerics.column_dots(direction, image) + _TINY)
            solution += step * direction
            residual -= step * image
            scaled = residual / diagonal
            before, size = size, numerics.column_dots(residual, scaled)
            direction = scaled + size / (before + _TINY) * direction
        whole[seen, strip] = solution

    # Strips of columns fit the processor's cache.
    numerics.map_blocks(solve, numerics.blocks(targets.shape[1], 64))
    return whole


@dataclass(frozen=True, kw_only=True)
class StudentScorer(NetworkScorer):
    """The student's vector stands if its best topic leads the next by `margin`.

    `topics` gives each cluster's topic as it was fitted, so that no edit changes a text's vector.
    The student's vectors are smoother than the encoder's, and so closer to their centroids.
    Shortening them by `cosine`, their mean cosine with the encoder's, keeps confidence honest.
    """

    student: Student
    topics: Ints = field(default_factory=lambda: np.zeros(0, np.int64))
    margin: float = 0.0
    cosine: float = 1.0

    @classmethod
    def over(cls, scorer: NetworkScorer, student: Student, **settings: Any) -> Self:
        return cls(**vars(scorer.plain()), student=student, **settings)

    def scores(
        self,
        texts: Sequence[str],
        vectors: Floats | TextVectors | None = None,
        *,
        is_rough: bool = False,
    ) -> Scores:
        """The caller's own `vectors` stand. Rough scores trust the student in a close call."""
        if isinstance(vectors, np.ndarray):
            return super().scores(texts, vectors)
        found, is_sure = self.estimates(texts)
        if self.margin and not is_rough:
            is_sure &= self.leads(found)[1] >= self.margin
        if len(doubtful := np.flatnonzero(~is_sure)):
            raw = None if vectors is None else vectors[doubtful]
            found[doubtful] = self.space.vectors([texts[each] for each in doubtful.tolist()], raw)
        return self.score_vectors(texts, found)

    def estimates(self, texts: Sequence[str]) -> tuple[Floats, Bools]:
        """The student's vectors in the scorer's space, and whether it knows each text's tokens."""
        source = self.space.source
        assert isinstance(source, Pretrained)
        encoder = source.encoder
        # Another encoder numbers its tokens in another way.
        if not encoder.has_tokens or encoder.identity.revision != source.identity.revision:
            return self.space.vectors(texts), np.zeros(len(texts), bool)
        raw, is_known = self.student.encode(encoder, texts)
        return self.space.centred(raw) * np.float32(self.cosine), is_known

    def leads(self, vectors: Floats) -> tuple[Ints, Floats]:
        """Each row's best topic, and its lead over the next."""
        best = best_of_groups(self.network.infer(vectors), self.topics)
        return best.argmax(axis=1), margins(best)

    def pack(self) -> tuple[dict[str, Any], Arrays]:
        data, arrays = super().pack()
        arrays = {**arrays, **self.student.pack(), "student.topics": self.topics}
        return data | {"student": {"margin": self.margin, "cosine": self.cosine}}, arrays

    @classmethod
    def unpack(cls, data: dict[str, Any], arrays: Arrays, space: Space) -> Self:
        scorer, topics = NetworkScorer.unpack(data, arrays, space), arrays["student.topics"]
        return cls.over(scorer, Student.unpack(arrays), topics=np.array(topics), **data["student"])


def with_student(state: State, texts: Sequence[str], vectors: TextVectors, encoded: Ints) -> State:
    """If the texts are many, learn a student from those `encoded`, and check it on others."""
    scorer = state.scorer
    assert isinstance(scorer, NetworkScorer)
    if len(texts) < FEWEST_TEXTS or (encoder := _teacher(scorer.space.source)) is None:
        return state
    others = np.setdiff1d(np.arange(len(texts)), encoded)
    checked = np.sort(np.random.default_rng(state.seed).permutation(others)[:_TEXTS_CHECKED])
    with numerics.serial_blas(), stage("Training the student"):
        student = Student.fit(encoder, texts, encoded, vectors[encoded])
        trial = StudentScorer.over(scorer, student, topics=state.cluster_columns)
        found, is_known = trial.estimates([texts[each] for each in checked])
        true = scorer.space.centred(vectors[checked])
        cosine = float((found * true).sum(axis=1).mean())
        guesses, leads = trial.leads(found * np.float32(cosine))
        is_wrong = guesses != trial.leads(true)[0]
    mistakes = np.sort(leads[is_known & is_wrong])[::-1]
    allowed = int((1 - _AGREEMENT) * len(checked))
    margin = float(mistakes[allowed - 1]) if len(mistakes) > allowed else 0.0
    is_sure = is_known & (leads >= margin)
    inform(
        f"A student of the encoder labels the {is_sure.mean():.0%} of texts that it is sure of. On "
        f"a sample, {1 - (is_sure & is_wrong).mean():.1%} of all texts get the topic that the "
        "encoder gives. --quality exact encodes every text."
    )
    return replace(state, scorer=replace(trial, margin=margin, cosine=cosine))


def draft_student(
    source: Pretrained | WordStatistics,
    texts: Sequence[str],
    vectors: TextVectors,
    chosen: Ints,
    seed: int,
) -> tuple[Student, TextVectors] | None:
    """A student learned from a part of the `chosen` texts, and its vectors of all the texts."""
    if (encoder := _teacher(source)) is None:
        warn("--quality draft has no effect here: it stands in for a pretrained transformer.")
        return None
    if len(chosen) <= 2 * _FEWEST_IN_DRAFT:
        inform("So few texts take little time, and --quality draft encodes them all.")
        return None
    count = max(_FEWEST_IN_DRAFT, round(_DRAFT_SHARE * len(chosen)))
    inform(
        f"For a draft, {count:,} of the {len(texts):,} distinct texts are encoded, and a student "
        "of the encoder estimates the rest."
    )
    with stage("Training the student"):
        encoded = np.sort(np.random.default_rng(seed).permutation(chosen)[:count])
        student = Student.fit(encoder, texts, encoded, vectors[encoded])

    def estimate(some: Sequence[str]) -> Floats:
        found, is_known = student.encode(encoder, some)
        if len(unknown := np.flatnonzero(~is_known)):
            found[unknown] = encoder.encode([some[each] for each in unknown.tolist()])
        return found

    return student, TextVectors(texts, estimate)


def _teacher(source: Pretrained | WordStatistics) -> Encoder | None:
    if not isinstance(source, Pretrained) or source.identity == OWN_ENCODER:
        return None
    return source.encoder if source.encoder.has_tokens else None
