"""No text stalls a run. benchmarks/cleaning.py measures the growth."""

import csv
import subprocess
import sys

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from gistmap.text.cleaning import Cleaner
from gistmap.text.splitting import clauses, sentences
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


@pytest.mark.skipif(sys.platform == "win32", reason="It has no limit on processor time")
def test_the_whole_command_is_linear_in_repeated_characters(texts, examples, tmp_path):
    """The limit counts the processor's work, whatever else runs. A run needs a tenth of it, even
    compiling its kernels, and one step that is quadratic in one of these texts needs many times it.
    """
    rows = [f"My card fails {each * (300_000 // len(each))}a" for each in [*"!.a1@-* \n", "1 "]]
    with (tmp_path / "texts.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(zip(["text", *texts[:60], *rows]))
    limited = (
        "import resource; resource.setrlimit(resource.RLIMIT_CPU, (300, 300));"
        "from gistmap.cli import start; start()"
    )
    for command in (["topics", "texts.csv"], ["gaps", "texts.csv", examples / "articles"]):
        options = ["--column", "text", "--encoder", "none", "--out", command[0]]
        done = subprocess.run([sys.executable, "-c", limited, *command, *options], cwd=tmp_path)
        assert done.returncode == 0
