import re
from importlib.resources import files

import numpy as np
import pytest
from scipy.spatial.distance import cdist, pdist

from gistmap.report.layout import COLOURS, colour_apart, lay_out


def planted(sizes, families):
    random = np.random.default_rng(1)
    islands = np.repeat(np.arange(len(sizes)), sizes)
    centres = random.normal(size=(len(sizes), 32))[families] + random.normal(size=(len(sizes), 32))
    return (centres[islands] + random.normal(size=(len(islands), 32))).astype(np.float32), islands


@pytest.mark.parametrize(
    "sizes", [[10], [1, 900], [5, 5, 5], [2000, 1, 1, 1, 1], [1] * 40, range(1, 301, 2)]
)
def test_islands_hold_their_texts_follow_their_sizes_and_stay_apart(sizes):
    own = np.arange(len(sizes))
    vectors, islands = planted(sizes, own)
    points, centres, radii = lay_out(vectors, islands, own, seed=0)
    assert points.min() >= 0 and points.max() <= 1
    assert (np.linalg.norm(points - centres[islands], axis=1) < radii[islands]).all()
    assert radii**2 / sum(radii**2) == pytest.approx(np.array(sizes) / sum(sizes))
    shores = cdist(centres, centres) - radii[:, None] - radii
    assert (shores[~np.eye(len(sizes), dtype=bool)] > 0).all()


def test_similar_islands_are_neighbours_and_neighbours_differ_in_colour():
    families, own = np.arange(60) % 6, np.arange(60)
    layout = lay_out(*planted([20] * 60, families), own, seed=0)
    nearest = cdist(layout.centres, layout.centres).argsort(axis=1)[:, 1]
    assert (families[nearest] == families).mean() > 0.6  # Chance gives 0.15.
    colours = colour_apart(layout, own)
    assert (colours[nearest] != colours).all()
    by_family = colour_apart(layout, families)
    assert len(set(zip(families, by_family, strict=True))) == len(set(by_family)) == 6


def test_copies_of_one_text_get_dots_of_their_own():
    points = lay_out(np.ones((50, 4), np.float32), np.zeros(50, int), np.zeros(1, int), 0).points
    assert pdist(points).min() > 0.005


# Machado, Oliveira and Fernandes (2009), at full severity, on linear RGB.
DEFICIENCIES = {
    "protanopia": [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
    "deuteranopia": [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
    "tritanopia": [[1.256, -0.077, -0.179], [-0.078, 0.931, 0.148], [0.005, 0.691, 0.304]],
}
# From linear RGB to CIE XYZ, relative to the white of D65.
TO_XYZ = [[0.434, 0.376, 0.190], [0.213, 0.715, 0.072], [0.018, 0.109, 0.873]]


@pytest.mark.parametrize("deficiency", DEFICIENCIES)
@pytest.mark.parametrize(("palette", "count"), [("ISLAND", COLOURS), ("COVERAGE", 5)])
def test_colour_blind_readers_can_tell_the_colours_apart(palette, count, deficiency):
    script = (files("gistmap.report") / "assets/scripts/map.js").read_text("utf-8")
    [listed] = re.findall(rf"{palette}_COLOURS = \[(.*?)\]", script, re.DOTALL)
    rgb = np.array([list(bytes.fromhex(each)) for each in re.findall(r"#(\w{6})", listed)]) / 255
    seen = (rgb**2.2 @ np.transpose(DEFICIENCIES[deficiency])).clip(0, 1)
    x, y, z = np.cbrt(TO_XYZ @ seen.T)
    lab = np.column_stack([116 * y, 500 * (x - y), 200 * (y - z)])
    assert len(lab) == count
    assert pdist(lab).min() > 14
