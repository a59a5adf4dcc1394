import subprocess
import sys

import numpy as np
import pytest
from scipy import sparse

from gistmap.numerics import serial_blas
from gistmap.topics.network import Adam, Network, label_loss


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


@pytest.mark.parametrize("compiled", [False, True])
def test_adam_follows_the_textbook(compiled, random):
    weights = {"w": random.normal(size=(3, 4)).astype(np.float32)}
    expected, mean, square = weights["w"].astype(float), 0, 0
    adam = Adam(weights, 0.01, compiled=compiled)
    for step in range(1, 30):
        gradient = (random.normal(size=(3, 4)) * [1, 1e-3, 1e-8, 0]).astype(np.float32)
        adam.step({"w": gradient})
        mean, square = 0.9 * mean + 0.1 * gradient, 0.999 * square + 0.001 * gradient**2
        expected -= 0.01 * mean / (1 - 0.9**step) / (np.sqrt(square / (1 - 0.999**step)) + 1e-8)
    np.testing.assert_allclose(weights["w"], expected, atol=1e-5)


def test_dense_training_leaves_numba_unloaded():
    code = (
        "import sys, numpy as np; from gistmap.topics.network import Adam;"
        "Adam({'w': np.ones(2)}, 0.1).step({'w': np.ones(2)}); sys.exit('numba' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
