"""The topics and codes of earlier releases' models."""

import numpy as np

from gistmap.io.store import Saved
from gistmap.io.strings import pack_strings
from gistmap.topics.coding.lessons import pack_codes


def migrated(saved: Saved) -> Saved:
    lacking = {**pack_codes("shared", []), "shared.rows": np.zeros(0, np.int64)}
    if "lessons.rows" in saved.arrays:
        # Format 2 knew a coded row by its position, and took any but a review's for a random one.
        numbers = saved.arrays["lessons.rows"] + 1
        lacking |= pack_strings("lessons.ids", list(map(str, numbers)))
        lacking["lessons.is_random"] = ~saved.arrays["lessons.reviewed"]
        lacking["lessons.by_person"] = np.ones(len(numbers), bool)
    return saved._replace(data={"outdated": False} | saved.data, arrays={**lacking, **saved.arrays})
