"""A gap's brief: what a writer needs to start on its article."""

import re
from collections.abc import Iterable, Sequence

from gistmap.gaps.backlog import Backlog

_QUESTIONS = 8
_MARKUP = re.compile(r"[\\`*_\[\]<>|~]|^[#+-]|&(?=#?\w+;)")
_ADVICE = {
    "check": "This is only a candidate. Check its tickets before you write.",
    "write": "Readers confirmed this gap. Write a new article.",
    "extend": "Readers found this partly answered. Extend the nearest article.",
    None: "This gap is closed or dismissed.",
}


def brief(backlog: Backlog, gap_id: object, text_ids: Sequence[str]) -> str:
    """As Markdown. `text_ids` has the id of each ticket."""
    need, corpus = backlog.need(gap_id), backlog.inbox.corpus
    gap, said = backlog.gap(need), [f"{n} {verdict}" for verdict, n in need.verdicts.most_common()]
    gap |= {"verdicts": ", ".join(said), "mean rating": gap["mean_score"]}
    facts = ("id", "people", "trend", "mean rating", "verdicts")
    title = corpus.title(corpus.position(gap["doc_id"]))
    nearest = _plain(f"{title} ({gap['doc_id']})" if title else gap["doc_id"])
    words = [f"These words of the tickets: {', '.join(gap['missing'])}"] * bool(gap["missing"])
    sections = {
        "Questions to answer": _items(backlog.examples(need.asking, _QUESTIONS)),
        "What staff replied": _items(gap["replies"]),
        "The nearest article": f"{nearest}\n\n> {_plain(gap['passage'])}",
        "What it lacks": _items(gap["outline"] + words),
        "Tickets": ", ".join(_plain(text_ids[row]) for row in backlog.tickets(need)),
    }
    parts = [
        f"# {_plain(need.title)}",
        f"**{_ADVICE[gap['action']]}**",
        _items(f"{name.capitalize()}: {gap[name]}" for name in facts if gap[name]),
        *(f"## {heading}\n\n{body}" for heading, body in sections.items() if body),
    ]
    return "\n\n".join(parts) + "\n"


def _items(texts: Iterable[str]) -> str:
    return "\n".join(f"- {_plain(text)}" for text in texts)


def _plain(text: str) -> str:
    """On one line, and escaped, so that a ticket can bring no link, image or tag into the brief."""
    return _MARKUP.sub(r"\\\g<0>", " ".join(text.split()))
