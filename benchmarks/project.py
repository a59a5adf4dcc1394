"""Time `teach`, and a rerun with a tenth more tickets, against the run that made the project."""

import statistics
import tempfile
from pathlib import Path

import polars as pl

from benchmarks.common import SOURCE, parser, print_table, processor, run_version

ROWS, CODED, ROUNDS = 5000, 300, 3


def jobs(data: Path, folder: Path) -> dict[str, list[object]]:
    """Each job's command, after writing its texts. Labels go only into the coded column."""
    comments = pl.read_csv(data / "feedback" / "nhs-fft.csv").head(ROWS)
    codes = pl.when(pl.int_range(pl.len()) % (ROWS // CODED) == 0).then("label")
    comments.select("text", codes=codes).write_csv(folder / "comments.csv")
    tickets = pl.read_csv(data / "inbox" / "thunderbird" / "messages.csv", infer_schema=False)
    tickets.select(text="body").drop_nulls().head(ROWS).write_csv(folder / "messages.csv")
    articles = data / "inbox" / "thunderbird" / "articles.jsonl"
    return {
        "Found topics": ["topics", folder / "comments.csv"],
        "Codes": ["topics", folder / "comments.csv", "--coded", "codes"],
        "Gaps": ["gaps", folder / "messages.csv", articles],
    }


def timed(command: list[object]) -> tuple[float, float]:
    """A first run with an empty cache, and then the teaching of its whole review."""
    with tempfile.TemporaryDirectory() as name:
        out, cache, filled = (Path(name) / each for each in ("out", "cache", "filled.csv"))
        first = run_version(SOURCE, *command, "--out", out, cache=cache)
        review = pl.read_csv(out / "review.csv", infer_schema=False)
        is_gaps = "answered" in review.columns
        (review.with_columns(answered=pl.lit("no")) if is_gaps else review).write_csv(filled)
        taught = run_version(SOURCE, "teach", out, filled, "--confirm", cache=cache)
    return first.seconds, taught.seconds


def rerun(data: Path) -> tuple[float, float]:
    """The real inbox without its last tickets and with an empty cache, and then with them."""
    inbox = data / "inbox" / "thunderbird"
    messages = pl.read_csv(inbox / "messages.csv", infer_schema=False)
    ids = messages["ticket_id"].unique(maintain_order=True)
    is_early = pl.col("ticket_id").is_in(ids[: int(len(ids) / 1.1)].to_list())
    flags = "--column subject --column body --thread ticket_id --author author --role role"
    with tempfile.TemporaryDirectory() as name:
        early, out, cache = (Path(name) / each for each in ("early.csv", "out", "cache"))
        messages.filter(is_early).write_csv(early)
        rest = inbox / "articles.jsonl", *flags.split(), "--out", out
        files = early, inbox / "messages.csv"
        first, again = (run_version(SOURCE, "gaps", it, *rest, cache=cache) for it in files)
    return first.seconds, again.seconds


def row(name: str, rounds: list[tuple[float, float]]) -> list[object]:
    first, later = map(statistics.median, zip(*rounds, strict=True))
    return [name, f"{first:.1f} s", f"{later:.1f} s", later / first]


def main() -> None:
    data, rows = parser(__doc__).parse_args().data, []
    with tempfile.TemporaryDirectory() as name:
        for job, command in jobs(data, Path(name)).items():
            rows.append(row(f"{job}: teach", [timed(command) for _ in range(ROUNDS)]))
    rows.append(row("The real inbox: rerun", [rerun(data) for _ in range(ROUNDS)]))
    print(processor())
    print_table(["Project", "First run", "Then", "Ratio"], rows)


if __name__ == "__main__":
    main()
