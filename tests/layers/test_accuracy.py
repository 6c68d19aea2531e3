"""Every layer against mpmath, out to fields of ±1e4."""

import functools

import mpmath as mp
import numpy as np
import pytest

import boltzfield as bf
from harness import assert_follows

TOLERANCE = {np.float64: 1e-9, np.float32: 1e-4}
# Dense where formulae hand over and where library erfcx has gaps, and exact in float32.
NEAR = np.arange(0, 45, 0.125)
FIELDS = np.concatenate([NEAR, [50, 77, 89, 200, 750, 3000, 1e4]])
FIELDS = np.concatenate([-FIELDS[:0:-1], FIELDS])


def half_line(t, gamma):
    """ln of the mass, the mean and the second moment of exp(−γx²/2 + tx) on x ≥ 0."""
    mass = mp.sqrt(mp.pi / (2 * gamma)) * mp.exp(t**2 / (2 * gamma))
    mass *= mp.erfc(-t / mp.sqrt(2 * gamma))
    mean = (t + 1 / mass) / gamma
    return mass, mean, (1 + t * mean) / gamma


def two_sided(field, theta_pos, theta_neg, gamma_pos, gamma_neg):
    up, m_up, s_up = half_line(theta_pos + field, abs(gamma_pos))
    down, m_down, s_down = half_line(-theta_neg - field, abs(gamma_neg))
    mean = (up * m_up - down * m_down) / (up + down)
    return mp.log(up + down), mean, (up * s_up + down * s_down) / (up + down) - mean**2


def relu(field, theta, gamma):
    mass, mean, second = half_line(theta + field, abs(gamma))
    return mp.log(mass), mean, second - mean**2


def prelu(field, theta, gamma, delta, eta):
    up, down = 1 + eta, 1 - eta
    return two_sided(field, theta + delta / up, theta - delta / down, gamma / up, gamma / down)


def binary(field, theta):
    t = field + theta
    return mp.log1p(mp.exp(t)), 1 / (1 + mp.exp(-t)), mp.sech(t / 2) ** 2 / 4


def spin(field, theta):
    t = field + theta
    return mp.log(2 * mp.cosh(t)), mp.tanh(t), mp.sech(t) ** 2


CASES = [
    (bf.Binary, (0.25,), binary),
    (bf.Spin, (-0.5,), spin),
    (bf.Gaussian, (0.5, -1.5), lambda f, t, g: two_sided(f, t, t, g, g)),
    (bf.ReLU, (0.0, 1.0), relu),
    (bf.ReLU, (0.25, -(2.0**-10)), relu),
    (bf.ReLU, (-3.0, 300.0), relu),
    (bf.dReLU, (0.75, -0.25, 2.0, -0.5), two_sided),
    (bf.dReLU, (-40.0, 30.0, 1.0, 3.0), two_sided),
    (bf.dReLU, (6.0, -6.0, 1.0, 1.0), two_sided),
    (bf.pReLU, (0.25, 1.5, -0.75, 0.5), prelu),
    (bf.xReLU, (0.25, -1.5, 0.75, -3.0), lambda f, t, g, d, x: prelu(f, t, g, d, x / (1 + abs(x)))),
]


@functools.cache
def exact(case):
    _, parameters, formula = CASES[case]
    with mp.workdps(70):
        return np.array([formula(mp.mpf(f), *map(mp.mpf, parameters)) for f in FIELDS], float).T


def assert_agrees(layer, inputs, cgf, mean, var):
    dtype, tolerance = layer.dtype, TOLERANCE[layer.dtype.type]
    for method, expected, floor in (
        (layer.cgf, cgf, tolerance),
        (layer.mean, mean, tolerance),
        (layer.var, var, 8 * np.finfo(dtype).tiny),
    ):
        found = method(inputs)
        assert found.dtype == dtype
        np.testing.assert_allclose(found, expected, rtol=tolerance, atol=floor)


@pytest.mark.parametrize("dtype", TOLERANCE)
@pytest.mark.parametrize("case", range(len(CASES)))
def test_moments(case, dtype):
    kind, parameters, _ = CASES[case]
    assert_agrees(kind(*map(dtype, parameters)), FIELDS, *exact(case))


@pytest.mark.parametrize("dtype", TOLERANCE)
def test_potts_moments(dtype):
    theta = np.array([0.5, -0.25, 0.0])
    inputs = np.stack([FIELDS, FIELDS - 3, -FIELDS / 2], axis=1)[::3]
    cgf, mean, var = [], [], []
    for row in inputs:
        odds = [mp.exp(x) for x in theta + row]
        total = sum(odds)
        cgf.append(mp.log(total))
        mean.append([x / total for x in odds])
        var.append([odds[c] * (odds[c - 1] + odds[c - 2]) / total**2 for c in range(3)])
    expected = (np.array(x, float) for x in (cgf, mean, var))
    assert_agrees(bf.Potts(theta.astype(dtype)), inputs, *expected)


@pytest.mark.parametrize("dtype", TOLERANCE)
@pytest.mark.parametrize("bound", [-1e4, -30, -2, 0, 1.9, 5, 7.9, 8.1, 13, 29, 31, 77, 1e4])
def test_truncated_draws_in_the_tails(bound, dtype):
    layer = bf.ReLU(dtype(0), dtype(4))
    draws = layer.sample(np.full(100_000, -2 * bound), seed=1)
    assert draws.min() >= 0
    spread = np.sqrt(layer.var(-2 * bound))
    edges = layer.mean(-2 * bound) + spread * np.arange(-3, 7, 0.25)
    edges = edges[edges > 0].astype(dtype)
    # A rounded draw is at an edge when the true one is within half a step of it.
    true_edges = edges.astype(float) - np.spacing(edges) / 2
    survival = [mp.ncdf(-bound - 2 * mp.mpf(x)) / mp.ncdf(-bound) for x in true_edges]
    probabilities = -np.diff(np.array([1, *survival, 0], float))
    assert_follows(np.searchsorted(edges, draws, side="right"), probabilities)


@pytest.mark.parametrize("dtype", TOLERANCE)
def test_draws_between_two_steep_sides(dtype):
    """With both fields pointing at 0, a dReLU is two exponentials of rates 1e4 and 3e3."""
    draws = bf.dReLU(*map(dtype, (-1e4, 3e3, 1, 1))).sample(np.zeros(100_000), seed=2)
    up = 3e3 / 1.3e4
    below = np.where(
        draws < 0, (1 - up) * np.exp(-3e3 * abs(draws)), 1 - up * np.exp(-1e4 * abs(draws))
    )
    assert_follows(np.minimum(below * 50, 49), np.full(50, 0.02))


@pytest.mark.parametrize("kind", [bf.Potts, bf.PottsGumbel])
def test_potts_draws_at_large_fields(kind):
    draws = kind(np.float32([0, 1, 0, -2e4])).sample(np.full((100_000, 4), 1e4), seed=3)
    assert_follows(draws, np.array([1, np.e, 1, 0]) / (2 + np.e))


@pytest.mark.parametrize(("kind", "low"), [(bf.Binary, 0), (bf.Spin, -1)])
def test_two_state_draws_at_large_fields(kind, low):
    draws = kind(np.float32([-1e4, 1e4])).sample(np.zeros((100_000, 2)), seed=4)
    assert (draws == [low, 1]).all()
