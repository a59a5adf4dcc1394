import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment, linprog

from gistmap.papers.cgnet.transport import best_flow


def optimum(values, supplies, capacities):
    """Eq. 7, word for word, as a linear programme."""
    rows, columns = values.shape
    limits = np.vstack([np.repeat(np.eye(rows), columns, 1), np.tile(np.eye(columns), rows)])
    return -linprog(-values.ravel(), limits, np.append(supplies, capacities)).fun


def check(values, supplies, capacities):
    flow = best_flow(values, supplies, capacities)
    assert (flow >= 0).all()
    assert (flow.sum(axis=1) <= supplies + 1e-9).all()
    assert (flow.sum(axis=0) <= capacities + 1e-9).all()
    assert (flow * values).sum() == pytest.approx(optimum(values, supplies, capacities), abs=1e-7)


@given(
    seed=st.integers(0, 10**6),
    rows=st.integers(1, 12),
    columns=st.integers(1, 40),
    ties=st.booleans(),
    weights=st.sampled_from(["ones", "normalised", "uneven"]),
)
def test_the_flow_is_feasible_and_optimal(seed, rows, columns, ties, weights):
    random = np.random.default_rng(seed)
    values = random.uniform(-0.5, 1, (rows, columns))
    sides = {
        "ones": np.ones,
        "normalised": lambda size: random.dirichlet(np.ones(size)),
        "uneven": lambda size: random.lognormal(0, 2, size),
    }[weights]
    check(values.round() if ties else values, sides(rows), sides(columns))


def test_the_best_pair_gives_way_when_two_others_earn_more():
    flow = best_flow(np.array([[1.0, 0.9], [0.9, 0.0]]), np.ones(2), np.ones(2))
    assert flow.tolist() == [[0, 1], [1, 0]]


def test_an_empty_side_has_no_flow():
    assert best_flow(np.zeros((3, 0)), np.ones(3), np.ones(0)).shape == (3, 0)


@pytest.mark.parametrize("levels", [1, 3, 1000])
def test_two_long_sides_with_many_ties_get_the_best_assignment(levels):
    values = np.random.default_rng(0).integers(0, levels + 1, (300, 300)) / levels
    flow = best_flow(values, np.full(300, 1 / 300), np.full(300, 1 / 300))
    best = values[linear_sum_assignment(values, maximize=True)].mean()
    assert (flow * values).sum() == pytest.approx(best, abs=1e-12)


@pytest.mark.parametrize("seed", range(3))
def test_the_crumbs_that_rounding_leaves_of_equal_shares_dont_stall_the_search(seed):
    random = np.random.default_rng(seed)
    for _ in range(40):
        counts = [random.integers(1, 3, size) for size in (60, 240)]
        supplies, capacities = (each / each.sum() for each in counts)
        flow = best_flow(random.random((60, 240)).astype("f4") ** 8, supplies, capacities)
        np.testing.assert_allclose(flow.sum(axis=1), supplies, atol=1e-9)
