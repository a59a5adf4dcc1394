"""Measure an encoder on fixed, model-written sentences, so that any encoder's cosines compare."""

from typing import NamedTuple

import numpy as np

from gistmap.encoders import Encoder, Role
from gistmap.numerics import Floats, unit_rows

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
    return Baseline(
        centre,
        round(float(np.clip((questions @ answers.T)[others].mean(), 0, 0.95)), 2),
        round(float(_USUAL_COSINE / np.clip(related, 0.3, 0.8)), 2),
    )


def _encode(encoder: Encoder, texts: list[str], role: Role) -> tuple[Floats, Floats]:
    """The texts' vectors, and the means of their token states."""
    if not encoder.has_tokens:
        vectors = encoder.encode(texts, "probes", role=role)
        return vectors, vectors
    vectors, tokens = encoder.encode_tokens(texts, role=role)
    sums = np.add.reduceat(tokens.states * tokens.scales[:, None], tokens.starts[:-1])
    return vectors, sums / np.diff(tokens.starts)[:, None]
