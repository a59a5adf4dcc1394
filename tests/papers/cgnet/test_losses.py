import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment
from scipy.special import xlogy

from gistmap.papers.cgnet import concepts


def test_sinkhorn_returns_the_entropic_cost_of_a_plan_with_uniform_marginals():
    distances = np.random.default_rng(0).random((7, 3))
    value, plan = concepts.sinkhorn(distances, 0.2, tolerance=1e-12)
    assert plan.sum(axis=1) == pytest.approx(np.full(7, 1 / 7))
    assert plan.sum(axis=0) == pytest.approx(np.full(3, 1 / 3))
    assert value == pytest.approx((plan * distances).sum() + 0.2 * xlogy(plan, 21 * plan).sum())


def test_sinkhorn_approaches_the_wasserstein_distance():
    distances = np.random.default_rng(1).random((5, 5))
    _, plan = concepts.sinkhorn(distances, 0.02)
    exact = distances[linear_sum_assignment(distances)].mean()
    assert (plan * distances).sum() == pytest.approx(exact, abs=0.02)


def test_sinkhorn_stays_finite_on_vectors_that_are_not_normalised():
    value, plan = concepts.sinkhorn(1e4 * np.random.default_rng(2).random((30, 4)), 0.1)
    assert np.isfinite(value)
    assert plan.sum() == pytest.approx(1)


def test_squared_error_takes_each_phrase_to_its_nearest_concept():
    assert concepts.squared_error(np.array([[1.0, 4], [5, 2]]))[0] == 1.5


def test_divergence_counts_each_close_pair_once():
    centroids = np.array([[0.0], [0.5], [3.0]])
    assert concepts.divergence(concepts.squared_distances(centroids, centroids))[0] == 0.75


def test_evidence_sums_the_five_nearest_phrases_of_the_mean_concept():
    distances = np.column_stack([np.arange(8.0), 10 + np.arange(8.0)[::-1]])
    assert concepts.evidence(distances)[0] == (10 + 60) / 2
