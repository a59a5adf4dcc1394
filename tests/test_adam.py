import numpy as np

from gistmap.adam import Adam


def test_adam_follows_the_textbook():
    random = np.random.default_rng(0)
    weights = {"w": random.normal(size=(3, 4)).astype(np.float32)}
    expected, mean, square = weights["w"].astype(float), 0, 0
    adam = Adam(weights, 0.01)
    for step in range(1, 30):
        gradient = (random.normal(size=(3, 4)) * [1, 1e-3, 1e-8, 0]).astype(np.float32)
        adam.step({"w": gradient})
        mean, square = 0.9 * mean + 0.1 * gradient, 0.999 * square + 0.001 * gradient**2
        expected -= 0.01 * mean / (1 - 0.9**step) / (np.sqrt(square / (1 - 0.999**step)) + 1e-8)
    np.testing.assert_allclose(weights["w"], expected, atol=1e-5)
