"""Every command's arguments. Nothing heavy is imported here, so that --help is instant."""

from argparse import ArgumentParser, ArgumentTypeError, RawDescriptionHelpFormatter
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

from gistmap import __version__
from gistmap.errors import InputError

_EXAMPLES = """examples:
  gistmap topics tickets.csv --out topics
  gistmap match tickets.csv articles/ --out matches
  gistmap gaps tickets.csv articles/ --out gaps

Run `gistmap COMMAND --help` for a command's options."""
_INPUTS = {
    "texts": "a table, a file with one text a line, or - for standard input",
    "docs": "a folder of documents, a table with one a row, or a saved index",
    "model": "a model/ folder from an earlier run",
    "lessons": "a table of texts and their codes, such as a corrected review.csv",
}


class _Parser(ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        # An abbreviation that works today could turn ambiguous when an option is added.
        super().__init__(
            allow_abbrev=False, formatter_class=RawDescriptionHelpFormatter, **settings
        )

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        options, extra = super().parse_known_args(args, namespace)
        # Python 3.11's argparse gives up on an optional argument at the first option.
        if getattr(options, "edits", "") is None and extra and not extra[0].startswith("-"):
            options.edits = extra.pop(0)
        # Refused here, the message points at the command's own help.
        if extra:
            self.error(f"unrecognized arguments: {' '.join(extra)}")
        return options, extra

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message[0].upper()}{message[1:]}. See `{self.prog} --help`.")


def build_parser() -> ArgumentParser:
    parser = _Parser(
        prog="gistmap",
        description="Find short texts' topics, match them to documents, and see what none answers.",
        epilog=_EXAMPLES,
    )
    parser.add_argument("--version", action="version", version=f"gistmap {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, summary, inputs, groups in _COMMANDS:
        command = commands.add_parser(
            name, help=summary, description=f"{summary[0].upper()}{summary[1:]}."
        )
        for each in inputs:
            shown = "CODED" if each == "lessons" else each.upper()
            command.add_argument(each, metavar=shown, help=_INPUTS[each])
        kind, place = ("FILE", "table") if name == "label" else ("DIR", "folder")
        command.add_argument(
            "--out", metavar=kind, type=_destination, required=True, help=f"the {place} to write"
        )
        for add_group in (*groups, _running):
            add_group(command)
    return parser


def _destination(value: str) -> Path:
    # As TEXTS, "-" is standard input, so nobody means it as a file's name.
    if value == "-":
        raise ArgumentTypeError("give a path, since results aren't written to standard output")
    return Path(value)


def _whole(least: int, *words: str) -> Callable[[str], int | str]:
    def convert(value: str) -> int | str:
        if value.lower() in words:
            return value.lower()
        if not value.isdecimal() or int(value) < least:
            allowed = " or ".join([*words, f"a whole number of {least} or more"])
            raise ArgumentTypeError(f"give {allowed}, not {value!r}")
        return int(value)

    return convert


def _finding_topics(command: ArgumentParser) -> None:
    add = command.add_argument_group("topics").add_argument
    add("--topics", metavar="auto|N", type=_whole(1, "auto"), help="how many (default: auto)")
    add("--codebook", metavar="FILE", help="your own topics: name, description, examples")
    add("--keep-non-answers", action="store_true", help="treat 'n/a' and the like as texts")


def _coding(command: ArgumentParser) -> None:
    command.add_argument(
        "--coded", metavar="COL", help="learn from people's codes (a|b); blank rows get coded"
    )


def _teaching(command: ArgumentParser) -> None:
    add = command.add_argument
    add("--coded", metavar="COL", help="CODED's column of codes (default: codes)")
    add("--texts", metavar="TEXTS", help="also label these texts, and write the report")


def _published_topics(command: ArgumentParser) -> None:
    add = command.add_argument_group("TSCTM as published").add_argument
    add("--method", choices=["default", "tsctm"], default="default", help="tsctm needs no encoder")
    add("--schedule", choices=["paper", "fast"], help="how long to train (default: paper)")
    add("--augment", choices=["wordnet", "contextual", "both"], help="train on altered copies too")
    add("--pair-by", metavar="COL", help="texts that share this column's value are positive pairs")


def _comparing(command: ArgumentParser) -> None:
    add = command.add_argument_group("comparing topics").add_argument
    add("--time", metavar="COL", help="a column of dates")
    add("--by", metavar="COL", action="append", help="groups, such as a region; may be repeated")
    add("--score", metavar="COL", help="a rating: say which topics raise and lower it")
    add("--tone", action="store_true", help="tell praise from complaint")
    periods = ["auto", "hour", "day", "week", "month", "quarter", "year"]
    add("--period", choices=periods, default="auto", help="the time step")
    add("--date-order", choices=["auto", "dmy", "mdy"], default="auto", help="for 03/04/2025")


def _naming(command: ArgumentParser) -> None:
    add = command.add_argument_group("names from a language model (off by default)").add_argument
    add("--llm-url", metavar="URL", help="an OpenAI-compatible address; key: GISTMAP_API_KEY")
    add("--llm-model", metavar="NAME", help="the model to ask there")


def _editing(command: ArgumentParser) -> None:
    add = command.add_argument
    add("edits", metavar="EDITS", nargs="?", help="a table of edits, or your edited topics.csv")
    add("--topics", metavar="N", type=_whole(1), help="recut the tree into this many topics")
    add("--texts", metavar="TEXTS", help="also label these texts, and write the report")


def _ranking(command: ArgumentParser) -> None:
    add = command.add_argument
    add("--top", metavar="K|all", type=_whole(1, "all"), default=5, help="per text (default: 5)")
    add("--concepts", action="store_true", help="group the evidence by concept")


def _matching(command: ArgumentParser) -> None:
    command.add_argument(
        "--method", choices=["default", "cgnet"], default="default", help="cgnet is as published"
    )


def _assigning(command: ArgumentParser) -> None:
    add = command.add_argument
    add("--per-text", metavar="N", type=_whole(1), required=True, help="documents for each text")
    add("--capacity", metavar="M|FILE", required=True, help="most texts each, or doc_id,capacity")
    add("--min-load", metavar="L", type=_whole(0), default=0, help="fewest texts for a document")
    add("--conflicts", metavar="FILE", help="pairs to keep apart: text_id,doc_id")


def _finding_gaps(command: ArgumentParser) -> None:
    add = command.add_argument
    add("--model", metavar="MODEL", help="use a saved model's topics")
    add("--since", metavar="EARLIER_DIR", help="say which of an earlier run's gaps have closed")
    add("--llm-check", action="store_true", help="have the model at --llm-url check each gap")


def _distributing(command: ArgumentParser) -> None:
    command.add_argument(
        "--scheduler", metavar="ADDRESS", help="run on Dask; TEXTS is a folder of Parquet or CSV"
    )


def _reading(command: ArgumentParser) -> None:
    add = command.add_argument_group("reading input (each is guessed if left out)").add_argument
    add("--column", metavar="NAME", action="append", help="the text; repeat it to join columns")
    add("--id", metavar="NAME", help="the texts' ids")
    add("--doc-column", metavar="NAME", action="append", help="the same, for a table of documents")
    add("--doc-id", metavar="NAME", help="the documents' ids")
    add("--by-folder", action="store_true", help="each subfolder of DOCS is one document")
    add("--include", metavar="GLOB", action="append", help="read only these files of DOCS")
    add("--exclude", metavar="GLOB", action="append", help="leave these files of DOCS out")
    add("--sheet", metavar="NAME", help="the worksheet, by name or number")
    add(
        "--header", metavar="N|none", type=_whole(1, "none", "auto"), default="auto", help="its row"
    )
    add("--separator", metavar="CHAR", help="between a table's cells")
    add("--encoding", metavar="NAME", help="such as utf-8 or cp1252")
    add("--language", metavar="auto|CODE", default="auto", help="such as en, de or zh")


def _running(command: ArgumentParser) -> None:
    _reading(command)
    add = command.add_argument_group("running").add_argument
    add("--encoder", metavar="NAME|FOLDER|none", default="auto", help="none needs no model")
    add(
        "--quality",
        choices=["draft", "fast", "exact", "best"],
        default="fast",
        help="draft: topics from a fifth of the encoding; exact: encode every text of a large "
        "input; best: also a larger, slower encoder",
    )
    add("--seed", metavar="N", type=_whole(0), default=0, help="default: 0")
    add("--threads", metavar="N", type=_whole(1), help="default: one a core")
    add("--device", choices=["cpu", "cuda"], default="cpu", help="where the encoder runs")
    add("--format", choices=["csv", "xlsx", "parquet", "jsonl"], help="default: csv")
    add("--no-cache", action="store_true", help="don't read or write vectors on disk")
    add("--no-report", action="store_true", help="skip report.html")
    add("--quiet", action="store_true", help="show only warnings and errors")


_Group = Callable[[ArgumentParser], None]
_COMMANDS: list[tuple[str, str, list[str], list[_Group]]] = [
    (
        "topics",
        "find and name the texts' topics",
        ["texts"],
        [_finding_topics, _coding, _comparing, _naming, _published_topics],
    ),
    (
        "teach",
        "teach a model from coded or corrected rows; similar texts follow",
        ["model", "lessons"],
        [_teaching, _comparing],
    ),
    ("label", "give new texts a saved model's topics", ["model", "texts"], [_distributing]),
    (
        "edit",
        "rename, merge, split or drop a model's topics",
        ["model"],
        [_editing, _comparing, _naming],
    ),
    (
        "update",
        "add new texts' themes to a model, and say what changed",
        ["model", "texts"],
        [_comparing],
    ),
    ("index", "prepare documents once, for many matches", ["docs"], [_matching]),
    (
        "match",
        "find each text's best documents, with the reasons",
        ["texts", "docs"],
        [_ranking, _matching, _distributing],
    ),
    (
        "assign",
        "share texts out among documents, within their capacity",
        ["texts", "docs"],
        [_assigning],
    ),
    (
        "gaps",
        "list the articles to write: what no document answers",
        ["texts", "docs"],
        [_finding_gaps, _finding_topics, _comparing, _naming],
    ),
]
