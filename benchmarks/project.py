"""Time `teach` in place against the run that made the project, on 5,000 rows."""

import statistics
import tempfile
from pathlib import Path

import polars as pl

from benchmarks.common import parser, print_table, processor, run_version

ROWS, CODED, ROUNDS = 5000, 300, 3
SOURCE = Path(__file__).parent.parent / "src"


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


def main() -> None:
    data, rows = parser(__doc__).parse_args().data, []
    with tempfile.TemporaryDirectory() as name:
        for job, command in jobs(data, Path(name)).items():
            rounds = [timed(command) for _ in range(ROUNDS)]
            first, taught = map(statistics.median, zip(*rounds, strict=True))
            rows.append([job, f"{first:.1f} s", f"{taught:.1f} s", taught / first])
    print(processor())
    print_table(["Project", "First run", "teach", "Ratio"], rows)


if __name__ == "__main__":
    main()
