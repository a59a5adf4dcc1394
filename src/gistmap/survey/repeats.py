"""Find a text that makes up much of a topic, such as a survey's own filler."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import polars as pl

from gistmap.numerics import Ints, group_members
from gistmap.text.nonanswers import plain_form
from gistmap.topics.fitted import Fit

_FEWEST_COPIES = 5
_REPEATED_SHARE = 0.2


def repeated_table(fit: Fit) -> pl.DataFrame:
    """One row a topic: a text that makes up much of it, and its share. Case and marks aside."""
    assert fit.labelled is not None
    texts, of_row = fit.labelled.clean
    columns = np.where(fit.row_topics < 0, -1, fit.state.ids.searchsorted(fit.row_topics))
    found = [
        _repeated(texts, of_row[rows]) for rows in group_members(columns, len(fit.state.topics))
    ]
    schema = {"repeated_text": pl.String, "repeated_share": pl.Float64}
    return pl.DataFrame(found, schema, orient="row")


def _repeated(texts: Sequence[str], members: Ints) -> tuple[str | None, float | None]:
    # A text that is so common has some spellings among the commonest.
    spellings = Counter(members.tolist()).most_common(50)
    forms: Counter[str] = Counter()
    shown: dict[str, str] = {}
    for text, copies in spellings:
        form = plain_form(texts[text])
        forms[form] += copies
        shown.setdefault(form, " ".join(texts[text].split()))
    for form, copies in forms.most_common(1):
        if copies >= max(_FEWEST_COPIES, _REPEATED_SHARE * len(members)):
            return shown[form], round(copies / len(members), 6)
    return None, None
