"""What either method's fitted index gives: scores, ranked matches and explanations."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from html import escape
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np
import polars as pl

from gistmap.encoders import Encoder
from gistmap.encoders.encoder import SomeVectors, TextVectors
from gistmap.feedback import InputError, stage
from gistmap.io.store import Saved
from gistmap.numerics import Floats, Ints, blocks, check_fork, largest
from gistmap.results import Table
from gistmap.retrieval.corpus import Corpus
from gistmap.retrieval.dense import EncodedTexts
from gistmap.text.cleaning import Cleaner, CleanTexts
from gistmap.text.wordlists import stop_words
from gistmap.text.words import tokens

_QUICKER_SORTED_WHOLE = 100
R = TypeVar("R")
_TEXTS_A_CHUNK = 2048
# A stream shows no more than these before its first matches are due.
ROWS_LEARNED_FROM = 50_000
# Even "n/a" gets its rows of matches.
PLAIN_CLEANER = Cleaner(keep_non_answers=True)


class Pair(NamedTuple):
    """Words of the text, the document's words that they met, and their part of the score."""

    text_word: str
    document_word: str
    earned: float


Evidence = Callable[[list[Pair]], list[str]]


class Reason(NamedTuple):
    """The pairs behind a score, the best first, and the number of the best passage, if any.

    `paraphrases` are the pairs of different words that the encoder matched.
    """

    pairs: list[Pair]
    passage: int | None
    paraphrases: Sequence[Pair] = ()


class Comparison(ABC):
    """`parts` holds a texts × documents array for each part of the score.

    The methods take a list of matches as two arrays: match `m` is `texts[m]` with `documents[m]`.
    """

    def __init__(self, parts: dict[str, Floats]) -> None:
        self.parts = {name: np.atleast_2d(part) for name, part in parts.items()}
        self.scores: Floats = sum(self.parts.values())  # type: ignore[assignment]

    @abstractmethod
    def verdicts(self, texts: Ints, documents: Ints) -> list[str]:
        """One of `calibration.VERDICTS` for each match. A lower rank never has a better one."""

    @abstractmethod
    def reasons(self, texts: Ints, documents: Ints, most: int | None) -> list[Reason]:
        """A reason for each match.

        With `most`, only so many pairs, chosen for a reader, with the paraphrases among them.
        """

    def best(self, count: int) -> Ints:
        """Texts × ranks: each text's `count` best documents. The earlier document wins a tie."""
        if self.scores.shape[1] <= _QUICKER_SORTED_WHOLE:
            return np.argsort(-self.scores, kind="stable")[:, :count]
        return np.array([largest(row, count) for row in self.scores])


class Batch(NamedTuple):
    """Clean texts, ready to be compared. A row with a negative `of_row` gets no matches.

    `encoded` keeps all that the encoder said of them, for a job that compares them twice.
    """

    texts: list[str]
    of_row: Ints
    vectors: TextVectors | None
    encoded: EncodedTexts | None = None

    def rows(self, part: slice) -> "Batch":
        """Some of the rows, with their texts alone."""
        positions, of_row = np.unique(self.of_row[part], return_inverse=True)
        texts = [self.texts[each] for each in positions]
        return Batch(texts, of_row, SomeVectors(self.vectors, positions) if self.vectors else None)

    @property
    def row_vectors(self) -> Callable[[list[int]], Floats] | None:
        vectors = self.vectors
        return (lambda rows: vectors[self.of_row[rows]]) if vectors else None


@dataclass(frozen=True, eq=False)
class Index(ABC):
    """The documents as a corpus. A subclass says how texts compare with them."""

    corpus: Corpus
    language: str
    seed: int
    threads: int
    cleaner: Cleaner = PLAIN_CLEANER
    encoder: Encoder | None = None

    def read(self, rows: list[str]) -> Batch:
        self.check_language(rows)
        return self.batch(self.cleaner.clean(rows).with_blank())

    def batch(self, clean: CleanTexts, hold_all: bool = False) -> Batch:
        vectors = TextVectors(clean.texts, self.encoder.encode, hold_all) if self.encoder else None
        return Batch(*clean, vectors)

    def fit_texts(self, rows: list[str]) -> tuple[Self, Batch]:
        """Learn what a collection's texts share. From then on, its batches change nothing."""
        self.check_language(rows)
        cleaner, clean = PLAIN_CLEANER.fit(rows[:ROWS_LEARNED_FROM])
        fitted = self.with_texts(cleaner, clean.texts)
        if len(rows) > ROWS_LEARNED_FROM:
            clean = cleaner.clean(rows)
        return fitted, self.batch(clean.with_blank())

    def with_texts(self, cleaner: Cleaner, texts: list[str]) -> Self:
        """As `fit_texts`, for texts that this cleaner has cleaned."""
        return replace(self, cleaner=cleaner)

    def encode(self, batch: Batch) -> Batch:
        return batch

    def each(self, batch: Batch, work: Callable[[int, Comparison], R]) -> Iterator[R]:
        """Compare the texts in blocks, and hand `work` each block's start and its comparison."""
        # A text's result may be as long as the corpus.
        size = int(np.clip(2**23 // len(self.corpus), 64, _TEXTS_A_CHUNK))
        with stage("Matching", len(batch.texts)) as advance:
            for chunk in blocks(len(batch.texts), size):
                yield from self._compare(batch, chunk, work)
                advance(chunk.stop - chunk.start)

    def rank_count(self, top: int | str) -> int:
        if top == "all":
            return len(self.corpus)
        if isinstance(top, int | np.integer) and not isinstance(top, bool) and top > 0:
            return min(int(top), len(self.corpus))
        raise InputError(f"top must be a whole number of 1 or more, or 'all', not {top!r}.")

    def score_rows(self, batch: Batch) -> Floats:
        """Rows × documents."""
        scores = np.empty((len(batch.of_row), len(self.corpus)))
        order = np.argsort(batch.of_row, kind="stable")
        texts = batch.of_row[order]

        def fill(start: int, compared: Comparison) -> None:
            held = slice(*texts.searchsorted([start, start + len(compared.scores)]))
            scores[order[held]] = compared.scores[texts[held] - start]

        list(self.each(batch, fill))
        return scores

    def best_matches(self, batch: Batch, top: int | str, evidence: Evidence | None) -> pl.DataFrame:
        """Each row's `top` documents, by row and rank. The first column is the row's `position`."""
        check_fork()
        count = self.rank_count(top)
        explained = 0 if evidence is None else _RANKS_WITH_REASONS if top == "all" else count

        def rows(_: int, compared: Comparison) -> pl.DataFrame:
            best = compared.best(count)
            return match_rows(self.corpus, compared, best, explained, evidence or plain_evidence)

        return for_each_row(list(self.each(batch, rows)), batch.of_row, count)

    def given_matches(self, batch: Batch, documents: Ints) -> pl.DataFrame:
        """As `best_matches`, for the given documents (rows × positions in the corpus)."""
        # Copies of a text may have been given different documents.
        order = np.argsort(batch.of_row, kind="stable")
        texts, count = batch.of_row[order], documents.shape[1]

        def rows(start: int, compared: Comparison) -> pl.DataFrame:
            held = slice(*texts.searchsorted([start, start + len(compared.scores)]))
            owners = texts[held] - start
            chosen = [
                each[largest(compared.scores[owner, each], count)]
                for owner, each in zip(owners, np.sort(documents[order[held]]), strict=True)
            ]
            return match_rows(
                self.corpus, compared, np.array(chosen), count, plain_evidence, owners
            )

        return for_each_row(list(self.each(batch, rows)), np.argsort(order), count)

    def explain_match(self, text: str, doc_id: object) -> "Explanation":
        document = self.corpus.position(doc_id)
        [compared] = self.each(self.read([text]), lambda _, compared: compared)
        match = np.array([0]), np.array([document])
        [(pairs, passage, paraphrases)] = compared.reasons(*match, None)
        schema = dict(zip(Pair._fields, (pl.String, pl.String, pl.Float64), strict=True))
        return Explanation(
            text,
            self.corpus.ids[document],
            float(compared.scores[0, document]),
            compared.verdicts(*match)[0],
            {name: float(values[0, document]) for name, values in compared.parts.items()},
            Table(pl.DataFrame(pairs, schema, orient="row"), chart="earned"),
            *self.corpus.quote(passage),
            Table(pl.DataFrame(list(paraphrases), schema, orient="row"), chart="earned"),
        )

    @abstractmethod
    def check_language(self, texts: list[str]) -> None:
        """Warn if the index can't serve the texts' language."""

    @abstractmethod
    def pack(self) -> Saved: ...

    @abstractmethod
    def _compare(
        self, batch: Batch, chunk: slice, work: Callable[[int, Comparison], R]
    ) -> list[R]: ...


_SHOWN_PAIRS = 8

_EVIDENCE = 5
_RANKS_WITH_REASONS = 5
_COLUMNS = pl.Schema(
    {"doc_id": pl.String, "rank": pl.Int64, "score": pl.Float64}
    | dict.fromkeys(["verdict", "evidence", "passage", "location", "title"], pl.String)
)
# Polars builds a column of lists one Series a cell, but splits joined strings at once.
_EVIDENCE_AS_LISTS = pl.col("evidence").str.split("\n").list.slice(1)


@dataclass(frozen=True, repr=False)
class Explanation:
    """`parts` sum to `score`. `pairs` has `text_word`, `document_word` and what they `earned`.

    The pairs make up the parts `words` and `pairs`. `paraphrases`, with the same columns, has the
    different words that the encoder matched in the passage.
    """

    text: str
    doc_id: str
    score: float
    verdict: str
    parts: dict[str, float]
    pairs: Table
    passage: str | None
    location: str | None
    paraphrases: Table

    def __repr__(self) -> str:
        parts = " + ".join(f"{name} {value:.3f}" for name, value in self.parts.items())
        pairs = ", ".join(
            f"{pair.text_word} → {pair.document_word} {pair.earned:.3f}"
            for pair in [*self.pairs[:_SHOWN_PAIRS], *self.paraphrases]
        )
        return (
            f"Document {self.doc_id!r}: {self.verdict}, {self.score:.3f} = {parts}\n"
            f"Words: {pairs or 'none in common'}"
            + (f"\nPassage {self.location!r}: {self.passage!r}" if self.passage else "")
        )

    def _repr_html_(self) -> str:
        parts = Table({"part": list(self.parts), "score": list(self.parts.values())}, chart="score")
        pairs = [*self.pairs, *self.paraphrases]
        passage = _marked(self.passage or "", [pair.document_word for pair in pairs])
        return (
            "<div class='tex2jax_ignore mathjax_ignore'>"
            f"<p><b>{escape(self.doc_id)}</b>: {self.verdict}, score {self.score:.3f}</p>"
            f"<p>{_marked(self.text, [pair.text_word for pair in pairs])}</p>"
            f"<blockquote style='white-space:pre-line'>{passage}<br>"
            f"<small>{escape(self.location or '')}</small></blockquote>"
            f"{parts._repr_html_()}{self.pairs._repr_html_()}</div>"
        )


def _marked(text: str, phrases: list[str]) -> str:
    wanted = {token.word.lower() for phrase in phrases for token in tokens(phrase)}
    # A phrase may hold "a" or "the", which shouldn't light up everywhere.
    wanted -= stop_words("en")
    pieces, done = [], 0
    for word, start, end in tokens(text):
        if word.lower() in wanted:
            pieces += [escape(text[done:start]), f"<mark>{escape(word)}</mark>"]
            done = end
    return "".join([*pieces, escape(text[done:])])


def plain_evidence(pairs: list[Pair]) -> list[str]:
    """Each pair as the document's words, or as "text word → document word"."""
    return [ours if ours == theirs else f"{ours} → {theirs}" for ours, theirs, _ in pairs]


def match_rows(
    corpus: Corpus,
    compared: Comparison,
    chosen: Ints,
    explained: int,
    evidence: Evidence = plain_evidence,
    texts: Ints | None = None,
) -> pl.DataFrame:
    """A row for each of `chosen` (texts × ranks). The first `explained` ranks get their reasons."""
    rows, ranks = np.indices(chosen.shape).reshape(2, -1)
    owners, documents = rows if texts is None else texts[rows], chosen.ravel()
    told = ranks < explained
    reasons = compared.reasons(owners[told], documents[told], _EVIDENCE)
    quote = cache(corpus.quote)
    cells = [("\n".join(["", *evidence(pairs)]), *quote(passage)) for pairs, passage, _ in reasons]
    # The matches without a reason take the row of blanks at the end.
    places = np.where(told, told.cumsum() - 1, len(reasons)).tolist()
    columns: list[Any] = [
        [corpus.ids[each] for each in documents.tolist()],
        ranks + 1,
        compared.scores[owners, documents],
        compared.verdicts(owners, documents),
        *([column[at] for at in places] for column in zip(*cells, [None] * 3, strict=True)),
        list(map(cache(corpus.title), documents.tolist())),
    ]
    return pl.DataFrame(list(map(pl.Series, _COLUMNS, columns, _COLUMNS.values())))


def for_each_row(blocks: list[pl.DataFrame], of_row: Ints, count: int) -> pl.DataFrame:
    """From `count` matches a distinct text to as many for each row of the input."""
    rows = np.flatnonzero(of_row >= 0)
    wanted = (of_row[rows, None] * count + np.arange(count)).ravel()
    matches = pl.concat(blocks or [_COLUMNS.to_frame()])[wanted]
    matches.insert_column(0, pl.Series("position", np.repeat(rows, count)))
    return matches.with_columns(_EVIDENCE_AS_LISTS)


def match_table(matches: pl.DataFrame, ids: Sequence[str], texts: Sequence[str]) -> pl.DataFrame:
    """The matches as a user gets them, with the rows' ids and texts for their positions."""
    text_id, text = (pl.Series(each, dtype=pl.String)[matches["position"]] for each in (ids, texts))
    kept = matches.drop("position", "title")
    return pl.DataFrame([text_id.alias("text_id"), *kept, text.alias("text"), matches["title"]])
