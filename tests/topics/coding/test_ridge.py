import numpy as np
import pytest

from gistmap.numerics import unit_rows
from gistmap.topics.coding.ridge import RidgeFit

RANDOM = np.random.default_rng(0)
VECTORS = unit_rows(RANDOM.normal(size=(60, 5))).astype(np.float32)
TARGETS = (VECTORS[:, :2] > 0).astype(np.float32)
# With no words, leaving a row out changes no idf.
TEXTS = [""] * 60
ROWS = np.arange(60)


def fit_ridge(texts, vectors, targets, rows, support):
    """The regression, and what it gives each of the rows from the others."""
    fit = RidgeFit(texts, vectors, targets, support)
    return fit.ridge, targets[rows] - fit.errors(rows)


@pytest.mark.parametrize("support", [60, 20])
def test_leaving_a_row_out_in_closed_form_equals_fitting_without_it(support):
    _, held_out = fit_ridge(TEXTS, VECTORS, TARGETS, ROWS[-1:], ROWS[:support])
    rest, _ = fit_ridge(TEXTS[:-1], VECTORS[:-1], TARGETS[:-1], ROWS[:1], ROWS[: min(support, 59)])
    assert held_out == pytest.approx(rest.predict([""], VECTORS[-1:]), abs=1e-4)


@pytest.mark.parametrize("support", [60, 20])
def test_a_row_can_be_left_out_of_another_texts_prediction(support):
    fit, near = RidgeFit(TEXTS, VECTORS, TARGETS, ROWS[:support]), unit_rows(VECTORS[-1:] + 0.2)
    share = fit.influence(ROWS[-1:], [""], near) * fit.errors(ROWS[-1:])
    rest = RidgeFit(TEXTS[:-1], VECTORS[:-1], TARGETS[:-1], ROWS[: min(support, 59)]).ridge
    assert abs(share).max() > 0.01
    assert fit.ridge.predict([""], near) - share == pytest.approx(
        rest.predict([""], near), abs=1e-4
    )


def test_a_sample_of_support_texts_comes_near_the_exact_fit():
    exact, sampled = (fit_ridge(TEXTS, VECTORS, TARGETS, ROWS, ROWS[:n])[1] for n in (60, 45))
    assert abs(exact - sampled).mean() < 0.03


def test_wording_tells_apart_what_the_vectors_do_not():
    same = np.ones((2, 1), np.float32)
    ridge, _ = fit_ridge(["parking", "waiting"], same, np.eye(2, dtype="f4"), ROWS[:2], ROWS[:2])
    assert ridge.predict(["I waited", "car park"], same).argmax(axis=1).tolist() == [1, 0]
