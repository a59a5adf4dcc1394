import numpy as np
import pytest
from scipy import sparse

from gistmap.numerics import serial_blas
from gistmap.topics.network import Network, label_loss


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("normalise", [True, False])
@pytest.mark.parametrize("sizes", [(6, 3), (6, 5, 4, 3)])
def test_gradients(form, normalise, sizes, random, assert_gradient):
    network = Network.create(sizes, random, normalise=normalise, dtype=np.float64)
    inputs, labels = form(random.poisson(0.6, (9, 6)).astype(float)), random.integers(3, size=9)
    h, trace = network.forward(inputs)
    gradients = network.backward(trace, label_loss(h, labels)[1])
    assert set(gradients) == set(network.weights) - {"mean", "variance"}
    for name, gradient in gradients.items():
        assert_gradient(
            lambda: label_loss(network.forward(inputs)[0], labels)[0],
            network.weights[name],
            gradient,
        )


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_inference_matches_training_and_ignores_the_batch(form, random):
    network = Network.create((40, 100, 100, 50), random)
    inputs = form(random.poisson(0.2, (150, 40)).astype(np.float32))
    with serial_blas():
        network.calibrate(inputs)
        whole = network.infer(inputs)
        copy = Network({name: array.copy() for name, array in network.weights.items()})
        alone = np.vstack([copy.infer(inputs[row : row + 1]) for row in range(150)])
    assert whole.dtype == np.float32
    np.testing.assert_array_equal(whole, alone)
    np.testing.assert_allclose(whole, network.forward(inputs)[0], atol=1e-3)


def test_huge_inputs_stay_finite(random):
    network = Network.create((2, 8, 3), random, normalise=False)
    inputs = np.array([[1e4, 0], [2e4, 0]], np.float32)
    h = network.infer(inputs)
    np.testing.assert_allclose(h[1], 2 * h[0], rtol=1e-4)
