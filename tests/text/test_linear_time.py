"""No text stalls a run. benchmarks/cleaning.py measures the growth; here a stall would hang."""

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from gistmap.text.clauses import clauses
from gistmap.text.cleaning import Cleaner
from gistmap.text.sentences import sentences
from gistmap.text.template import Template
from gistmap.text.words import analyzer, tokens

FRAGMENTS = [
    *"Aa1.!? ,:-_*`'\"\n\t<>[](){}|@#&=+~\\/あっカ間ก",
    *["Hi ", "Thanks. ", "Thanks, ", "again ", "\n-- ", "\n> ", "On 1 ", "From: ", "Name: "],
    *["<b>", "<p a=", "</p>", "<!--", "<blockquote>", "&lt;", "&amp;", "<@U", "http://", "a@"],
    *["**a", "](", "![", "```", "{{", "{code:", "'''", ":a:", "Sent via the ", "[x] "],
]
TEMPLATE = Template(
    frozenset({"name:", "[x]", "[*]", "@", "sent via the app"}),
    frozenset({"name:"}),
    tails=frozenset({"sent via the app"}),
)
fragments = st.lists(st.sampled_from(FRAGMENTS), max_size=3).map("".join)


def read(text):
    for cleaned in Cleaner(True, TEMPLATE).clean([text]).texts:
        assert len(cleaned) <= 2 * len(text)
    clauses(text, analyzer("en"))
    assert all(text[each.start : each.end] == each.word for each in tokens(text))
    assert "".join("".join(text[a:b] for a, b in sentences(text)).split()) == "".join(text.split())


@given(fragments, fragments.filter(bool), fragments)
@example("Help. Thanks. ", "A", "?")
@example("", ".", "a")
def test_repeated_fragments_finish(opening, repeated, ending):
    read(opening + repeated * (10_000 // len(repeated)) + ending)


@pytest.mark.parametrize("fragment", ["Name: a ", "[a] ", "Aa bb cc. ", "a\n"])
def test_a_collection_of_repeated_fragments_finishes(fragment):
    rows = [fragment * 500 + f"my {'e' * n} card fails" for n in range(1, 20)]
    assert sum("my e" in text for text in Cleaner().fit(rows)[1].texts) == len(rows)
