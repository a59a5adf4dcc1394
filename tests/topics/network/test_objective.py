"""TSCTM's whole objective, against a plain statement of Eq. 7 and Eq. 9."""

import numpy as np
import pytest
from scipy import sparse
from scipy.special import log_softmax

from gistmap.numerics import softmax
from gistmap.papers.tsctm import training
from gistmap.topics.network import contrastive_loss

TEXTS = 8


@pytest.mark.parametrize("paper_loss", [False, True])
@pytest.mark.parametrize(
    ("views", "temperature", "weight", "original"), [(0, 0.5, 1, 0), (2, 0.07, 3, 0.001)]
)
def test_loss_and_gradients(
    views, temperature, weight, original, paper_loss, random, assert_gradient, monkeypatch
):
    monkeypatch.setattr(training, "_HIDDEN", 4)
    model = training.Autoencoder(6, 3, random, np.float64)
    weights = model.weights
    weights["codebook"] += random.normal(size=(3, 3)) / 10
    dense = random.poisson(1, (TEXTS * (1 + views), 6)).astype(float)
    # What sg() holds still is taken once, before any weight moves.
    still_theta = softmax(model.network.forward(dense)[0])
    codes = np.linalg.norm(still_theta[:, None] - weights["codebook"], axis=2).argmin(axis=1)
    still_vectors = weights["codebook"][codes]
    assert len(set(codes[:TEXTS])) > 1

    def objective():
        h = model.network.forward(dense)[0]
        theta = softmax(h)
        scores = (theta + still_vectors - still_theta) @ weights["topic_words"]
        scores = (scores - scores.mean(axis=0)) / np.sqrt(scores.var(axis=0) + 1e-5)
        terms = -(dense * log_softmax(scores + weights["word_bias"], axis=1)).sum(axis=1)
        power = 1 if paper_loss else 2
        terms += np.linalg.norm(still_theta - weights["codebook"][codes], axis=1) ** power
        terms += 0.1 * np.linalg.norm(still_vectors - theta, axis=1) ** power
        topic_loss = terms.sum() / TEXTS if paper_loss else terms.mean()
        settings = {"temperature": temperature, "original_weight": original}
        return topic_loss + weight * contrastive_loss(h, codes[:TEXTS], **settings)[0]

    loss, gradients = model.loss(sparse.csr_array(dense), views, paper_loss=paper_loss)
    assert loss == pytest.approx(objective())
    assert set(gradients) == set(weights) - {"mean", "variance"}
    for name, gradient in gradients.items():
        assert_gradient(objective, weights[name], gradient)
