"""The stems by which the page searches and marks evidence. It has no stemmer of its own."""

from collections import defaultdict

import polars as pl

from gistmap.text.words import analyzer

_MOST_PIECES = 30_000


def stem_lines(texts: pl.Series, language: str) -> list[str]:
    """Each stem of the commonest words, and then its forms, as in "charg charge charged"."""
    # Splitting at spaces is far quicker than finding words, so words are found once in each piece.
    pieces = texts.str.split(" ").explode().alias("piece").value_counts().drop_nulls()
    commonest = pieces.top_k(_MOST_PIECES, by=["count", "piece"])["piece"]
    words = commonest.str.to_lowercase().str.extract_all(r"[\p{L}\p{M}\p{N}]+").explode()
    term = analyzer(language).term
    by_term = defaultdict(list)
    for word in words.drop_nulls().unique().sort():
        by_term[term(word)].append(word)
    return [" ".join([stem, *forms]) for stem, forms in by_term.items() if stem]
