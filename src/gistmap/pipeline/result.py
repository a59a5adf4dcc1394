"""What the results of all jobs share: a folder of tables, a model and a report."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from gistmap.feedback import inform, stage
from gistmap.io import check_output_folder, output_folder, table_names, write_tables
from gistmap.report import Findings, Report
from gistmap.results import Table

if TYPE_CHECKING:
    import pandas as pd

    from gistmap.topics.state import State


@dataclass(frozen=True)
class Output:
    """Where and how to write. Replacing an earlier run there spares the paths in `keep`."""

    folder: str | Path
    format: str = "csv"
    report: bool = True
    keep: Sequence[str | Path] = ()

    def check(self, tables: Iterable[str], folders: Sequence[str] = ()) -> list[str]:
        """Refuse, before the long work, a folder that can't take these. Returns their names."""
        names = [*["report.html"] * self.report, *table_names(tables, self.format), *folders]
        check_output_folder(self.folder, names)
        return names

    @contextmanager
    def staging(self, tables: Iterable[str], folders: Sequence[str] = ()) -> Iterator[Path]:
        """An empty folder, whose files reach the real one together or not at all."""
        names = self.check(tables, folders)
        with output_folder(self.folder, names, inputs=self.keep) as staging:
            yield staging
        inform(f"Wrote {', '.join(names)} in {self.folder}")

    def write(
        self,
        tables: Mapping[str, pl.DataFrame],
        findings: Findings | None = None,
        model: "State | None" = None,
    ) -> None:
        with self.staging(tables, ["model"] if model else []) as staging:
            self.fill(staging, tables, findings)
            if model:
                from gistmap.topics.saving import save_state

                save_state(model, staging / "model")

    def write_result(self, result: "Result") -> None:
        self.write(result._tables(), result._findings, result._model())  # noqa: SLF001

    def fill(
        self, staging: Path, tables: Mapping[str, pl.DataFrame], findings: Findings | None
    ) -> None:
        with stage("Writing tables"):
            write_tables(staging, tables, self.format)
        if self.report and findings:
            with stage("Writing the report"):
                Report(findings).save(staging / "report.html")


@dataclass(frozen=True, repr=False, kw_only=True)
class Result:
    _findings: Findings

    @property
    def report(self) -> Report:
        """The page that `write` saves. A notebook shows it."""
        return Report(self._findings)

    def write(self, folder: str | Path, format: str = "csv", report: bool = True) -> None:
        """Write the folder that the command writes, whole or not at all.

        `format` is "csv", "xlsx", "parquet" or "jsonl". An earlier run's files in the folder are
        removed.
        """
        Output(folder, format, report).write_result(self)

    def to_polars(self) -> pl.DataFrame:
        return self._main().to_polars()

    def to_pandas(self) -> "pd.DataFrame":
        return self._main().to_pandas()

    def __repr__(self) -> str:
        return repr(self._overview())

    def _repr_html_(self) -> str:
        return self._overview()._repr_html_()

    def _main(self) -> Table:
        raise NotImplementedError

    def _overview(self) -> Table:
        return self._main()

    def _tables(self) -> dict[str, pl.DataFrame]:
        raise NotImplementedError

    def _model(self) -> "State | None":
        return None
