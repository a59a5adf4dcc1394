"""Find the clause behind each of an answer's codes, and its tone."""

import re
import tomllib
import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
import regex

from gistmap.encoders import SENTIMENT, choose_encoder, is_none
from gistmap.feedback import InputError, inform, stage, warn
from gistmap.numerics import Floats, Ints, blocks, by_blocks, serial_blas, unit_rows
from gistmap.options import Settings
from gistmap.text.splitting import split_clauses
from gistmap.text.words import analyzer
from gistmap.topics.coding.coder import reads_parts
from gistmap.topics.coding.ridge import MOST_SUPPORT, RidgeFit
from gistmap.topics.labelling import Fit
from gistmap.topics.scorer import NetworkScorer
from gistmap.topics.state import UNSURE_BELOW, State, best_of_groups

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
TONES = {"positive": 1.0, "neutral": 0.0, "negative": -1.0}

_NEUTRAL_WITHIN = 0.1
# A clause alone may lack the verdict, as "the price" does in "I hate the food and the price".
_WHOLE_TEXT_SHARE = 0.25
_SURE_TONE = 0.5
_QUOTES = 3
_READABLE = (20, 240)
_TEXTS_AT_ONCE = 1024
_FEWEST_COPIES = 5
_REPEATED = 0.2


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


class Mentions(NamedTuple):
    """Without tones, only a reader fills `tone`, and the rest is None.

    table: row, topic, name, probability, quote, tone, and merit: how good a quote it makes, or 0
        if its topic or its tone is in doubt.
    of_topics: each topic's negative and positive shares of its mentions, praise and complaints.
    of_rows: the tone of each whole text.
    """

    table: pl.DataFrame
    of_topics: pl.DataFrame | None = None
    of_rows: pl.Series | None = None


def find_mentions(
    fit: Fit,
    tones: Tones | None = None,
    corrections: Mapping[int, Mapping[int, str]] | None = None,
    weights: Floats | None = None,
) -> Mentions:
    """`corrections` maps a row to a reader's tones by topic id. Similar quotes follow them."""
    table, given = _quoted(fit), corrections or {}
    said = [given.get(row, {}).get(topic) for row, topic in table["row", "topic"].iter_rows()]
    probability, quote = pl.col("probability"), pl.col("quote")
    # A quote reads best from the start of a sentence.
    merit = quote.str.len_chars().is_between(*_READABLE) + quote.str.contains(r"^\P{Ll}") / 4
    merit = pl.when(probability >= UNSURE_BELOW).then(probability + merit).otherwise(0)
    table = table.with_columns(tone=pl.Series(said, dtype=pl.String), merit=merit)
    if tones is None:
        return Mentions(table)
    strengths, of_rows = _strengths(fit, table, tones)
    size = pl.Series(abs(strengths))
    merit = (pl.col("merit") + size) * (pl.col("merit") > 0) * (size >= _SURE_TONE)
    table = table.with_columns(_names(strengths), merit=merit)
    return Mentions(table, topic_tones(table, fit.state.ids, weights), _names(of_rows))


def repeated_table(fit: Fit) -> pl.DataFrame:
    """For each topic: a text that makes up much of it, such as a filler, and that text's share."""
    rows = pl.DataFrame({"topic": fit.row_topics, "at": fit.clean.of_row}).remove(topic=-1)
    counts = rows.group_by("topic", "at").len().sort("len", "at", descending=[True, False])
    # A text that is so common has some spellings among the commonest.
    counts = counts.with_columns(total=pl.sum("len").over("topic")).group_by("topic").head(50)
    texts = [" ".join(fit.clean.texts[at].split()) for at in counts["at"]]
    counts = counts.with_columns(repeated_text=pl.Series(texts, dtype=pl.String))
    form = pl.col("repeated_text").str.to_lowercase().str.replace_all(r"[\s\p{P}]", "")
    copies = pl.sum("len").over("topic", form)
    counts = counts.with_columns(copies, repeated_share=(copies / pl.col("total")).round(6))
    found = counts.filter(pl.col("len") >= _FEWEST_COPIES, pl.col("repeated_share") >= _REPEATED)
    found = found.sort("len", descending=True, maintain_order=True).unique("topic", keep="first")
    return _by_topic(found, fit.state.ids).select("repeated_text", "repeated_share")


def _by_topic(table: pl.DataFrame, ids: Ints) -> pl.DataFrame:
    return pl.DataFrame({"topic": ids}).join(table, "topic", "left", maintain_order="left")[:, 1:]


def _quoted(fit: Fit) -> pl.DataFrame:
    """A row's main topic comes first."""
    state, (rows, clusters) = fit.state, fit.mentioned
    columns, is_main = state.cluster_columns[clusters], np.diff(rows, prepend=-1) > 0
    texts = [fit.clean.texts[each] for each in fit.clean.of_row[rows[is_main]]]
    topics, quotes = np.split(columns, np.flatnonzero(is_main))[1:], list[str]()
    for part in blocks(len(texts), _TEXTS_AT_ONCE):
        quotes += (" ".join(each.split()) for each in _quotes(state, texts[part], topics[part]))
    # Found topics have a probability only for the main one.
    confidence = fit.texts["confidence"].to_numpy()[rows]
    probability = np.where(is_main, confidence, np.nan)
    if fit.row_probabilities is not None and len(rows):
        is_read = np.isin(rows, list(fit.coded))
        probability = np.where(is_read, confidence, fit.row_probabilities[rows, columns])
    return pl.DataFrame({"row": rows, "topic": state.ids[columns]}).with_columns(
        name=pl.Series([topic.name for topic in state.topics])[columns],
        probability=pl.Series(probability.astype(float).round(4), nan_to_null=True),
        quote=pl.Series(quotes, dtype=pl.String),
    )


def _quotes(state: State, texts: Sequence[str], topics: Sequence[Ints]) -> Iterator[str]:
    """For each topic of each text: its best clause, and that statement's others that are no other
    topic's best. One statement on one topic is quoted whole."""
    can_split = not isinstance(state.scorer, NetworkScorer) or reads_parts(state.scorer.space)
    split, pieces = [], list[str]()
    for text, own in zip(texts, topics, strict=True):
        found = split_clauses(text, analyzer(state.language)) if can_split else []
        has_choice = len(own) > 1 or not all(clause.continues for clause in found[1:])
        split.append((found if has_choice and found[1:] else [], len(pieces)))
        pieces += [text[start:end] for start, end, _ in split[-1][0]]
    if pieces:
        with serial_blas():
            evidence = best_of_groups(state.scorer.scores(pieces).logits, state.cluster_columns)
    for text, own, (clauses, at) in zip(texts, topics, split, strict=True):
        if not clauses:
            yield from [text] * len(own)
            continue
        bests = evidence[at : at + len(clauses), own].argmax(axis=0).tolist()
        for first in bests:
            last = first
            while clauses[first].continues and first - 1 not in bests:
                first -= 1
            while last + 1 < len(clauses) and clauses[last + 1].continues and last + 1 not in bests:
                last += 1
            yield text[clauses[first].start : clauses[last].end]


def _strengths(fit: Fit, table: pl.DataFrame, tones: Tones) -> tuple[Floats, Floats]:
    """From -1 to 1: each mention's tone, and each row's, which is NaN if it is set aside."""
    texts, of_row = fit.clean
    model, quotes, rows = tones.model, table["quote"].to_list(), table["row"].to_numpy()
    whole, of_quote = model.judge([" ".join(text.split()) for text in texts]), model.judge(quotes)
    added, text = np.array([tones.of_ratings.get(each, 0) for each in texts]), of_row[rows]
    strengths = of_quote + _WHOLE_TEXT_SHARE * (whole[text] - of_quote) + added[text]
    of_rows = np.append(whole + added, np.nan)[np.maximum(of_row, -1)]
    if said := {at: TONES[tone] for at, tone in enumerate(table["tone"]) if tone}:
        before = _names(strengths)
        learned = model.learn({quotes[at]: tone - strengths[at] for at, tone in said.items()})
        strengths += model.predict(learned, quotes)
        strengths[list(said)] = list(said.values())
        # A row whose mentions changed tone takes their mean.
        changed = rows[before != _names(strengths)]
        of_rows[changed] = np.bincount(rows, strengths)[changed] / np.bincount(rows)[changed]
    return strengths.clip(-1, 1), of_rows


def _names(strengths: Floats) -> pl.Series:
    sides = [strengths > _NEUTRAL_WITHIN, strengths < -_NEUTRAL_WITHIN, np.isnan(strengths)]
    return pl.Series("tone", ["neutral", "positive", "negative", None])[np.select(sides, [1, 2, 3])]


def topic_tones(table: pl.DataFrame, ids: Ints, weights: Floats | None) -> pl.DataFrame:
    """`Mentions.of_topics`, for any part of its table."""
    weight = pl.lit(1.0) if weights is None else pl.Series(weights[table["row"].to_numpy()])

    def share(tone: str) -> pl.Expr:
        found = pl.col("weight").filter(pl.col("tone") == tone).sum() / pl.col("weight").sum()
        return found.fill_nan(None).round(6).alias(tone)

    def quotes(tone: str) -> pl.Expr:
        sure = pl.col("quote").filter(pl.col("tone") == tone, pl.col("merit") > 0)
        return sure.unique(maintain_order=True).head(_QUOTES)

    table = table.with_columns(weight=weight).sort("merit", descending=True, maintain_order=True)
    sure = {"praise": quotes("positive"), "complaints": quotes("negative")}
    found = table.group_by("topic").agg(share("negative"), share("positive"), **sure)
    return _by_topic(found, ids).with_columns(pl.col("praise", "complaints").fill_null([]))
