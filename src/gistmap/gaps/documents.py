"""The other direction: which documents the texts need."""

from collections import Counter
from typing import Any

import polars as pl


def document_table(matcher: Any, texts: Counter[str]) -> pl.DataFrame:
    """Every document with its count of texts, from the most needed to those that none needs."""
    columns = {
        "doc_id": matcher.doc_ids_,
        "title": pl.Series(matcher.titles_, dtype=pl.String),
        "texts": [texts[doc_id] for doc_id in matcher.doc_ids_],
    }
    return pl.DataFrame(columns).sort("texts", descending=True, maintain_order=True)
