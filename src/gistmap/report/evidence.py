"""Find where each match's evidence stands in its text and its passage."""

from collections.abc import Iterable
from typing import Any

from gistmap.report.sample import PageSample
from gistmap.text.words import analyzer, tokens, words


class Evidence:
    """Numbers the evidence and its terms, so that the page stores each once.

    A text or passage gets one list of marks for all its matches. The page highlights those whose
    term belongs to the match that is open.
    """

    def __init__(self, labels: Iterable[str], language: str) -> None:
        self._term = analyzer(language).term
        self._numbers: dict[str, int] = {}
        self.entries = [{"label": label, "terms": self._register(label)} for label in labels]

    def marks(self, text: str) -> list[int]:
        """Start, end (in code points) and term number of each evidence word, in one flat list."""
        marks: list[int] = []
        for word, start, end in tokens(text):
            number = self._numbers.get(self._term(word))
            if number is not None:
                marks += start, end, number
        return marks

    def _register(self, label: str) -> list[int]:
        terms = filter(None, map(self._term, words(label)))
        return [self._numbers.setdefault(term, len(self._numbers)) for term in terms]


def describe_matches(sample: PageSample, places: dict[str, int], language: str) -> dict[str, Any]:
    """The page's `matches`, `passages` and `evidence`, and the marks of the texts."""
    texts, matches = sample
    quoted = matches["evidence"].to_list()
    labels = dict.fromkeys(label for cell in quoted for label in cell or ())
    number = {label: index for index, label in enumerate(labels)}
    evidence = Evidence(labels, language)
    key = ["passage", "location"]
    passages = matches.select(key).drop_nulls("passage").unique(maintain_order=True)
    rows = matches.join(
        passages.with_row_index("quote"),
        on=key,
        how="left",
        nulls_equal=True,
        maintain_order="left",
    )
    return {
        "matches": {
            "text": texts["position"].search_sorted(rows["position"]).to_list(),
            "document": [places[doc_id] for doc_id in rows["doc_id"]],
            "score": rows["score"].round(3).to_list(),
            "verdict": rows["verdict"].to_list(),
            "passage": rows["quote"].to_list(),
            "evidence": [[number[label] for label in cell or ()] for cell in quoted],
        },
        "passages": [
            {"text": text, "location": location, "marks": evidence.marks(text)}
            for text, location in passages.iter_rows()
        ],
        "evidence": evidence.entries,
        "marks": [evidence.marks(text) for text in texts["text"]] if labels else [],
    }
