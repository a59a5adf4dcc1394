"""Cleaning: its growth with a text's length, its share of a `topics` run, and what it changes."""

import csv
import json
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.common import parser, print_table, read_columns, run_process, write_texts
from gistmap import read_documents, read_texts
from gistmap.text.cleaning import Cleaner
from gistmap.text.splitting import clauses
from gistmap.text.template import Template
from gistmap.text.words import analyzer, tokens, words

LENGTHS = [10_000, 100_000, 1_000_000]
# What opens the text, and what is then repeated.
TEXTS = [
    ("", "My card was declined at the dock. "),
    ("Help. Thanks. ", "A"),
    ("Help. ", "Thanks. "),
    ("Hi ", "a"),
    *[("Name: a ", each) for each in [*".! \n*_`[<{:|@あカ間ก", "a.", "a@", "Aa ", "Aa: ", "[x] "]],
    *[
        ("a", each)
        for each in ["\n> a", "\n--", "\nOn 1 ", "\nFrom: a", "*a ", "[a](", ":a:", "{{"]
    ],
    *[("<p>", each) for each in ["<b>", "<p>a</p>", "<!--", "<blockquote>a", "<td>", "<at>a</at>"]],
    ("", "&lt;p&gt;a"),
]
UNCLOSED = {
    "rst": ["*a ", "`a ", "|a ", ":a:", "**a\n", "[1", ".. a::\n "],
    "md": ["<A b={", "{% comment %}", "{/* ", "``a", "import {\n", "!!! a "],
    "html": ["<div>", "<code {%"],
}
TEMPLATE = Template(
    frozenset({"name:", "[x]", "aa bb cc"}), frozenset({"name:"}), tails=frozenset({"aa bb cc"})
)
FORM = """### Checks\n\n- [x] I have searched the open issues\n\n### What happened?\n
<!-- Be brief -->\n{}\n\n### Logs\n\n_No response_\n\n### Version\n\n{}"""
MAIL = '<div dir="ltr"><p>Hi team,</p><p><b>{}</b></p><p>Regards,<br>Ada</p>Ticket {}</div>'


def cpu_seconds(work, *arguments):
    start = time.process_time()
    work(*arguments)
    return time.process_time() - start


def read_whole(text):
    Cleaner(True, TEMPLATE).clean([text])
    clauses(text, analyzer("en"))
    tokens(text)


def growth():
    """Linear time gives ten times the seconds for ten times the length."""
    read_whole("<p>**a** あ</p>")
    for opening, repeated in TEXTS:
        texts = [opening + repeated * (length // len(repeated)) + "a?" for length in LENGTHS]
        seconds = [cpu_seconds(read_whole, text) for text in texts]
        shown = repr(opening + repeated).replace("|", r"\|")
        yield [shown, *(f"{each:.3f}" for each in seconds), f"{seconds[2] / seconds[1]:.0f}"]


def markup():
    """Documents in which a piece of markup opens again and again, and never closes."""
    for suffix, pieces in UNCLOSED.items():
        for piece in pieces:
            seconds = []
            for length in LENGTHS:
                with tempfile.TemporaryDirectory() as folder:
                    path = Path(folder, f"page.{suffix}")
                    path.write_text("The start.\n\n" + piece * (length // len(piece)))
                    seconds.append(cpu_seconds(read_documents, path))
            shown = f"{suffix} {piece!r}".replace("|", r"\|")
            yield [shown, *(f"{each:.3f}" for each in seconds), f"{seconds[2] / seconds[1]:.0f}"]


def commands():
    """The whole `topics` command, without an encoder, on texts that repeat one character."""
    plain = [f"My card was declined at dock {number}" for number in range(50)]
    for repeated in "!.a1@ \n":
        seconds = []
        for length in LENGTHS:
            with tempfile.TemporaryDirectory() as folder:
                path = write_texts(Path(folder, "t.csv"), [*plain, f"Help {repeated * length}a"])
                arguments = ["topics", path, "--encoder", "none", "--out", Path(folder, "out")]
                seconds.append(
                    run_process([sys.executable, "-m", "gistmap", *arguments]).cpu_seconds
                )
        yield [
            repr(repeated),
            *(f"{each:.1f}" for each in seconds),
            f"{seconds[2] / seconds[1]:.1f}",
        ]


def shares(data):
    """Beside a whole process with an empty vector cache."""
    plain = read_columns(data, "banking77")["text"]
    for name, form in {"plain": "{}", "in an issue form": FORM, "as HTML mail": MAIL}.items():
        with tempfile.TemporaryDirectory() as folder:
            rows = [form.format(text, number) for number, text in enumerate(plain)]
            path = write_texts(Path(folder, "texts.csv"), rows)
            command = [
                sys.executable,
                "-m",
                "gistmap",
                "topics",
                path,
                "--out",
                Path(folder, "out"),
            ]
            whole = run_process(command, {"GISTMAP_CACHE": folder}).cpu_seconds
            part = cpu_seconds(lambda path: Cleaner().fit(read_texts(path).texts), path)
        yield [f"banking77, {name}", f"{part:.2f}", f"{whole:.1f}", f"{part / whole:.1%}"]


def changes(data):
    """The rows of real sets that lose words to cleaning and masking."""
    for path in sorted([*data.glob("help/*/queries.jsonl"), *data.glob("*/*.csv")]):
        with path.open(encoding="utf-8", newline="") as file:
            records = csv.DictReader(file) if path.suffix == ".csv" else map(json.loads, file)
            rows = [record.get("text") or "" for record in records]
        cleaner, clean = Cleaner(True).fit(rows)
        new = clean.with_blank()
        pairs = zip(new.of_row, rows, strict=True)
        changed = sum(words(new.texts[at]) != words(row) for at, row in pairs)
        learned = ", ".join(sorted(cleaner.template.fixed))
        yield [path.relative_to(data), f"{len(rows):,}", f"{changed:,}", learned]


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--only", choices=["growth", "markup", "commands", "shares", "changes"])
    options = arguments.parse_args()
    tables = {
        "growth": (["Text", *(f"{each:,}" for each in LENGTHS), "Last step"], growth()),
        "markup": (["Markup", *(f"{each:,}" for each in LENGTHS), "Last step"], markup()),
        "commands": (["Repeated", *(f"{each:,}" for each in LENGTHS), "Last step"], commands()),
        "shares": (["Input", "Read and clean", "Whole run", "Share"], shares(options.data)),
        "changes": (["Set", "Rows", "Changed", "Template"], changes(options.data)),
    }
    for name, (header, rows) in tables.items():
        if options.only in (None, name):
            print_table(header, rows)


if __name__ == "__main__":
    main()
