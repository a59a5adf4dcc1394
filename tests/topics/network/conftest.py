import numpy as np
import pytest


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.fixture
def assert_gradient():
    """Compare a gradient with central differences of `loss()`, moving `array` in place."""

    def check(loss, array, gradient):
        expected = np.zeros_like(array)
        for position in np.ndindex(array.shape):
            value = array[position]
            array[position] = value + 1e-6
            above = loss()
            array[position] = value - 1e-6
            expected[position] = (above - loss()) / 2e-6
            array[position] = value
        assert np.abs(expected).max() > 1e-4
        np.testing.assert_allclose(gradient, expected, atol=1e-6, rtol=1e-5)

    return check
