"""Check the codes: their agreement with people, the rows to read next, and a model as reader."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from gistmap.chat import Chat, ChatError, Task, object_of, read_with_model
from gistmap.feedback import count_of
from gistmap.numerics import Bools, Floats, Ints, serial_blas
from gistmap.results import Table
from gistmap.text.cleaning import NON_ANSWER
from gistmap.text.nonanswers import FILLERS, plain_form
from gistmap.topics.coding.coder import CodeScorer
from gistmap.topics.coding.lessons import Codes, Lesson, as_matrix
from gistmap.topics.labelling import Fit, predict
from gistmap.topics.state import State, Topic

_FEW = 10
# From this many, the rows that review didn't pick for being hard are enough to judge by.
_ENOUGH_UNPICKED = 50
# A few hard rows among many barely move the figure.
_REVIEWED_SHARE = 0.05
REVIEW_ROWS = 50

_RANDOM_SHARE = 0.2
_SUGGESTIONS = 5
_MOST_CANDIDATES = 1500
_LOCALITY = 6
_COMMON_SHARE = 0.003
_FEWEST_COPIES = 8
_COPIES_A_ROW = 50
# On public surveys, 1 − F1 falls as the count of coded rows to the minus this power.
_LEARNING_POWER = 0.2
_NEXT_ROWS = 100
_WORTHWHILE_GAIN = 0.01
_INSTRUCTION = (
    "You code the answers to an open question of a survey. Give the numbers of the codes that "
    "the answer plainly speaks of, the main one first. A code's examples show what it covers. "
    "Most answers have one or two codes. Give none if no code fits."
)
_SCHEMA = object_of(codes={"type": "array", "items": {"type": "integer"}})
_CONTROLS = 5
_CODES_WITH_EXAMPLES = 8
_EXAMPLES = 3
_LONGEST_EXAMPLE = 300


def agreement_table(state: State) -> Table:
    """name, coded, precision, recall, f1 and note: for all codes together, then for each."""
    columns, dropped = state.cluster_columns, state.clusters.dropped

    def by_topic(rows: list[Codes]) -> Bools:
        kept = [tuple(columns[each] for each in codes if not dropped[each]) for codes in rows]
        return as_matrix(kept, len(state.topics))

    peoples, judged = [each for each in state.lessons or () if each.by_person], _judged(state)
    given = by_topic([each.codes for each in judged])
    guessed = by_topic([each.held_out.codes for each in judged if each.held_out])
    right, ours, theirs = (np.r_[it.sum(), it.sum(0)] for it in (given & guessed, guessed, given))
    notes = np.where(theirs < _FEW, "too few coded rows to judge", "").tolist()
    reviewed = count_of(sum(each.reviewed for each in peoples), "coded row")
    if errs_low(state):
        notes[0] = f"errs low: {reviewed} came from review, which picks hard ones"
    elif any(each.reviewed for each in peoples) and not any(each.reviewed for each in judged):
        notes[0] = f"leaves out the {reviewed} that review picked for being hard"
    with np.errstate(invalid="ignore"):
        measures = {"precision": right / ours, "recall": right / theirs}
        measures["f1"] = 2 * right / (ours + theirs)
    coded = np.r_[len(peoples), by_topic([each.codes for each in peoples]).sum(axis=0)]
    names = ["All codes", *(topic.name for topic in state.topics)]
    shown = {name: pl.Series(each.round(4), nan_to_null=True) for name, each in measures.items()}
    return Table({"name": names, "coded": coded.astype("i8"), **shown, "note": notes}, chart="f1")


def errs_low(state: State) -> bool:
    judged = _judged(state)
    return sum(each.reviewed for each in judged) > _REVIEWED_SHARE * len(judged)


def _judged(state: State) -> list[Lesson]:
    """People's rows, but for those whose codes were all dropped. A model's codes prove nothing."""
    held = (each for each in state.lessons or () if each.by_person and each.held_out is not None)
    peoples = [it for it in held if not (it.codes and state.clusters.dropped[list(it.codes)].all())]
    unpicked = [each for each in peoples if not each.reviewed]
    return unpicked if len(unpicked) >= _ENOUGH_UNPICKED else peoples


class Outlook(NamedTuple):
    """What the probabilities say of the rows that nobody has coded.

    f1: the micro-F1 to expect if a person coded them.
    gain: what 100 more checked rows should add to that.
    pays: whether the gain is .01 or more.
    """

    f1: float
    gain: float
    pays: bool


def review_queue(
    fit: Fit, texts: Sequence[str], draw: Ints, needed: int = 0, has_frame: bool = True
) -> pl.DataFrame:
    """Rows to check: position, is_random, topics (the guess), and suggestions.

    texts: every row's.
    draw: the rows that may be drawn at random, in `random_order`. The first of them that no person
        has coded make a fifth of the review, or more until the first `needed` are coded. They
        are spread through it, so that a review left half done has its share.
    has_frame: the topics are people's own, which may have a place for "Nothing".
    """
    of_row = fit.clean.of_row
    is_counted = fit.texts["status"].is_in(["ok", "unsure", "no code"]).to_numpy()
    # A lesson that was given as a text, with no row, speaks for all its copies.
    read = {each.text for each in fit.state.lessons or () if each.by_person and not each.id}
    is_read = np.array([*(text in read for text in fit.clean.texts), False])[of_row.clip(-1)]
    peoples = {row: each for row, each in fit.coded.items() if each.by_person}
    is_read[list(peoples)] = True
    picked = [row for row, each in peoples.items() if not each.is_random]
    draw = draw[is_counted[draw] & ~np.isin(draw, picked)]
    common = _common_non_answers(fit, texts) if has_frame else []
    count = max(int((~is_read[draw[:needed]]).sum()), round(_RANDOM_SHARE * REVIEW_ROWS))
    drawn = draw[~is_read[draw]][: min(count, REVIEW_ROWS - len(common))]
    hard = _doubtful_rows(fit, REVIEW_ROWS - len(common) - len(drawn), of_row[drawn].tolist())
    places = np.r_[np.linspace(0, 1, len(hard), False), np.linspace(0, 1, len(drawn) + 1)[1:]]
    rows = np.r_[common, np.r_[hard, drawn][np.argsort(places, kind="stable")]].astype(int)
    shown = [fit.clean.texts[of_row[row]] if of_row[row] >= 0 else texts[row] for row in rows]
    suggested = pl.Series(_likeliest(fit, shown, _SUGGESTIONS), dtype=pl.List(pl.Int64))
    guess = pl.concat_list("topic", "other_topics").list.drop_nulls()
    return fit.texts[rows].select(
        position=pl.Series(rows, dtype=pl.Int64),
        is_random=np.isin(rows, drawn),
        # A non-answer has no guess yet, and a row with no code has none to show.
        topics=pl.when(status="non-answer").then(suggested.list.head(1)).otherwise(guess),
        suggestions=suggested,
    )


def _likeliest(fit: Fit, texts: Sequence[str], count: int) -> list[list[int]]:
    """The ids of each text's likeliest topics."""
    shares = predict(fit.state, texts)[1] if texts else np.zeros((0, 0))
    return list(fit.state.ids[np.argsort(-shares, kind="stable")[:, :count]].tolist())


def _doubtful_rows(fit: Fit, count: int, beside: Sequence[int] = ()) -> Ints:
    """Among the texts with the smallest margins, rows of those that best stand for the others.

    `beside` are texts that will be checked anyway.
    """
    state, (texts, _), labels = fit.state, fit.clean, fit.labels
    is_excluded = (labels.clusters >= 0) & state.excluded[state.cluster_columns[labels.clusters]]
    is_open: Bools = (labels.clusters != -1) & ~is_excluded
    is_open[list(beside)] = False
    if state.lessons or state.moves:
        is_open &= [not state.votes_on(text) for text in texts]
    candidates = np.flatnonzero(is_open)
    candidates = candidates[np.argsort(labels.margin[candidates], kind="stable")]
    pool = candidates[: min(max(len(candidates) * 2 // 5, count), _MOST_CANDIDATES)]
    if not len(pool) or not count:
        return pool[:0]
    with serial_blas():
        vectors = fit.unit_vectors(np.array([*pool, *beside]))
        vectors, known = vectors[: len(pool)], vectors[len(pool) :]
        if isinstance(state.scorer, CodeScorer):
            known = np.vstack([known, state.scorer.ridge.vectors])
        chosen = pool[_covering(vectors, fit.clean.copies[pool], known, count)]
    return fit.clean.first_rows[np.r_[chosen, candidates[len(pool) : count]]]


def review_outlook(fit: Fit) -> Outlook | None:
    """None until there are codes to learn from, and once every row has been read."""
    is_open = fit.row_topics >= 0
    is_open[list(fit.coded)] = False
    if fit.row_probabilities is None or not fit.state.lessons or not is_open.any():
        return None
    probabilities, marks = fit.row_probabilities[is_open], fit.row_mentions[is_open]
    f1 = float(2 * probabilities.multiply(marks).sum() / (probabilities.sum() + marks.sum()))
    coded = len(fit.state.lessons.of_text)
    gain = (1 - f1) * (1 - (coded / (coded + _NEXT_ROWS)) ** _LEARNING_POWER)
    return Outlook(round(f1, 3), round(gain, 3), gain >= _WORTHWHILE_GAIN)


def _covering(vectors: Floats, copies: Ints, known: Floats, count: int) -> list[int]:
    """Greedy facility location: each next row most raises how near the rows are to a coded one."""
    nearness, weights = np.maximum(vectors @ vectors.T, 0) ** _LOCALITY, copies.astype(np.float32)
    best = (vectors @ known.T).max(axis=1, initial=0) ** _LOCALITY
    gains = np.maximum(nearness - best, 0) @ weights
    chosen: list[int] = []
    while len(chosen) < min(count, len(vectors)):
        # A gain only ever falls, so it is enough to bring the largest up to date (Minoux 1978).
        row = int(gains.argmax())
        gains[row] = np.maximum(nearness[row] - best, 0) @ weights
        if gains[row] >= gains.max():
            chosen.append(row)
            gains[row], best = -1, np.maximum(best, nearness[row])
    return chosen


def _common_non_answers(fit: Fit, rows: Sequence[str]) -> list[int]:
    """Under "What could we do better?", "Nothing" is an answer. Only a person can say so."""
    holders: dict[str, list[int]] = {}
    for row in np.flatnonzero(fit.clean.of_row == NON_ANSWER).tolist():
        if any(map(str.isalpha, form := plain_form(rows[row]))) and form not in FILLERS:
            holders.setdefault(form, []).append(row)
    fewest = max(_FEWEST_COPIES, _COMMON_SHARE * len(rows))
    common = [each for each in sorted(holders.values(), key=len)[:-6:-1] if len(each) >= fewest]
    # Its meaning may vary with the question, so one row shouldn't decide for hundreds.
    parts = (np.array_split(each, min(5, 1 + len(each) // _COPIES_A_ROW)) for each in common)
    return [int(part[len(part) // 2]) for each in parts for part in each]


def code_by_model(
    fit: Fit, wording: str, chat: Chat, budget: int
) -> Iterator[tuple[int, list[str]]]:
    """Yield rows with their codes' names, as they come. `wording` is the survey's question.

    The model reads no random rows: only a person's codes may correct a figure.
    """
    topics, examples, rows = fit.state.topics, _examples(fit), _doubtful_rows(fit, budget).tolist()

    def data(text: str, likeliest: Sequence[int]) -> dict[str, Any]:
        codes = [
            {"number": number, "name": topic.name}
            | ({"description": topic.description} if topic.description else {})
            | ({"examples": examples[topic.id]} if topic.id in likeliest else {})
            for number, topic in enumerate(topics, 1)
        ]
        return {"codes": codes, "question": wording, "answer": text}

    def names(reply: Any) -> list[str]:
        if not all(1 <= number <= len(topics) for number in reply["codes"]):
            raise ChatError("the reply named a code that doesn't exist")
        return [topics[int(number) - 1].name for number in dict.fromkeys(reply["codes"])]

    def control(topic: Topic) -> Task[bool]:
        """A code's own example, or else its name, is an answer whose main code is certain."""
        shown = data((*examples[topic.id], topic.name)[0], [each.id for each in largest])
        return Task(shown, lambda reply: names(reply)[:1] == [topic.name])

    def task(row: int, text: str, likeliest: list[int]) -> Task[tuple[int, list[str]]]:
        return Task(data(text, likeliest), lambda reply: (row, names(reply)))

    largest = [topics[each] for each in np.argsort(-fit.state.sizes, kind="stable")[:_CONTROLS]]
    answers = [fit.clean.texts[fit.clean.of_row[row]] for row in rows]
    likeliest = _likeliest(fit, answers, _CODES_WITH_EXAMPLES)
    controls, tasks = list(map(control, largest)), map(task, rows, answers, likeliest)
    if rows:
        yield from read_with_model(
            chat, _INSTRUCTION, _SCHEMA, controls, tasks, len(rows), "answer"
        )


def _examples(fit: Fit) -> dict[int, list[str]]:
    """By topic id: texts that people gave that code alone, or a found topic's typical ones."""
    found = {topic.id: [] if topic.own_name else [*topic.examples] for topic in fit.state.topics}
    # The plainest cases, which the coder gets right unaided, come first.
    lessons = (e for e in fit.state.lessons or () if e.by_person and len(e.codes) == 1)
    for each in sorted(lessons, key=lambda e: not e.held_out or e.held_out.codes != e.codes):
        if not fit.state.clusters.dropped[each.codes[0]] and len(each.text) <= _LONGEST_EXAMPLE:
            found[int(fit.state.clusters.topic[each.codes[0]])].append(each.text)
    return {id: list(dict.fromkeys(texts))[:_EXAMPLES] for id, texts in found.items()}
