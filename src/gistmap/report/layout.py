"""Lay texts out as islands: one a topic, with an area that follows its size.

Only the islands are embedded, by an exact t-SNE of their centroids. Each text is then placed by
its island's own two main directions, so the cost grows linearly with the texts.
"""

from typing import NamedTuple

import numpy as np

from gistmap.numerics import (
    Floats,
    Ints,
    group_means,
    group_members,
    serial_blas,
    softmax,
    unit_rows,
)

COLOURS = 8
_ASPECT = 1.2
_PERPLEXITY = 6
_THEME_PULL = 0.6
_CHANNEL = 0.12
"""The space between islands, as a share of the mean radius."""


class Layout(NamedTuple):
    """Coordinates lie between 0 and 1, on the same scale for both axes."""

    points: Floats
    centres: Floats
    radii: Floats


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
            residuals = vectors[members] - centroids[island]
            local = _main_plane(residuals, random)
            leaning = residuals @ (directions.T @ _bearings(centres, island))
            shape = _spread(_turned(local, leaning), random)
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


def _affinities(directions: Floats) -> Floats:
    """t-SNE's symmetric neighbour probabilities, with each row's bandwidth found by bisection."""
    count = len(directions)
    closeness = directions @ directions.T - 1e6 * np.eye(count)
    entropy = np.log(min(_PERPLEXITY, count / 2))
    low, high = np.zeros((count, 1)), np.full((count, 1), 200.0)
    for _ in range(14):
        middle = (low + high) / 2
        chances = softmax(middle * closeness)
        too_flat = -(chances * np.log(chances + 1e-12)).sum(axis=1, keepdims=True) > entropy
        low, high = np.where(too_flat, middle, low), np.where(too_flat, high, middle)
    return np.asarray((chances + chances.T) / (2 * count), np.float32)


def _embed(directions: Floats, random: np.random.Generator) -> Floats:
    """Exact t-SNE (van der Maaten and Hinton 2008), with the longer axis lying flat.

    It is written out because importing scikit-learn's takes longer than running this one.
    """
    count = len(directions)
    start = _main_plane(directions, random) + 0.01 * random.standard_normal((count, 2))
    if count < 4:
        return start
    wanted = _affinities(directions)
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


def _bearings(centres: Floats, island: int) -> Floats:
    """The way to each other island, weighted towards the near ones."""
    offsets = centres - centres[island]
    return np.asarray(offsets / (np.square(offsets).sum(axis=1, keepdims=True) + 1e-9), np.float32)


def _turned(local: Floats, leaning: Floats) -> Floats:
    """Rotate or mirror an island so that its texts face the neighbours that they resemble."""
    left, _, right = np.linalg.svd(local.T @ leaning)
    return np.asarray(local @ left @ right)


def _spread(local: Floats, random: np.random.Generator) -> Floats:
    """Fill the unit disc with the points, keeping their order in angle and in radius.

    The jitter parts copies of one text. Angles are only partly evened out, so that clumps within
    the topic still show.
    """
    count = len(local)
    local = local + (0.15 * local.std() + 1e-6) * random.standard_normal(local.shape)
    angles = np.arctan2(local[:, 1], local[:, 0])
    even = (2 * _quantiles(angles) - 1) * np.pi
    angles = 0.3 * angles + 0.7 * (even + (angles - even).mean())
    # Ranking radii within sectors keeps a long, thin cloud from leaving its disc half empty.
    sectors = max(1, min(12, count // 25))
    sector_of = (_quantiles(angles) * sectors).astype(np.int64)
    lengths = np.linalg.norm(local, axis=1)
    for members in group_members(sector_of, sectors):
        lengths[members] = _quantiles(lengths[members])
    lengths = 0.9 * lengths**0.53
    return np.asarray(lengths[:, None] * np.column_stack([np.cos(angles), np.sin(angles)]))


def _quantiles(values: Floats) -> Floats:
    return (np.argsort(np.argsort(values, kind="stable")) + 0.5) / len(values)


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
