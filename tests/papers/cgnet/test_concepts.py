from functools import partial

import numpy as np
import pytest
from scipy import sparse

from gistmap.metrics import purity
from gistmap.numerics import unit_rows
from gistmap.papers.cgnet import concepts
from gistmap.papers.cgnet.concepts import (
    Training,
    assignment,
    learn_concepts,
    objective,
    prepared,
    spread,
)


def planted(groups=6, size=12, documents=40):
    """Unit vectors in tight groups, and documents that each hold a fifth of them."""
    random = np.random.default_rng(0)
    truth = np.repeat(np.arange(groups), size)
    vectors = unit_rows(np.eye(16)[truth] + 0.08 * random.normal(size=(len(truth), 16)))
    return vectors, sparse.csr_array(random.random((documents, len(truth))) < 0.2), truth


def test_the_papers_kernel_is_students_t_with_one_degree_of_freedom():
    assert assignment(np.array([[0.0, 1, 3]]), 1)[0] == pytest.approx(np.array([4, 2, 1]) / 7)


@pytest.mark.parametrize(
    "settings",
    [
        {"divergence_weight": 0, "evidence_weight": 0},
        {"divergence_weight": 0, "evidence_weight": 0, "reconstruction": "mse"},
        {"evidence_weight": 0, "threshold": 2},
        {"divergence_weight": 0, "threshold": 2},
        {"divergence_weight": 3, "evidence_weight": 0.5},
    ],
    ids=["sinkhorn", "mse", "divergence", "evidence", "all"],
)
def test_gradients_agree_with_finite_differences(settings, monkeypatch):
    monkeypatch.setattr(concepts, "sinkhorn", partial(concepts.sinkhorn, tolerance=1e-12))
    random = np.random.default_rng(0)
    vectors = unit_rows(random.normal(size=(20, 3)))
    centroids = 0.6 * vectors[:4]
    batch = [np.arange(9), np.arange(6, 20)]
    training = Training(sinkhorn_epsilon=0.5, **settings)

    def slope(step):
        above, below = (
            objective(centroids + s, vectors, batch, training)[0] for s in (step, -step)
        )
        return (above - below) / 2e-6

    numeric = [slope(step) for step in 1e-6 * np.eye(12).reshape(12, 4, 3)]
    gradient = objective(centroids, vectors, batch, training)[1]
    assert np.abs(gradient).max() > 0.01
    assert gradient.ravel() == pytest.approx(numeric, abs=1e-6)


@pytest.mark.parametrize("exact_evidence", [False, True])
def test_learning_finds_planted_groups(exact_evidence):
    vectors, documents, truth = planted()
    before = vectors.copy()
    training = Training(n_concepts=12, exact_evidence=exact_evidence, max_steps=120)
    found = learn_concepts(vectors, documents, training, 0)
    labels = found.labels()
    assert (labels >= 0).mean() > 0.4
    assert purity(truth[labels >= 0], labels[labels >= 0]) == 1
    assert found.losses[-10:].mean() < 0.7 * found.losses[0]
    assert (vectors == before).all()


def test_the_schedule_is_the_shorter_of_the_epochs_and_the_steps():
    vectors, documents, _ = planted(documents=20)
    schedules = [{"epochs": 2}, {"max_steps": 4}, {"epochs": 3, "max_steps": None}]
    runs = [learn_concepts(vectors, documents, Training(3, **each), 0) for each in schedules]
    assert [len(run.losses) for run in runs] == [6, 4, 9]


def test_the_whole_vocabulary_is_searched_once_an_epoch_unless_asked(monkeypatch):
    vectors, _, _ = planted()
    searched = []

    def watch(centroids, active, *rest):
        searched.append(len(active) == len(vectors))
        return objective(centroids, active, *rest)

    monkeypatch.setattr(concepts, "objective", watch)
    documents = sparse.eye_array(24, len(vectors), format="csr")
    for exact in (False, True):
        learn_concepts(vectors, documents, Training(3, epochs=2, exact_evidence=exact), 0)
    assert searched == 2 * [True, False, False] + 6 * [True]


def test_spreading_removes_the_mean_and_the_strongest_directions():
    scales = np.array([50, 40, 30] + 13 * [1])
    vectors = 7 + scales * np.random.default_rng(0).normal(size=(2000, 16))
    found = spread(vectors, 3)
    assert found.mean(axis=0) == pytest.approx(0, abs=1e-9)
    assert found.std(axis=0) == pytest.approx(3 * [0] + 13 * [1], abs=0.06)


def test_a_few_vectors_survive_preparation():
    assert np.linalg.norm(prepared(np.eye(3)), axis=1) == pytest.approx(1)
