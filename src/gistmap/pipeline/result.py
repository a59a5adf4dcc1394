"""What a job gives a Python caller: its findings as tables, a report, and a way to write them."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from gistmap.options import Options
from gistmap.pipeline.output import stacked_tables, write_findings
from gistmap.report import Findings, Report
from gistmap.results import Table

if TYPE_CHECKING:
    import pandas as pd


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
        return Report(self.findings()[0])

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
