"""Write a command's folder: its tables, model and report, whole or not at all."""

from argparse import Namespace
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import polars as pl

from gistmap.cli.inputs import input_paths
from gistmap.feedback import inform, stage
from gistmap.files import check_output_folder, output_folder, table_names, write_tables


class Output:
    """Made before the long work, so that a folder that can't be written is refused at once."""

    def __init__(
        self,
        options: Namespace,
        tables: Sequence[str],
        *,
        folders: Sequence[str] = (),
        report: bool = True,
    ) -> None:
        self.format: str = options.format or "csv"
        self.has_report = report and not options.no_report
        self._options = options
        self._names = [
            *["report.html"] * self.has_report,
            *table_names(tables, self.format),
            *folders,
        ]
        check_output_folder(options.out, self._names, inputs=input_paths(options))

    @contextmanager
    def folder(self) -> Iterator[Path]:
        out = self._options.out
        with output_folder(out, self._names, inputs=input_paths(self._options)) as staging:
            yield staging
        inform(f"Wrote {', '.join(self._names)} in {out}")

    def write_tables(self, folder: Path, tables: Mapping[str, pl.DataFrame]) -> None:
        with stage("Writing tables"):
            write_tables(folder, tables, self.format)

    def write_report(self, folder: Path, **findings: Any) -> None:
        if self.has_report:
            with stage("Writing the report"):
                from gistmap.report import Findings, write_report

                findings["seed"] = self._options.seed
                write_report(folder / "report.html", Findings(**findings))
