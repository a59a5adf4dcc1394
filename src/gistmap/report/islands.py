"""The map's data: which texts it shows, on which island, and where."""

from typing import Any

import numpy as np
import polars as pl

from gistmap.numerics import Floats, Ints, largest, renumbered, serial_blas
from gistmap.report.findings import Findings
from gistmap.report.layout import colour_apart, lay_out
from gistmap.report.sample import PageSample
from gistmap.text.terms import term_sequences
from gistmap.text.words import analyzer

FEWEST_POINTS = 10
MOST_POINTS = 15_000
MOST_ISLANDS = 300
_GRID = 10_000


def describe_map(findings: Findings, sample: PageSample) -> dict[str, Any] | None:
    """An island is a topic or a document (`key`), the texts with no match, or the `pooled` rest."""
    texts = sample.texts.with_row_index("index").filter(pl.col("text").str.strip_chars() != "")
    if findings.labels is not None:
        texts = texts.drop_nulls("island")
    if texts.height < FEWEST_POINTS:
        return None
    shown = texts.sort("draw").head(MOST_POINTS).sort("index")
    islands, names = _islands(shown["island"])
    themes = _themes(findings, names)
    layout = lay_out(_vectors(findings, shown), islands, themes, findings.seed)
    points, centres, radii = (np.rint(part * _GRID).astype(int) for part in layout)
    columns = {
        "x": centres[:, 0],
        "y": centres[:, 1],
        "radius": radii,
        "colour": colour_apart(layout, np.arange(len(names))),
        "themeColour": colour_apart(layout, themes),
    }
    return {
        "text": shown["index"].to_list(),
        "island": islands.tolist(),
        "x": points[:, 0].tolist(),
        "y": points[:, 1].tolist(),
        "isSample": shown.height < texts.height or sample.texts.height < findings.text_count,
        "islands": [
            name | place
            for name, place in zip(names, pl.DataFrame(columns).to_dicts(), strict=True)
        ],
    }


def _islands(key_of_text: pl.Series) -> tuple[Ints, list[dict[str, Any]]]:
    keys = key_of_text.unique(maintain_order=True).to_list()
    number = {key: index for index, key in enumerate(keys)}
    islands = np.array([number[key] for key in key_of_text])
    # Embedding takes time by the square of the islands, so the smallest share one.
    own = np.sort(largest(np.bincount(islands).astype(float), MOST_ISLANDS))
    names = [{"key": keys[index]} for index in own] + [{"pooled": True}] * (len(own) < len(keys))
    return renumbered(np.where(np.isin(islands, own), islands, len(keys))), names


def _themes(findings: Findings, islands: list[dict[str, Any]]) -> Ints:
    """A number for each island's theme. An island without one is a theme of its own."""
    theme_of = {} if findings.topics is None else dict(findings.topics["topic", "theme"].rows())
    themes = [theme_of.get(island.get("key")) or index for index, island in enumerate(islands)]
    return renumbered(np.array([themes.index(theme) for theme in themes]))


def _vectors(findings: Findings, texts: pl.DataFrame) -> Floats:
    if findings.vectors is not None:
        return np.asarray(findings.vectors(texts["position"].to_list()), np.float32)
    from gistmap.topics.space import WordStatistics

    written, language = texts["text"].to_list(), findings.language
    terms = term_sequences(written, analyzer(language))
    with serial_blas():
        words = WordStatistics.fit(terms.counts(), terms.vocabulary, language, findings.seed)
        return words.encode(written)
