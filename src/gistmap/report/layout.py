"""Lay texts out as islands: one a topic, with an area that follows its size.

Only the islands are embedded, by an exact t-SNE of their centroids. Each text is then placed by
its island's own two main directions, so the cost grows linearly with the texts.
"""

from collections import Counter
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from gistmap.numerics import Floats, Ints, group_means, group_members, serial_blas, unit_rows
from gistmap.report.findings import Findings
from gistmap.text.words import term_counts
from gistmap.topics.scorer import WordStatistics

FEWEST_POINTS = 10
MOST_POINTS = 15_000
MOST_ISLANDS = 300
_GRID = 10_000
COLOURS = 8
_ASPECT = 1.2
_NEIGHBOURS = 2.2
"""An island's pull on another falls by e over this many places in their order of nearness."""
_THEME_PULL = 0.6
_CHANNEL = 0.12
"""The space between islands, as a share of the mean radius."""


class Layout(NamedTuple):
    """Coordinates lie between 0 and 1, on the same scale for both axes."""

    points: Floats
    centres: Floats
    radii: Floats


def describe_map(findings: Findings, sample: pl.DataFrame) -> dict[str, Any] | None:
    """An island is a topic or a document (`key`), the texts with no match, or the `pooled` rest."""
    texts = sample.with_row_index("index").filter(pl.col("text").str.strip_chars() != "")
    texts = texts.drop_nulls("island") if findings.figures else texts
    if texts.height < FEWEST_POINTS:
        return None
    shown = texts.sort("draw").head(MOST_POINTS).sort("index")
    # Embedding takes time by the square of the islands, so the smallest share one.
    keys = [key for key, _ in Counter(shown["island"]).most_common()]
    number = {key: min(at, MOST_ISLANDS) for at, key in enumerate(keys)}
    islands, keys = np.array([number[key] for key in shown["island"]]), keys[: MOST_ISLANDS + 1]
    # An island without a theme is a theme of its own.
    theme_of = dict(findings.ranked_topics["topic", "theme"].rows()) if findings.figures else {}
    names = [theme_of.get(key) or str(at) for at, key in enumerate(keys)]
    themes, own = np.unique(names, return_inverse=True)[1], np.arange(len(keys))
    layout = lay_out(_vectors(findings, shown), islands, themes, findings.seed)
    points, centres, radii = (np.rint(part * _GRID).astype(int) for part in layout)
    columns = {"key": keys, "pooled": own == MOST_ISLANDS, "radius": radii}
    columns |= {"x": centres[:, 0], "y": centres[:, 1]}
    columns |= {"colour": colour_apart(layout, own), "themeColour": colour_apart(layout, themes)}
    return {
        "text": shown["index"].to_list(),
        "island": islands.tolist(),
        "x": points[:, 0].tolist(),
        "y": points[:, 1].tolist(),
        "isSample": shown.height < texts.height or sample.height < findings.text_count,
        "islands": pl.DataFrame(columns).to_dicts(),
    }


def _vectors(findings: Findings, texts: pl.DataFrame) -> Floats:
    if findings.vectors is not None:
        return np.asarray(findings.vectors(texts["position"].to_list()), np.float32)
    written, language = texts["text"].to_list(), findings.language
    with serial_blas():
        words = WordStatistics.fit(*term_counts(written, language), language, findings.seed)
        return words.encode(written)


def lay_out(vectors: Floats, islands: Ints, themes: Ints, seed: int) -> Layout:
    """Place each row of `vectors` on its island, and the islands of one theme together.

    Islands and themes are numbered from 0 without holes.
    """
    random = np.random.default_rng(seed)
    sizes = np.bincount(islands)
    radii = np.sqrt(sizes)
    points = np.empty((len(vectors), 2))
    with serial_blas():
        centroids = group_means(vectors, islands)
        directions = unit_rows(centroids - centroids.mean(axis=0))
        features = np.hstack([directions, _THEME_PULL * np.eye(themes.max() + 1)[themes]])
        centres = _pack(_embed(unit_rows(features), random), radii, random)
        for island, members in enumerate(group_members(islands, len(sizes))):
            shape = _spread(_main_plane(vectors[members] - centroids[island], random), random)
            points[members] = centres[island] + radii[island] * shape
    corner = (centres - radii[:, None]).min(axis=0)
    span = (centres + radii[:, None] - corner).max()
    return Layout((points - corner) / span, (centres - corner) / span, radii / span)


def _main_plane(rows: Floats, random: np.random.Generator) -> Floats:
    """The centred rows' coordinates in about their two main directions, by power iteration."""
    basis = random.standard_normal((rows.shape[1], 2)).astype(rows.dtype)
    for _ in range(6):
        basis = np.linalg.qr(rows.T @ (rows @ basis))[0]
    plane = np.zeros((len(rows), 2))
    plane[:, : basis.shape[1]] = rows @ basis
    return plane


def _embed(directions: Floats, random: np.random.Generator) -> Floats:
    """Exact t-SNE (van der Maaten and Hinton 2008), with the longer axis lying flat.

    It is written out because importing scikit-learn's takes longer than running this one.
    """
    count = len(directions)
    start = _main_plane(directions, random) + 0.01 * random.standard_normal((count, 2))
    if count < 4:
        return start
    # Affinities by rank have the same perplexity in every row, about 6, with no search for it.
    ranks = np.argsort(np.argsort(-directions @ directions.T, kind="stable"))
    wanted = np.exp(-ranks / _NEIGHBOURS, dtype=np.float32) * (1 - np.eye(count, dtype=np.float32))
    wanted = (wanted + wanted.T) / (2 * wanted.sum())
    places = (0.01 * start).astype(np.float32)
    velocity = np.zeros_like(places)
    for step in range(300):
        near = 1 / (1 + _squared_distances(places))
        np.fill_diagonal(near, 0)
        pull = ((4 if step < 80 else 1) * wanted - near / near.sum()) * near
        gradient = pull.sum(axis=1, keepdims=True) * places - pull @ places
        velocity = 0.8 * velocity - count / 4 * gradient
        places += velocity
    return _main_plane(places - places.mean(axis=0), random)


def _squared_distances(places: Floats) -> Floats:
    x, y = places.T
    return np.asarray(np.square(x[:, None] - x) + np.square(y[:, None] - y))


def _pack(places: Floats, radii: Floats, random: np.random.Generator) -> Floats:
    """Draw the islands into a frame, as they lie, while pushing apart those that overlap.

    They swell slowly, so that none is thrown past its neighbours. The frame starts too tight, and
    gives way until they fit.
    """
    reach = radii + _CHANNEL * radii.mean()
    apart = (reach[:, None] + reach).astype(np.float32)
    np.fill_diagonal(apart, 0)
    places = places - places.mean(axis=0) + 1e-3 * random.standard_normal(places.shape)
    frame = np.array([_ASPECT, 1 / _ASPECT]) ** 0.5
    places *= frame * 0.7 * np.linalg.norm(reach) / np.maximum(places.std(axis=0), 1e-9)
    places = places.astype(np.float32)
    walls = frame * np.linalg.norm(reach)
    for step in range(500):
        if step < 120:
            places *= 0.996
        else:
            walls *= 1.002
        free = np.maximum(walls - reach[:, None], 0.1 * reach[:, None])
        places -= 0.5 * (places - np.clip(places, -free, free))
        distances = np.sqrt(_squared_distances(places)) + 1e-6
        overlap = np.maximum(min(1, step / 100) * apart - distances, 0)
        if step >= 120 and overlap.max() < 0.2 * _CHANNEL * radii.mean():
            break
        push = 0.45 * overlap / distances
        places += push.sum(axis=1, keepdims=True) * places - push @ places
    return np.asarray(places, np.float64)


def _spread(local: Floats, random: np.random.Generator) -> Floats:
    """Fill the unit disc with the points, keeping their angles and their order in radius.

    The jitter parts copies of one text, and equal spread on both axes rounds a long, thin cloud.
    """
    local = local + (0.2 * local.std() + 1e-6) * random.standard_normal(local.shape)
    local = local / np.linalg.norm(local, axis=0)
    ranks = np.argsort(np.argsort(np.linalg.norm(local, axis=1)))
    return unit_rows(local) * 0.9 * ((ranks[:, None] + 0.5) / len(local)) ** 0.53


def colour_apart(layout: Layout, groups: Ints) -> Ints:
    """A colour for each island, shared within its group.

    Each group, the largest first, takes the colour whose nearest use is farthest away.
    """
    distances = np.sqrt(_squared_distances(layout.centres)) - layout.radii[:, None] - layout.radii
    nearest_use = np.full((len(groups), COLOURS), np.inf)
    colours = np.zeros(len(groups), np.int64)
    for group in np.argsort(-np.bincount(groups, layout.radii**2), kind="stable"):
        members = groups == group
        colour = colours[members] = nearest_use[members].min(axis=0).argmax()
        nearest_use[:, colour] = np.minimum(nearest_use[:, colour], distances[members].min(axis=0))
    return colours
