import numpy as np
import pytest
from sklearn.metrics import ndcg_score

from gistmap import InputError, metrics

RANKINGS = [[0, 0, 3, 1], [True, False], [0, 0], []]


def test_reciprocal_rank_and_precision():
    assert metrics.mrr(RANKINGS) == pytest.approx((1 / 3 + 1) / 4)
    assert metrics.precision_at_k(RANKINGS, 4) == (2 / 4 + 1 / 4) / 4


@pytest.mark.parametrize("k", [None, 1, 5])
def test_ndcg_agrees_with_scikit_learn(k):
    grades = np.random.default_rng(0).integers(4, size=(20, 9))
    grades[0] = 0
    expected = ndcg_score(grades, np.tile(-np.arange(9), (20, 1)), k=k)
    assert metrics.ndcg(grades, k) == pytest.approx(expected)


@pytest.mark.parametrize("rankings", [[], [0, 1], [["a"]], [[np.nan]], [[-1]], None])
def test_bad_rankings(rankings):
    with pytest.raises(InputError, match="one list for each query"):
        metrics.mrr(rankings)
