"""How often the first match's verdict is `none` or `strong`, on related and unrelated shelves."""

import csv
from pathlib import Path

import numpy as np

from benchmarks.common import Cells, parser, print_table, read_columns
from benchmarks.matching_sets import NAMES, read_set
from gistmap import Matcher, read_documents

EXAMPLES = Path(__file__).parent.parent / "examples"
LANGUAGES = {"de": "German", "es": "Spanish", "zh": "Chinese"}
RELATED = [*((name, name) for name in NAMES), ("covered messages", "articles")]
UNRELATED = [
    ("cranfield", "reviewers"),
    ("qmsum", "scisumm2017"),
    ("reviewers", "qmsum"),
    ("qmsum", "reviewers"),
    ("covered messages", "qmsum"),
    ("headlines", "articles"),
    ("uncovered messages", "articles"),
]


def example_rows(name: str) -> list[dict[str, str]]:
    with (EXAMPLES / f"{name}.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def texts(data: Path, name: str) -> list[str]:
    if name in NAMES:
        return read_set(data, name).queries
    if name == "headlines":
        return read_columns(data, "tagmynews")["text"][::100]
    return [
        row["text"]
        for row in example_rows("messages")
        if (EXAMPLES / "articles" / f"{row['theme']}.md").exists() == name.startswith("covered")
    ]


def verdict_shares(data: Path, shelf: str, encoder: str) -> dict[str, list[float]]:
    """The shares of `none` and `strong`, for each set of texts that is held against the shelf."""
    documents = (
        read_set(data, shelf).documents if shelf in NAMES else read_documents(EXAMPLES / shelf)
    )
    matcher, shares = Matcher(encoder=encoder).fit(documents), {}
    for name in (name for name, against in RELATED + UNRELATED if against == shelf):
        verdicts = np.array(matcher.match(texts(data, name), top=1)["verdict"])
        shares[name] = [np.mean(verdicts == "none"), np.mean(verdicts == "strong")]
    return shares


def across_languages() -> list[list[object]]:
    rows = example_rows("translations")
    matcher = Matcher(encoder="multilingual").fit(read_documents(EXAMPLES / "articles"))
    table: list[list[object]] = []
    for code, language in LANGUAGES.items():
        best = matcher.match([row[code] for row in rows], top=1)
        right = np.array(best["doc_id"]) == [f"{row['theme']}.md" for row in rows]
        table.append(
            [language, f"{right.mean():.0%}", f"{best['verdict'].count('none') / len(rows):.0%}"]
        )
    return table


def main() -> None:
    options = parser(__doc__).parse_args()
    cells = Cells("matching_verdict", options.minutes)

    def row(name: str, shelf: str) -> list[str]:
        found = (
            cells.get(f"{shelf} {encoder}", verdict_shares, options.data, shelf, encoder)[name]
            for encoder in ("auto", "none")
        )
        return [name, shelf, *(f"{share:.0%}" for shares in found for share in shares)]

    header = ["`none`", "`strong`", "`none`, no encoder", "`strong`, no encoder"]
    for title, pairs in (("Related texts", RELATED), ("Unrelated texts", UNRELATED)):
        print_table([title, "Shelf", *header], [row(*pair) for pair in pairs])
    print_table(
        ["Messages in", "Right article first", "`none`"], cells.get("languages", across_languages)
    )


if __name__ == "__main__":
    main()
