"""Every command's arguments. Nothing heavy is imported here, so that --help is instant."""

from argparse import SUPPRESS, ArgumentParser, ArgumentTypeError, RawDescriptionHelpFormatter
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

from gistmap import __version__
from gistmap.feedback import InputError

_EXAMPLES = """examples:
  gistmap open
  gistmap gaps tickets.csv articles/ --out gaps
  gistmap teach gaps gaps/review.csv
  gistmap topics answers.csv --out topics
  gistmap match tickets.csv articles/ --out matches

Run `gistmap COMMAND --help` for a command's options."""
# Each positional argument's name in the flags, and its help. One in brackets may be left out.
_INPUTS = {
    "TEXTS": ("texts", "a table, a file with one text a line, or - for standard input"),
    "DOCS": ("docs", "a folder of documents, a table with one a row, or a saved index"),
    "MODEL": ("model", "a model/ folder from an earlier run"),
    "DIR": ("dir", "the folder that `topics` or `gaps` wrote"),
    "DIR|MODEL": ("model", "the folder that `topics` or `gaps` wrote, or a saved model"),
    "FILE": ("file", "a filled review.csv, or any table of texts and their codes"),
    "EDITS": ("edits", "a table of edits, or your edited topics.csv"),
}


class _Parser(ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        # An abbreviation that works today could turn ambiguous when an option is added.
        settings |= {"allow_abbrev": False, "argument_default": SUPPRESS}
        super().__init__(formatter_class=RawDescriptionHelpFormatter, **settings)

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


_Group = Callable[[ArgumentParser], object]


def build_parser() -> ArgumentParser:
    summary = "Find short texts' topics, match them to documents, and see what none answers."
    parser = _Parser(prog="gistmap", description=summary, epilog=_EXAMPLES)
    parser.add_argument("--version", action="version", version=f"gistmap {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)

    def command(usage: str, module: str, summary: str, *groups: _Group) -> Callable[..., object]:
        """The function of the command's name, in `module`, runs it. Gives a way to add options."""
        name, *inputs = usage.split()
        own = commands.add_parser(name, help=summary, description=summary)
        own.set_defaults(module=module)
        for each in inputs:
            flag, help = _INPUTS[each.strip("[]")]
            optional: dict[str, Any] = {"nargs": "?", "default": None} if "[" in each else {}
            own.add_argument(flag, metavar=each.strip("[]"), help=help, **optional)
        for add_group in groups:
            add_group(own)
        return own.add_argument

    summary = "Read and correct a project in your browser, or start one"
    add = command("open [DIR]", "projects", summary)
    add("--port", metavar="N", type=_whole(0), default=0, help="default: any that is free")
    add("--no-browser", action="store_true", default=False, help="only print the address")

    summary, finding = "List the articles to write", [_folder, _finding, _comparing, _naming]
    add = command("gaps TEXTS DOCS", "projects", summary, *finding, _documents, _rows)
    add("--model", metavar="MODEL", help="use a saved model's topics")
    add("--since", metavar="EARLIER_DIR", help="continue that project, and leave it as it is")

    summary = "Find and name the texts' topics, or code them"
    add = command("topics TEXTS", "projects", summary, *finding, _tsctm, _rows)
    add("--question", metavar="COL", action="append", help="an open question; may be repeated")
    add("--coded", metavar="COL", action="append", help="learn from people's codes (a|b)")

    summary = "Record a reader's codes or verdicts; similar texts follow"
    add = command("teach DIR|MODEL FILE", "projects", summary, _revising, _comparing, _rows)
    add("--coded", metavar="COL", action="append", help="FILE's column of codes (default: codes)")
    add("--confirm", action="store_true", help="you checked the review, and changed nothing")

    summary, revising = "Rename, merge or drop topics or gaps", [_revising, _comparing, _naming]
    add = command("edit DIR|MODEL [EDITS]", "projects", summary, *revising, _rows)
    add("--topics", dest="n_topics", metavar="N", type=_whole(1), help="recut into this many")

    add = command("history DIR", "projects", "List a project's decisions, or undo some")
    entries = _whole(1, "agent", "model")
    add("--undo", metavar="N|agent|model", type=entries, nargs="*", help="default: the last")

    command("mcp DIR", "projects", "Serve a project to a coding agent")

    summary = "Give new texts a saved model's topics"
    add = command("label MODEL TEXTS", "projects", summary, _scheduler, _rows)
    add("--out", metavar="FILE", type=_destination, required=True, help="the table to write")

    summary = "Add new texts' subjects to a model, and say what changed"
    command("update MODEL TEXTS", "projects", summary, _folder, _comparing, _rows)

    summary, matching = "Prepare documents once, for many matches", [_folder, _method, _documents]
    command("index DOCS", "matching", summary, *matching, _running)

    summary = "Find each text's best documents, with the reasons"
    add = command("match TEXTS DOCS", "matching", summary, *matching, _scheduler, _rows)
    add("--top", metavar="K|all", type=_whole(1, "all"), help="per text (default: 5)")
    add("--concepts", action="store_true", help="group the evidence by concept")

    summary = "Share texts out among documents, within their capacity"
    add = command("assign TEXTS DOCS", "matching", summary, _folder, _documents, _rows)
    add("--per-text", metavar="N", type=_whole(1), required=True, help="documents for each text")
    add("--capacity", metavar="M|FILE", required=True, help="most texts each, or doc_id,capacity")
    add("--min-load", metavar="L", type=_whole(0), help="fewest texts for a document")
    add("--conflicts", metavar="FILE", help="pairs to keep apart: text_id,doc_id")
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


def _folder(command: ArgumentParser) -> None:
    add = command.add_argument
    add("--out", metavar="DIR", type=_destination, required=True, help="the folder to write")


def _revising(command: ArgumentParser) -> None:
    add = command.add_argument
    add("--out", metavar="DIR", type=_destination, help="for a saved model: the folder to write")
    add("--texts", metavar="TEXTS", help="also label these texts, and write the report")


def _finding(command: ArgumentParser) -> None:
    command.add_argument("--fresh", action="store_true", help="start over, and keep the old aside")
    add = command.add_argument_group("topics").add_argument
    add("--topics", dest="n_topics", metavar="auto|N", type=_whole(1, "auto"), help="how many")
    add("--codebook", metavar="FILE", help="your own topics: name, description, examples, theme")
    add("--keep-non-answers", action="store_true", help="treat 'n/a' and the like as texts")


def _tsctm(command: ArgumentParser) -> None:
    add = command.add_argument_group("TSCTM as published").add_argument
    add("--method", choices=["default", "tsctm"], help="tsctm needs no encoder")
    add("--schedule", choices=["paper", "fast"], help="how long to train (default: paper)")
    add("--augment", choices=["wordnet", "contextual", "both"], help="train on altered copies too")
    add("--pair-by", metavar="COL", help="texts that share this column's value are positive pairs")


def _comparing(command: ArgumentParser) -> None:
    add = command.add_argument_group("comparing topics").add_argument
    add("--time", metavar="COL", help="a column of dates or waves")
    add("--by", metavar="COL", action="append", help="groups, such as a region; may be repeated")
    add("--weight", metavar="COL", help="survey weights")
    add("--score", metavar="COL", help="a rating: say which topics raise and lower it")
    add("--scale", metavar="LOW-HIGH", help="the rating's range from worst to best, such as 1-5")
    add("--nps", action="store_true", help="the rating is a 0-10 recommendation")
    add("--tone", action="store_true", help="tell praise from complaint")
    periods = ["auto", "hour", "day", "week", "month", "quarter", "year"]
    add("--period", choices=periods, help="the time step")
    add("--date-order", choices=["auto", "dmy", "mdy"], help="for 03/04/2025")
    add("--slides", action="store_true", help="also write slides.pptx")


def _naming(command: ArgumentParser) -> None:
    add = command.add_argument_group("a language model (off by default)").add_argument
    add("--llm-url", metavar="URL", help="an OpenAI-compatible address; key: GISTMAP_API_KEY")
    add("--llm-model", metavar="NAME", help="the model to ask there, for the topics' names")
    if not command.prog.endswith("edit"):
        add("--llm-check", action="store_true", help="have it answer the review too")
        add("--llm-budget", metavar="N", type=_whole(1), help="the most checks (default: 100)")


def _method(command: ArgumentParser) -> None:
    command.add_argument("--method", choices=["default", "cgnet"], help="cgnet is as published")


def _scheduler(command: ArgumentParser) -> None:
    help = "run on Dask; TEXTS is a folder of Parquet or CSV"
    command.add_argument("--scheduler", metavar="ADDRESS", help=help)


def _documents(command: ArgumentParser) -> None:
    add = command.add_argument_group("reading documents").add_argument
    add("--doc-column", metavar="NAME", action="append", help="the text, in a table of documents")
    add("--doc-id", metavar="NAME", help="the documents' ids")
    add("--by-folder", action="store_true", help="each subfolder of DOCS is one document")
    add("--include", metavar="GLOB", action="append", help="read only these files of DOCS")
    add("--exclude", metavar="GLOB", action="append", help="leave these files of DOCS out")


def _rows(command: ArgumentParser) -> None:
    add = command.add_argument_group("choosing rows").add_argument
    add("--thread", metavar="COL", help="rows are messages, and this is their conversation")
    add("--author", metavar="COL", help="who wrote each")
    add("--role", metavar="COL", help="whether they are a customer or staff")
    add("--where", metavar="COL=VALUE", action="append", help="keep only such rows")
    _running(command)


def _running(command: ArgumentParser) -> None:
    add = command.add_argument_group("reading input (each is guessed if left out)").add_argument
    add("--column", metavar="NAME", action="append", help="the text; repeat it to join columns")
    add("--id", metavar="NAME", help="the texts' ids")
    add("--sheet", metavar="NAME", help="the worksheet, by name or number")
    add("--header", metavar="N|none", type=_whole(1, "none", "auto"), help="its row")
    add("--separator", metavar="CHAR", help="between a table's cells")
    add("--encoding", metavar="NAME", help="such as utf-8 or cp1252")
    add("--language", metavar="auto|CODE", help="such as en, de or zh")
    add = command.add_argument_group("running").add_argument
    add("--encoder", metavar="NAME|FOLDER|none", help="none needs no model")
    qualities = ["draft", "fast", "exact", "best"]
    add("--quality", choices=qualities, help="from the quickest to the most careful; default: fast")
    add("--seed", dest="random_state", metavar="N", type=_whole(0), help="default: 0")
    add("--threads", dest="n_jobs", metavar="N", type=_whole(1), help="default: one a core")
    add("--device", choices=["cpu", "cuda"], help="where the encoder runs")
    add("--format", choices=["csv", "xlsx", "parquet", "jsonl"], help="default: csv")
    add("--no-cache", dest="cache", action="store_false", help="keep no vectors on disk")
    add("--no-mask", dest="mask", action="store_false", help="leave personal details in")
    add("--no-report", dest="report", action="store_false", help="skip report.html")
    add("--quiet", action="store_true", help="show only warnings and errors")
