"""Label with a student of the encoder, and encode only the texts that it leaves in doubt."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from gistmap.encoders import OWN_ENCODER, Encoder
from gistmap.encoders.student import Student, TokenWeights, most_instructive
from gistmap.encoders.vectors import TextVectors
from gistmap.feedback import inform, stage, warn
from gistmap.io.store import Arrays
from gistmap.numerics import Bools, Floats, Ints, serial_blas
from gistmap.topics.scorer import NetworkScorer
from gistmap.topics.space import Pretrained, Space, WordStatistics
from gistmap.topics.state import Scores, State, best_of_groups, margins

FEWEST_TEXTS = 80_000
_TEXTS_CHECKED = 8000
# The promise is 96%, and a sample of that size errs by about .2%.
_AGREEMENT = 0.964
_DRAFT_SHARE = 0.2
_FEWEST_IN_DRAFT = 1000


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
        return data | {"student": {"margin": self.margin, "cosine": self.cosine}}, {
            **arrays,
            **self.student.pack(),
            "student.topics": self.topics,
        }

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
    with serial_blas(), stage("Training the student"):
        tokens, lessons = TokenWeights.of(encoder, texts), [texts[each] for each in encoded]
        student = Student.fit(encoder, tokens, lessons, vectors[encoded])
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
        tokens = TokenWeights.of(encoder, texts)
        features = tokens.features(encoder, [texts[each] for each in chosen])[0]
        encoded = chosen[most_instructive(features, count, seed)]
        lessons = [texts[each] for each in encoded]
        student = Student.fit(encoder, tokens, lessons, vectors[encoded])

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
