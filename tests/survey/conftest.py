from dataclasses import replace

import pytest

from gistmap.options import Options
from gistmap.rows import Rows
from gistmap.survey.comparing import Comparisons


@pytest.fixture(scope="session")
def compared():
    """Read comparisons for some rows. Each column is given as values, and named as its option."""

    def read(count, *, nps=False, scale=None, **columns):
        rows = Rows.of(["text"] * count)
        given = {name: rows.column(each) for name, each in columns.items() if each is not None}
        names = {name: [name] if name == "by" else name for name in given}
        return Comparisons.read(replace(rows, given=given), Options(nps=nps, scale=scale, **names))

    return read
