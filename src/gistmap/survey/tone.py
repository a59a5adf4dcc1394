"""Tell praise from complaint, from model-written examples, the question and the ratings."""

import re
import tomllib
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import regex

from gistmap.encoders import SENTIMENT, choose_encoder, is_none
from gistmap.feedback import InputError, inform, stage, warn
from gistmap.numerics import Floats, Ints, by_blocks, serial_blas, unit_rows
from gistmap.options import Settings
from gistmap.topics.coding.ridge import MOST_SUPPORT, RidgeFit
from gistmap.topics.labelling import Fit
from gistmap.topics.scorer import NetworkScorer

_SURE = 3.0
_FEWEST_RATED = 10
_ROWS_A_STRAY_RATING = 200
_DISLIKES = (
    r"(?:like|enjoy|love|value)\w* (?:\w+ ){0,6}(?:least|less)|(?<!at )least \w+|dislike\w*|worst"
    r"|(?:not|\w+n['’]t)(?: you)? (?:\w+ )?(?:liked?|enjoy|well|good|happy|satisfied)|bad|hate"
    r"|wrong|problems?|complaints?|frustrat\w+|annoy\w+|difficult\w*|challeng\w+|disappoint\w+"
    r"|dissatisf\w+|unhappy|weakness\w*|pain points?|cons|negatives?"
)
_WISHES = r"improve\w*|better|change|differently|missing|suggestions?"
_LIKES = (
    r"(?<!would )(?<!you would )(?<!would you )(?<!['’]d )(?<!was it )like[ds]?|love|enjoy\w*"
    r"|best(?! describe)|good|(?<!how )well|favou?rite|value most|strengths?|pros|positives?"
)
# "Was the food good?" and "How did you like it?" take either answer.
_EITHER_WAY = re.compile(
    r"\b(?:(?:^|(?<=[.:] ))(?:was|were|is|are|did|do|does|have)|how (?:much|did|do|was|good|bad))"
    r"\b(?!.*\b(?:any|what))"
)
# How far each kind of question shifts a tone. People often answer a call for wishes with praise.
_LEANINGS = {_DISLIKES: -0.45, _WISHES: -0.1, _LIKES: 0.45}
_EMOJI = regex.compile(r"\p{Emoji_Presentation}|\p{Extended_Pictographic}\ufe0f")

Encode = Callable[[Sequence[str]], Floats]


class ToneModel:
    """Kernel ridge regression on the examples, over the encoders' vectors side by side.

    A strength runs from -1, a complaint, to 1. No text is judged twice, so a model that is kept
    between decisions is quick.
    """

    def __init__(self, encoders: Sequence[Encode], leaning: float = 0) -> None:
        self._encoders, self._leaning = encoders, leaning
        self._judged: dict[str, float] = {}
        tones = examples(float(np.sign(leaning)))
        self._centres = [encode(list(tones)).mean(axis=0) for encode in encoders]
        self._examples = self.learn(tones)

    def judge(self, texts: Sequence[str]) -> Floats:
        if new := [text for text in dict.fromkeys(texts) if text not in self._judged]:
            with stage("Judging tone"):
                found = self.predict(self._examples, new) + self._leaning
            self._judged.update(zip(new, found.tolist(), strict=True))
        return np.array([self._judged[text] for text in texts], np.float32)

    def learn(self, examples: Mapping[str, float]) -> RidgeFit:
        texts, targets = list(examples), np.array(list(examples.values()), np.float32)
        with serial_blas():
            return RidgeFit(texts, self._vectors(texts), targets[:, None], np.arange(len(texts)))

    def predict(self, fit: RidgeFit, texts: Sequence[str]) -> Floats:
        def of_part(part: slice) -> Floats:
            return fit.ridge.predict(texts[part], self._vectors(texts[part]))[:, 0]

        with serial_blas():
            return by_blocks(of_part, len(texts))

    def _vectors(self, texts: Sequence[str]) -> Floats:
        pairs = zip(self._encoders, self._centres, strict=True)
        parts = [unit_rows(encode(texts) - centre) for encode, centre in pairs]
        return unit_rows(np.hstack([np.zeros((len(texts), 1), np.float32), *parts]))


class Tones(NamedTuple):
    """What is known of the labelled texts' tones before anyone corrects one.

    of_ratings: for each text, what the ratings of the other texts add to its strength.
    """

    model: ToneModel
    of_ratings: Mapping[str, float]
    high_is_good: bool | None


def learn_tones(fit: Fit, settings: Settings, question: str, ratings: Floats | None) -> Tones:
    """Decisions don't change the result, so it is worth keeping while a person reviews."""
    texts, leaning = fit.clean.texts, question_leaning(question)
    if leaning:
        side = "praise" if leaning > 0 else "a complaint"
        inform(f"Under {question!r:.80}, an answer that only names a subject counts as {side}.")
    model = ToneModel([*_topic_encoder(fit), *_sentiment_encoder(fit, settings)], leaning)
    # Someone who gives 10 out of 10 still complains when asked what they like least.
    if ratings is None or leaning in (_LEANINGS[_LIKES], _LEANINGS[_DISLIKES]):
        return Tones(model, {}, None)
    rated, means = _mean_ratings(fit.clean.of_row, ratings, settings.seed)
    chosen = [texts[each] for each in rated]
    prior = model.judge(chosen)
    if (high_is_good := _direction(prior, means)) is None:
        warn("Tone isn't learned from --score: the texts don't show which end of it is good.")
        return Tones(model, {}, None)
    residuals = (means if high_is_good else -means) - prior
    learned = model.learn(dict(zip(chosen, residuals.tolist(), strict=True)))
    added = model.predict(learned, texts)
    added[rated] = residuals - learned.errors(np.arange(len(rated)))[:, 0]
    return Tones(model, dict(zip(texts, added.tolist(), strict=True)), high_is_good)


def examples(side: float) -> dict[str, float]:
    """Each text's tone, under a question that asks for praise (1), complaints (-1) or neither."""
    lists = tomllib.loads(Path(__file__).with_name("tone_examples.toml").read_text("utf-8"))
    tones = {"praise": 1, "complaints": -1, "neutral": 0, "subjects": side, "nothing": -side}
    return {text: tones[it] for it in tones for text in re.split(r"[|\n]", lists[it].strip())}


def question_leaning(question: str) -> float:
    """Above 0 if the wording asks for praise, below for complaints, and 0 for both or neither."""
    wording, found = re.sub(r"[\s_]+", " ", question.lower()), []
    if _EITHER_WAY.search(wording):
        return 0.0
    for pattern, leaning in _LEANINGS.items():
        wording, count = re.subn(rf"\b(?:{pattern})\b", "", wording)
        found += [leaning] * count
    return found[0] if len(set(np.sign(found))) == 1 else 0.0


def rating_direction(fit: Fit, ratings: Floats, seed: int) -> bool | None:
    """Whether a high rating is a good one. That needs no sentiment model."""
    texts, of_row = fit.clean
    rated, means = _mean_ratings(of_row, ratings, seed)
    return _direction(ToneModel(_topic_encoder(fit)).judge([texts[at] for at in rated]), means)


def _topic_encoder(fit: Fit) -> list[Encode]:
    space = fit.state.scorer.space if isinstance(fit.state.scorer, NetworkScorer) else None
    return [space.source.encode] if space and space.reads_any_text else []


def _sentiment_encoder(fit: Fit, settings: Settings) -> list[Encode]:
    """A sentence encoder files "excellent service" with "worst service". This model doesn't."""
    try:
        if is_none(settings.encoder):
            cause = "With --encoder none no sentiment model is used"
        elif fit.state.language != "en":
            cause = "The sentiment model knows only English"
        else:
            encoder = choose_encoder(SENTIMENT, False, settings.resources._replace(device="cpu"))
            assert encoder is not None
            inform(f"Judging tone with {SENTIMENT}.")
            return [lambda texts: encoder.encode([_EMOJI.sub(_name, e) for e in texts], "tone")]
    except InputError:
        cause = f"Couldn't fetch the sentiment model {SENTIMENT}"
    warn(f"{cause}, so tone is rougher. Ratings (--score) help.")
    return []


def _name(emoji: regex.Match[str]) -> str:
    """To an encoder, every emoji is the same unknown word."""
    return f" {unicodedata.name(emoji[0][0], '').lower()} "


def _mean_ratings(of_row: Ints, ratings: Floats, seed: int) -> tuple[Ints, Floats]:
    """Some of the rated texts, each with its mean rating on a scale from -1 to 1."""
    rows = np.flatnonzero((of_row >= 0) & ~np.isnan(ratings))
    # The scale's ends are where more than a stray cell or two lie.
    strays = 1 + len(rows) // _ROWS_A_STRAY_RATING
    usual = np.sort(ratings[rows])[strays:-strays]
    if not len(usual) or usual[0] == usual[-1]:
        return rows[:0], np.zeros(0, np.float32)
    low, high = usual[0], usual[-1]
    rows = rows[(ratings[rows] >= low) & (ratings[rows] <= high)]
    # Four stars of five is praise as much as five is.
    scaled = np.clip(4 * (ratings[rows] - low) / (high - low) - 2, -1, 1)
    texts, of_text = np.unique(of_row[rows], return_inverse=True)
    kept = np.sort(np.random.default_rng(seed).permutation(len(texts))[:MOST_SUPPORT])
    means = np.bincount(of_text, scaled) / np.bincount(of_text)
    return texts[kept], means[kept].astype(np.float32)


def _direction(tones: Floats, ratings: Floats) -> bool | None:
    if len(tones) < _FEWEST_RATED or not (tones.std() and ratings.std()):
        return None
    correlation = np.corrcoef(tones, ratings)[0, 1]
    # Among many texts, even a rating of something else goes a little with tone.
    is_plain = abs(correlation) > max(0.15, _SURE / len(tones) ** 0.5)
    return bool(correlation > 0) if is_plain else None
