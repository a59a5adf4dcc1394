"""All that a run learns of its tickets before any reader has spoken."""

from typing import NamedTuple, Self

import numpy as np
import polars as pl

from gistmap.io.store import Saved


class Inbox(NamedTuple):
    tables: dict[str, pl.DataFrame]

    def pack(self) -> Saved:
        files = {name: table.write_ipc(None).getvalue() for name, table in self.tables.items()}
        return Saved("Inbox", {}, {name: np.frombuffer(f, np.uint8) for name, f in files.items()})

    @classmethod
    def unpack(cls, saved: Saved) -> Self:
        return cls({name: pl.read_ipc(file.tobytes()) for name, file in saved.arrays.items()})
