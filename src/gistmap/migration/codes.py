"""The topics and codes of earlier releases' models."""

import numpy as np

from gistmap.io.store import Saved
from gistmap.topics.coding.lessons import pack_codes


def migrated(saved: Saved) -> Saved:
    lacking = {**pack_codes("shared", []), "shared.rows": np.zeros(0, np.int64)}
    return saved._replace(data={"outdated": False} | saved.data, arrays={**lacking, **saved.arrays})
