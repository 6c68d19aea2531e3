"""`cgf_of_sums`, whose short cuts must agree with the definition."""

import jax
import numpy as np
import pytest
from scipy.special import expit

import boltzfield as bf
from exact import random_layer

DEFINITIONS = {
    bf.Binary: lambda layer, x: np.logaddexp(0, x),
    bf.Spin: lambda layer, x: np.logaddexp(-x, x),
    bf.Gaussian: lambda layer, x: (
        (x**2 / abs(layer.gamma) + np.log(2 * np.pi / abs(layer.gamma))) / 2
    ),
}


@pytest.mark.parametrize(("dtype", "tolerance"), [("float32", 2e-6), ("float64", 1e-14)])
@pytest.mark.parametrize("kind", DEFINITIONS)
def test_any_fields_give_the_sum_of_the_definition(kind, dtype, tolerance):
    """The scales run past where a product of exponentials would overflow."""
    rng = np.random.default_rng(0)
    layer = random_layer(kind, rng, (3, 47)).astype(dtype)
    with jax.enable_x64(dtype == "float64"):
        summed = jax.jit(kind.cgf_of_sums)
        for near in (0.1, 30, 1e4):
            for far in (0.1, 2, 4, 15, 30, 1e4):
                left, right = (x * rng.normal(size=(5, 3, 47)).astype(dtype) for x in (near, far))
                right[0] = -left[0].clip(-far, far)
                inputs = layer.theta + left[:, None].astype(float) + right
                expected = DEFINITIONS[kind](layer.astype(float), inputs).sum((2, 3))
                size = DEFINITIONS[kind](layer, abs(left).max(0) + abs(right).max(0)).sum()
                np.testing.assert_allclose(
                    summed(layer, left, right), expected, 0, tolerance * size
                )


def test_its_gradient_is_the_mean():
    left, right = np.random.default_rng(0).normal(size=(2, 4, 100)).astype(np.float32)
    layer = bf.Binary(np.zeros(100, np.float32))
    found = jax.grad(lambda right: layer.cgf_of_sums(left, right).sum())(right)
    np.testing.assert_allclose(found, expit(left[:, None] + right).sum(0), rtol=1e-5)
