"""A run's findings as a folder of tables, a model and a report, and as a Python caller's result."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from gistmap.feedback import inform, stage
from gistmap.io import check_output_folder, output_folder, table_names, write_tables
from gistmap.loading import save_fitted, topic_estimator
from gistmap.options import Options
from gistmap.report import Findings, Report
from gistmap.results import Table
from gistmap.survey.banner import Question, add_banners
from gistmap.survey.mentions import find_mentions

if TYPE_CHECKING:
    from gistmap.estimators import TopicEstimator

_SLIDES = "slides.pptx"


def check_output(
    folder: str | Path, options: Options, tables: Iterable[str], others: Sequence[str] = ()
) -> list[str]:
    """Refuse, before the long work, a folder that can't take these. Returns their names."""
    names = [*["report.html"] * options.report, *table_names(tables, options.format), *others]
    names += [_SLIDES] * options.slides
    check_output_folder(folder, names)
    return names


@contextmanager
def staging(
    folder: str | Path, options: Options, tables: Iterable[str], others: Sequence[str] = ()
) -> Iterator[Path]:
    """An empty folder, whose files reach the real one together or not at all."""
    names = check_output(folder, options, tables, others)
    with output_folder(folder, names, inputs=options.inputs) as staged:
        yield staged
    inform(f"Wrote {', '.join(names)} in {folder}")


def write_findings(
    folder: str | Path,
    findings: Sequence[Findings],
    options: Options,
    commit: Callable[[], object] = lambda: None,
) -> None:
    """There are findings for each question. `commit` is called once every file is ready."""
    states = enumerate((each.fit.state for each in findings if each.fit), 1)
    models = {f"model-{number}" if number > 1 else "model": state for number, state in states}
    tables = stacked_tables(findings)
    files = {name: text for each in findings for name, text in each.files.items()}
    others = dict.fromkeys([*models, *(name.partition("/")[0] for name in files)])
    with staging(folder, options, tables, list(others)) as staged:
        fill(staged, tables, findings, options)
        for name, model in models.items():
            save_fitted(model, staged / name)
        for name, text in files.items():
            (staged / name).parent.mkdir(exist_ok=True)
            (staged / name).write_text(text, encoding="utf-8")
        commit()


def fill(
    staged: Path, tables: dict[str, pl.DataFrame], findings: Sequence[Findings], options: Options
) -> None:
    # A backlog of gaps has topics too, but they aren't what its reader came for.
    banners = [
        Question(it.wording, it.figures) for it in findings if it.figures and it.kind == "topics"
    ]
    with stage("Writing tables"):
        write_tables(staged, tables, options.format, partial(add_banners, questions=banners))
    if options.slides:
        from gistmap.survey.slides import write_slides

        with stage("Writing the slides"):
            write_slides(staged / _SLIDES, findings[0].source, list(map(_with_quotes, findings)))
    if options.report:
        with stage("Writing the report"):
            Report(findings).save(staged / "report.html")


def _with_quotes(found: Findings) -> Question:
    assert found.figures and found.fit and found.rows
    mentions = (found.mentions or find_mentions(found.fit)).table
    ids = pl.Series("text_id", found.rows.text_ids).gather(mentions["row"])
    return Question(found.wording, found.figures, mentions.with_columns(ids))


def stacked_tables(findings: Sequence[Findings]) -> dict[str, pl.DataFrame]:
    """Where there are several questions, each table holds them all, told apart by `question`."""
    if len(findings) == 1:
        return dict(findings[0].tables)
    parts: dict[str, list[pl.DataFrame]] = {}
    for each in findings:
        for name, table in each.tables.items():
            # The input may have a column of that name.
            table = table.rename({"question": "question_input"}, strict=False)
            question = pl.lit(each.wording).alias("question")
            parts.setdefault(name, []).append(table.select(question, pl.all()))
    return {name: pl.concat(tables, how="diagonal_relaxed") for name, tables in parts.items()}


def table(name: str, chart: str | None = None) -> Any:
    """A result's field for the table of this name. It is None if the run made no such table."""

    def found(self: "Result") -> Table | None:
        frame = stacked_tables(self.findings()).get(name)
        return None if frame is None else Table(frame, chart=chart)

    return property(found)


class Result:
    def __init__(self, findings: Sequence[Findings]) -> None:
        self._findings = findings

    def findings(self) -> Sequence[Findings]:
        """What the tables and the report are made from. It is no part of the public interface."""
        return self._findings

    @property
    def report(self) -> Report:
        """The page that `write` saves. A notebook shows it."""
        return Report(self.findings())

    def write(self, folder: str | Path, format: str = "csv", report: bool = True) -> None:
        """Write the folder that the command writes, whole or not at all.

        `format` is "csv", "xlsx", "parquet" or "jsonl". An earlier run's files in the folder are
        removed.
        """
        write_findings(folder, self.findings(), Options(format=format, report=report))

    def to_polars(self) -> pl.DataFrame:
        return self._main().to_polars()

    def to_pandas(self) -> Any:
        return self._main().to_pandas()

    def __repr__(self) -> str:
        return repr(self._main())

    def _repr_html_(self) -> str:
        return self._main()._repr_html_()

    def _main(self) -> Table:
        raise NotImplementedError


class TopicTables(Result):
    """Each is the table of that name in the folder, or None if the run makes none.

    `model` is the topic model, and `high_is_good` says whether a high `score` is a good one, if
    the scale or the texts tell. Of several questions, those two are the first's.
    """

    topics = table("topics", chart="size")
    codes = table("codes")
    mentions = table("mentions")
    nets = table("nets", chart="share")
    trends = table("trends", chart="share")
    groups = table("groups", chart="share")
    changes = table("changes", chart="after")
    agreement = table("agreement", chart="f1")
    review = table("review")
    gaps = table("gaps", chart="texts")
    fixes = table("fixes", chart="people")
    kinds = table("kinds", chart="texts")
    documents = table("documents", chart="texts")

    @property
    def options(self) -> Options:
        raise NotImplementedError

    @property
    def model(self) -> "TopicEstimator":
        first = self.findings()[0]
        assert first.fit is not None and first.rows is not None
        return topic_estimator(first.fit, self.options, first.rows.index)

    @property
    def high_is_good(self) -> bool | None:
        return self.findings()[0].high_is_good

    def _main(self) -> Table:
        return self.topics if self.gaps is None else self.gaps
