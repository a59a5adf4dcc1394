"""Gaps on a real inbox, and what a reader's checks and staff's links add. It runs the commands."""

import json
import re
import shutil
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.metrics import roc_auc_score

from benchmarks.common import Cells, parser, print_table
from benchmarks.help_sets import read_help
from gistmap import cli

THREADS = ("--thread", "ticket_id", "--author", "author", "--role", "role")
DRAWS = 5
KINDS = {"question": "question", "bug": "bug", "feature": "request"}


def command(*arguments: object) -> None:
    if status := cli.main([*map(str, arguments), "--quiet", "--no-report"]):
        raise RuntimeError(f"gistmap {arguments} ended with status {status}.")


def table(path: Path) -> pl.DataFrame:
    separator = "\t" if path.suffix == ".tsv" else ","
    return pl.read_csv(path, separator=separator, infer_schema=False)


def taught(project: Path, said: pl.DataFrame, copy: bool = True) -> pl.DataFrame:
    """texts.csv once a reader has said this, by default to a copy of the project."""
    if copy:
        project = shutil.copytree(project, Path(tempfile.mkdtemp(dir=project.parent)) / "copy")
    said.write_csv(project.parent / "said.csv")
    command("teach", project, project.parent / "said.csv")
    return table(project / "texts.csv")


def unread_inbox(data: Path, work: Path) -> dict[str, object]:
    """A ticket that is set aside for its language counts as having no coverage."""
    folder = data / "inbox" / "thunderbird"
    command("gaps", folder / "messages.csv", folder / "articles.jsonl", *THREADS, "--out", work)
    labels = table(folder / "labels.tsv").drop_nulls("answered")
    texts = table(work / "texts.csv")["ticket_id", "coverage", "doc_id"]
    rows = labels.join(texts, on="ticket_id", suffix="_found")
    answered = rows["answered"].is_in(["1", "yes"]).to_numpy()
    coverage = rows["coverage"].cast(pl.Float64).fill_null(0).to_numpy()
    right = [
        found in re.split(r"[|,; ]", theirs)
        for theirs, found in rows.filter(answered)["doc_id", "doc_id_found"].rows()
    ]
    return {
        "AUROC": roc_auc_score(answered, coverage),
        "Answered tickets called unanswered": np.mean(coverage[answered] < 0.5),
        "Mean coverage less the share answered": coverage.mean() - answered.mean(),
        "Right article": np.mean(right),
        "First 15 needs": "; ".join(table(work / "gaps.csv")["title"][:15]),
    }


def checked_list(data: Path, work: Path, name: str) -> dict[str, object]:
    """Three reviews are answered from the labels. Unscored rows stay blank."""
    folder, answered = data / "help" / name, read_help(data, name).answered
    command("gaps", folder / "queries.jsonl", folder / "shelf.jsonl", "--out", work)
    ids = table(work / "texts.csv")["_id"]
    verdicts = {text_id: ["no", "yes", ""][y] for text_id, y in zip(ids, answered, strict=True)}
    for _ in range(3):
        review = table(work / "review.csv")
        said = review.with_columns(answered=review["text_id"].replace_strict(verdicts))
        gaps = taught(work, said, copy=False)["gap"].fill_null("").to_numpy()
    confirmed = table(work / "gaps.csv").filter(check="confirmed")["gap"]
    labels = (answered[(gaps == gap) & (answered >= 0)] for gap in confirmed)
    true = [each.mean() <= 0.5 for each in labels if len(each)][:10]
    return {f"{name}: true among the first ten confirmed gaps": f"{sum(true)} of {len(true)}"}


def links(data: Path, work: Path) -> dict[str, object]:
    folder = data / "help" / "thunderbird"
    command("gaps", folder / "queries.jsonl", folder / "corpus.jsonl", "--out", work)
    linked = table(folder / "qrels.tsv").select(text_id=pl.nth(0), doc_id=pl.nth(1))
    pairs, firsts = set(linked.rows()), linked.unique("text_id", keep="first", maintain_order=True)

    def right(texts: pl.DataFrame) -> float:
        return np.mean([pair in pairs for pair in texts["_id", "doc_id"].rows()])

    halves = (firsts.sample(fraction=0.5, seed=seed) for seed in range(DRAWS))
    after = [
        right(taught(work, half).filter(~pl.col("_id").is_in(half["text_id"].implode())))
        for half in halves
    ]
    return {
        "help/thunderbird: right article first": right(table(work / "texts.csv")),
        "The same, after half its links": np.mean(after),
    }


def kinds(data: Path, work: Path) -> dict[str, object]:
    """Kinds don't depend on the documents, so one stands for them."""
    work.mkdir()
    (work / "docs.jsonl").write_text(json.dumps({"id": "a", "text": "Install it with pip."}))
    kept = []
    for number, issues in enumerate(table(data / "inbox" / "issue-kinds.csv").partition_by("repo")):
        issues, project = issues.with_row_index("id"), work / str(number)
        issues["id", "title", "body"].write_csv(work / "issues.csv")
        columns = "--column", "title", "--column", "body"
        command("gaps", work / "issues.csv", work / "docs.jsonl", *columns, "--out", project)
        for seed in range(DRAWS):
            said = issues.sample(50, seed=seed)
            told = said.select(text_id="id", kind=pl.col("label").replace_strict(KINDS))
            found = taught(project, told)["kind"].fill_null("question")
            rest = issues.with_columns(kept=found.is_in(["question", "problem"]))
            rest = rest.join(said, on="id", how="anti")
            kept.append([rest.filter(label=label)["kept"].mean() for label in KINDS])
    names = (f"After 50 checks, {kind}s kept" for kind in KINDS.values())
    return dict(zip(names, np.mean(kept, axis=0), strict=True))


def main() -> None:
    options = parser(__doc__).parse_args()
    cells, found = Cells("inbox", options.minutes), {}
    parts = {
        "inbox": (unread_inbox,),
        "vira": (checked_list, "vira"),
        "samsung-tv": (checked_list, "samsung-tv"),
        "links": (links,),
        "kinds": (kinds,),
    }
    for name, (measure, *rest) in parts.items():
        with tempfile.TemporaryDirectory() as work:
            found |= cells.get(name, measure, options.data, Path(work) / "project", *rest)
    print_table(["Measure", "Result"], found.items())


if __name__ == "__main__":
    main()
