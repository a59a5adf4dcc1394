"""Scores, ranked matches and explanations, from either method's index."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from html import escape
from typing import Any

import numpy as np
import polars as pl

from gistmap.feedback import InputError
from gistmap.forks import check_fork
from gistmap.numerics import Floats, Ints, largest
from gistmap.results import Table
from gistmap.retrieval.corpus import Corpus
from gistmap.retrieval.index import Batch, Comparison, Index, Pair, Reason
from gistmap.text.wordlists import stop_words
from gistmap.text.words import tokens

_SHOWN_PAIRS = 8
EvidenceFormat = Callable[[list[Pair]], list[str]]

_EVIDENCE = 5
_RANKS_WITH_REASONS = 5
_COLUMNS = pl.Schema(
    {
        "doc_id": pl.String,
        "rank": pl.Int64,
        "score": pl.Float64,
        "verdict": pl.String,
        "evidence": pl.String,
        "passage": pl.String,
        "location": pl.String,
        "title": pl.String,
    }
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


def score_rows(index: Index, batch: Batch) -> Floats:
    """Rows × documents."""
    scores = np.empty((len(batch.of_row), len(index.corpus)))
    order = np.argsort(batch.of_row, kind="stable")
    texts = batch.of_row[order]

    def fill(start: int, compared: Comparison) -> None:
        held = slice(*texts.searchsorted([start, start + len(compared.scores)]))
        scores[order[held]] = compared.scores[texts[held] - start]

    list(index.each(batch, fill))
    return scores


def rank_count(top: int | str, corpus: Corpus) -> int:
    if top == "all":
        return len(corpus)
    if isinstance(top, int | np.integer) and not isinstance(top, bool) and top > 0:
        return min(int(top), len(corpus))
    raise InputError(f"top must be a whole number of 1 or more, or 'all', not {top!r}.")


def best_matches(
    index: Index, batch: Batch, top: int | str, evidence: EvidenceFormat = plain_evidence
) -> pl.DataFrame:
    """Each row's `top` documents, by row and rank. The first column is the row's `position`."""
    check_fork()
    count = rank_count(top, index.corpus)
    explained = _RANKS_WITH_REASONS if top == "all" else count

    def rows(_: int, compared: Comparison) -> pl.DataFrame:
        return match_rows(index.corpus, compared, compared.best(count), explained, evidence)

    return for_each_row(list(index.each(batch, rows)), batch.of_row, count)


def given_matches(index: Index, batch: Batch, documents: Ints) -> pl.DataFrame:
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
        return match_rows(index.corpus, compared, np.array(chosen), count, plain_evidence, owners)

    return for_each_row(list(index.each(batch, rows)), np.argsort(order), count)


def match_rows(
    corpus: Corpus,
    compared: Comparison,
    chosen: Ints,
    explained: int,
    evidence: EvidenceFormat = plain_evidence,
    texts: Ints | None = None,
) -> pl.DataFrame:
    """A row for each of `chosen` (texts × ranks). The first `explained` ranks get their reasons."""
    rows, ranks = np.indices(chosen.shape).reshape(2, -1)
    owners, documents = rows if texts is None else texts[rows], chosen.ravel()
    told = ranks < explained
    reasons = compared.reasons(owners[told], documents[told], _EVIDENCE)
    # The matches without a reason take the row of blanks at the end.
    places = np.where(told, told.cumsum() - 1, len(reasons)).tolist()
    columns: list[Any] = [
        [corpus.ids[each] for each in documents.tolist()],
        ranks + 1,
        compared.scores[owners, documents],
        compared.verdicts(owners, documents),
        *([column[at] for at in places] for column in _reason_cells(corpus, reasons, evidence)),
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


def explain_match(index: Index, text: str, doc_id: object) -> Explanation:
    document = index.corpus.position(doc_id)
    [compared] = index.each(index.read([text]), lambda _, compared: compared)
    match = np.array([0]), np.array([document])
    [(pairs, passage, paraphrases)] = compared.reasons(*match, None)
    schema = dict(zip(Pair._fields, (pl.String, pl.String, pl.Float64), strict=True))
    return Explanation(
        text,
        index.corpus.ids[document],
        float(compared.scores[0, document]),
        compared.verdicts(*match)[0],
        {name: float(values[0, document]) for name, values in compared.parts.items()},
        Table(pl.DataFrame(pairs, schema, orient="row"), chart="earned"),
        *index.corpus.quote(passage),
        Table(pl.DataFrame(list(paraphrases), schema, orient="row"), chart="earned"),
    )


def document_table(corpus: Corpus, texts: Counter[Any]) -> pl.DataFrame:
    """Every document with its count of texts, from the most needed to those that none needs."""
    columns = {
        "doc_id": corpus.ids,
        "title": pl.Series(list(map(corpus.title, range(len(corpus)))), dtype=pl.String),
        "texts": [texts[doc_id] for doc_id in corpus.ids],
    }
    return pl.DataFrame(columns).sort("texts", descending=True, maintain_order=True)


def _reason_cells(
    corpus: Corpus, reasons: list[Reason], evidence: EvidenceFormat
) -> Iterable[Sequence[str | None]]:
    """The columns evidence, passage and location: a row for each reason, then one of blanks."""
    quote = cache(corpus.quote)
    rows = [("\n".join(["", *evidence(pairs)]), *quote(passage)) for pairs, passage, _ in reasons]
    return zip(*rows, (None, None, None), strict=True)
