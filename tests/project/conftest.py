from pathlib import Path

import polars as pl
import pytest


@pytest.fixture
def source(run, examples):
    """Some example messages, in the working folder. Their ids aren't row numbers."""
    rows = pl.read_csv(examples / "messages.csv", infer_schema=False).gather_every(3)
    rows = rows.with_columns(id="T-" + pl.int_range(pl.len(), 0, -1).cast(pl.String))
    rows.write_csv("in.csv")
    return rows


@pytest.fixture
def read():
    return lambda path: pl.read_csv(path, infer_schema=False)


@pytest.fixture
def write():
    def table(path, **columns):
        pl.DataFrame(columns).write_csv(path)
        return Path(path)

    return table
