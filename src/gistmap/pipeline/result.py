"""What a job gives a Python caller: its findings as tables, a report, and a way to write them."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from gistmap.loading import topic_estimator
from gistmap.options import Options
from gistmap.pipeline.output import stacked_tables, write_findings
from gistmap.report import Findings, Report
from gistmap.results import Table

if TYPE_CHECKING:
    import pandas as pd

    from gistmap.estimators import TopicEstimator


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

    def to_pandas(self) -> "pd.DataFrame":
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
