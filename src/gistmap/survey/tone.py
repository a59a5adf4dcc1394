"""Tell praise from complaint, from model-written examples and the survey's own ratings."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from gistmap.encoders import SENTIMENT, choose_encoder, is_none
from gistmap.errors import InputError
from gistmap.feedback import inform, stage, warn
from gistmap.numerics import Floats, Ints, by_blocks, serial_blas, unit_rows
from gistmap.settings import Settings
from gistmap.survey import tone_examples
from gistmap.topics.coding.ridge import MOST_SUPPORT, KernelRidge, fit_ridge
from gistmap.topics.fitted import Fit
from gistmap.topics.scorer import NetworkScorer

NEUTRAL_WITHIN = 0.1
_SENTIMENT_SHARE = 0.5
_SAMPLE = 2000
_SURE = 3.0
_FEWEST_RATED = 10


class Tone(NamedTuple):
    """Each row's tone from -1 to 1, NaN if it is set aside; and which way the ratings run."""

    strengths: Floats
    high_is_good: bool | None


class _Source(NamedTuple):
    """An encoder's vectors of the examples and of some of the labelled texts, and their weight."""

    examples: Floats
    of_texts: Callable[[Ints], Floats]
    share: float


def find_tone(fit: Fit, ratings: Floats | None, settings: Settings) -> Tone:
    """A rated row's tone comes from its text and the other rows, never from its own rating."""
    assert fit.labelled is not None
    texts, of_row = fit.labelled.clean
    model = _ToneModel(fit, [*_topic_source(fit), *_sentiment_source(fit, settings)])
    strengths, high_is_good = np.zeros(len(texts), np.float32), None
    with serial_blas(), stage("Judging tone"):
        rated, means = _mean_ratings(of_row, ratings, settings.seed, MOST_SUPPORT)
        correction, rest = None, np.arange(len(texts))
        if len(rated):
            vectors, chosen = model.vectors(rated), [texts[each] for each in rated]
            prior = model.ridge.predict(chosen, vectors)
            high_is_good = _direction(prior[:, 0], means)
        if high_is_good is not None:
            targets = (means if high_is_good else -means)[:, None] - prior
            rows = np.arange(len(rated))
            correction, held_out = fit_ridge(chosen, vectors, targets, rows, rows)
            strengths[rated], rest = (prior + held_out)[:, 0], np.setdiff1d(rest, rated)
        elif ratings is not None:
            warn("Tone isn't learned from --score: the texts don't show which end of it is good.")
        if len(rest):
            strengths[rest] = by_blocks(lambda part: model(rest[part], correction), len(rest))
    return Tone(np.append(strengths.clip(-1, 1), np.nan)[np.maximum(of_row, -1)], high_is_good)


def rating_direction(fit: Fit, ratings: Floats, seed: int) -> bool | None:
    """Whether a high rating is a good one. That needs no sentiment model, nor all the texts."""
    assert fit.labelled is not None
    rated, means = _mean_ratings(fit.labelled.clean.of_row, ratings, seed, _SAMPLE)
    if not len(rated):
        return None
    model = _ToneModel(fit, _topic_source(fit))
    with serial_blas():
        return _direction(model(rated, None), means)


class _ToneModel:
    """Kernel ridge regression on the examples, over the sources' vectors side by side."""

    def __init__(self, fit: Fit, sources: list[_Source]) -> None:
        assert fit.labelled is not None
        self._texts, self._sources = fit.labelled.clean.texts, sources
        texts, tones = _examples()
        vectors = self._joined([each.examples for each in sources], len(texts))
        rows = np.arange(len(texts))
        with serial_blas():
            self.ridge, _ = fit_ridge(texts, vectors, tones[:, None], rows[:0], rows)

    def __call__(self, positions: Ints, correction: KernelRidge | None) -> Floats:
        texts, vectors = [self._texts[each] for each in positions], self.vectors(positions)
        found = self.ridge.predict(texts, vectors)
        return (found + correction.predict(texts, vectors) if correction else found)[:, 0]

    def vectors(self, positions: Ints) -> Floats:
        return self._joined([each.of_texts(positions) for each in self._sources], len(positions))

    def _joined(self, parts: Sequence[Floats], count: int) -> Floats:
        centred = [
            source.share**0.5 * unit_rows(part - source.examples.mean(axis=0))
            for part, source in zip(parts, self._sources, strict=True)
        ]
        return unit_rows(np.hstack([np.zeros((count, 1), np.float32), *centred]))


def _examples() -> tuple[list[str], Floats]:
    sides = {1: tone_examples.PRAISE, -1: tone_examples.COMPLAINTS, 0: tone_examples.NEUTRAL}
    tones = {
        text: tone
        for tone, lines in sides.items()
        for text in lines.strip().replace("\n", "|").split("|")
    }
    return list(tones), np.array(list(tones.values()), np.float32)


def _topic_source(fit: Fit) -> list[_Source]:
    scorer, vectors = fit.state.scorer, fit.vectors
    if not (isinstance(scorer, NetworkScorer) and scorer.space.reads_any_text and vectors):
        return []
    examples = scorer.space.source.encode(_examples()[0])
    return [_Source(examples, vectors.__getitem__, 1 - _SENTIMENT_SHARE)]


def _sentiment_source(fit: Fit, settings: Settings) -> list[_Source]:
    """A sentence encoder files "excellent service" with "worst service". This model doesn't."""
    assert fit.labelled is not None
    texts, rougher = fit.labelled.clean.texts, "so tone is rougher. Ratings (--score) help."
    if is_none(settings.encoder):
        warn(f"With --encoder none no sentiment model is used, {rougher}")
        return []
    if fit.state.language != "en":
        warn(f"The sentiment model knows only English, {rougher}")
        return []
    try:
        encoder = choose_encoder(SENTIMENT, False, settings.resources._replace(device="cpu"))
    except InputError:
        warn(f"Couldn't fetch the sentiment model {SENTIMENT}, {rougher}")
        return []
    assert encoder is not None
    inform(f"Judging tone with {SENTIMENT}.")

    def of_texts(positions: Ints) -> Floats:
        return encoder.encode([texts[each] for each in positions], "tone")

    return [_Source(encoder.encode(_examples()[0], "tone"), of_texts, _SENTIMENT_SHARE)]


def _mean_ratings(
    of_row: Ints, ratings: Floats | None, seed: int, most: int
) -> tuple[Ints, Floats]:
    """Some of the rated texts, each with its mean rating on a scale from -1 to 1."""
    rows = np.flatnonzero((of_row >= 0) & ~np.isnan(ratings)) if ratings is not None else of_row[:0]
    if ratings is None or not len(rows) or not np.ptp(ratings[rows]):
        return rows[:0], np.zeros(0, np.float32)
    low, high = ratings[rows].min(), ratings[rows].max()
    # Four stars of five is praise as much as five is.
    scaled = np.clip(4 * (ratings[rows] - low) / (high - low) - 2, -1, 1)
    texts, of_text = np.unique(of_row[rows], return_inverse=True)
    kept = np.sort(np.random.default_rng(seed).permutation(len(texts))[:most])
    means = np.bincount(of_text, scaled) / np.bincount(of_text)
    return texts[kept], means[kept].astype(np.float32)


def _direction(tones: Floats, ratings: Floats) -> bool | None:
    if len(tones) < _FEWEST_RATED or not (tones.std() and ratings.std()):
        return None
    correlation = np.corrcoef(tones, ratings)[0, 1]
    # Among many texts, even a rating of something else goes a little with tone.
    return (
        bool(correlation > 0) if abs(correlation) > max(0.15, _SURE / len(tones) ** 0.5) else None
    )
