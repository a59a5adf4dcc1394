import numpy as np
import pytest
from scipy import sparse
from scipy.special import log_softmax

from gistmap.numerics import softmax, unit_rows
from gistmap.papers.tsctm.training import Quantiser, WordDecoder
from gistmap.topics.network import contrastive_loss

ABLATIONS = [None, "traditional", "no-negatives", "no-positives"]
CODES = np.array([0, 2, 0, 5, 2, 0, 1])


def pair_by_pair(h, codes, temperature, original_weight, ablation):
    """Eq. 5 and Eq. 8, as the paper writes them."""
    g = unit_rows(h) @ unit_rows(h).T / temperature
    rows = np.arange(len(h))
    texts = rows % len(codes)
    total = 0
    for i in rows:
        same_code, same_text, others = codes[texts] == codes[texts[i]], texts == texts[i], rows != i
        negatives = others if ablation == "traditional" else ~same_code
        if len(h) == len(codes):
            terms = [(1, same_text if ablation == "traditional" else same_code)]
        else:
            weight = 0 if ablation == "traditional" else original_weight
            terms = [(1, same_text & others), (weight, same_code & others)]
        for weight, positives in terms:
            total += weight * np.log(np.exp(g[i, negatives]).sum()) * (ablation != "no-negatives")
            total -= weight * g[i, positives].mean() * (ablation != "no-positives")
    return total / len(codes)


@pytest.mark.parametrize("ablation", ABLATIONS)
@pytest.mark.parametrize("views", [1, 2, 3])
def test_contrastive_loss_and_gradient(views, ablation, random, assert_gradient, monkeypatch):
    monkeypatch.setattr("gistmap.topics.network._STRIP", 5)
    h = random.normal(size=(views * len(CODES), 3))
    settings = {"temperature": 0.5, "original_weight": 0.3, "ablation": ablation}
    loss, gradient = contrastive_loss(h, CODES, **settings)
    assert loss == pytest.approx(pair_by_pair(h, CODES, **settings))
    assert_gradient(lambda: contrastive_loss(h, CODES, **settings)[0], h, gradient)


def test_wide_single_precision_rows_agree_with_the_formula(random):
    h, codes = random.normal(size=(300, 400)), random.integers(400, size=150)
    settings = {"temperature": 0.07, "original_weight": 0.3, "ablation": None}
    loss, gradient = contrastive_loss(h.astype(np.float32), codes, **settings)
    assert gradient.dtype == np.float32
    assert loss == pytest.approx(pair_by_pair(h, codes, **settings), rel=1e-4)
    np.testing.assert_allclose(gradient, contrastive_loss(h, codes, **settings)[1], atol=1e-6)


def test_a_batch_of_one_code_with_a_zero_row_stays_finite(random):
    h = random.normal(size=(4, 3)).astype(np.float32)
    h[0] = 0
    loss, gradient = contrastive_loss(h, np.zeros(4, int), temperature=0.07)
    assert np.isfinite(loss) and np.isfinite(gradient).all()


def test_quantiser(random, assert_gradient):
    quantiser, theta = Quantiser(4, np.float64), softmax(random.normal(size=(30, 4)))
    assert (quantiser.codes(theta) == theta.argmax(axis=1)).all()
    codebook = quantiser.weights["codebook"]
    codebook += random.normal(size=(4, 4)) / 4
    codes = quantiser.codes(theta)
    assert (codes == np.linalg.norm(theta[:, None] - codebook, axis=2).argmin(axis=1)).all()

    def distance():
        return np.square(theta - codebook[codes]).sum(axis=1).mean()

    loss, at_theta, gradients = quantiser.loss(theta, codes)
    assert loss == pytest.approx(1.1 * distance())
    assert_gradient(lambda: 0.1 * distance(), theta, at_theta)
    assert_gradient(distance, codebook, gradients["codebook"])


def test_decoding_each_code_once_equals_decoding_each_text(random, assert_gradient):
    decoder = WordDecoder(6, 8, random, np.float64)
    decoder.weights["word_bias"] += random.normal(size=8)
    codebook, counts = random.normal(size=(6, 6)), random.poisson(0.7, (len(CODES), 8))
    counts[3] = 0
    vectors = codebook[CODES]

    def text_by_text():
        scores = vectors @ decoder.weights["topic_words"]
        scores = (scores - scores.mean(axis=0)) / np.sqrt(scores.var(axis=0) + 1e-5)
        chances = log_softmax(scores + decoder.weights["word_bias"], axis=1)
        return -(counts * chances).sum(axis=1).mean()

    loss, at_vectors, gradients = decoder.loss(codebook, CODES, sparse.csr_array(counts * 1.0))
    assert loss == pytest.approx(text_by_text())
    assert_gradient(text_by_text, vectors, at_vectors)
    for name, weight in decoder.weights.items():
        assert_gradient(text_by_text, weight, gradients[name])
