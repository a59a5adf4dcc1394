"""Why a text got its score with a document."""

from dataclasses import dataclass
from html import escape

from gistmap.results import Table
from gistmap.text.stopwords import stop_words
from gistmap.text.words import tokens

_SHOWN_PAIRS = 8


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
