import dataclasses
import subprocess
import sys

import jax
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import boltzfield as bf
from exact import KINDS, grid, random_layer

FAMILY = [bf.dReLU, bf.pReLU, bf.xReLU]


@pytest.fixture(params=[*KINDS, bf.Joined])
def layer(request):
    return random_layer(request.param, np.random.default_rng(0))


def test_energy_cgf_mean_and_mode_follow_from_the_definition(layer):
    points = grid(layer)
    states = points.states.reshape(-1, *layer.state_shape)
    np.testing.assert_allclose(layer.energy(states), points.energies, rtol=1e-12, atol=1e-12)
    for inputs in np.random.default_rng(1).normal(size=(5, *layer.theta.shape)):
        weights = np.exp(points.log_weights + points.features @ inputs.ravel())
        assert layer.cgf(inputs).sum() == pytest.approx(np.log(weights.sum()), abs=1e-8)
        mean = weights @ points.features / weights.sum()
        np.testing.assert_allclose(layer.mean(inputs).ravel(), mean, atol=1e-8)
        tilted = layer.shifted(inputs)
        assert tilted.energy(layer.mode(inputs)) <= tilted.energy(states).min() + 1e-12


def test_derivatives_of_the_cgf_under_jit_vmap_and_grad(layer):
    layer = layer.astype(np.float32)
    inputs = np.float32([-1e4, -9.3, 0, 2.5, 1e4])[:, None] * np.linspace(0.5, 1, layer.size)
    inputs = inputs.reshape(-1, *layer.shape)
    slopes = jax.grad(lambda layer, x: layer.cgf(x).sum(), (0, 1))
    by_parameters, by_inputs = jax.jit(jax.vmap(slopes, (None, 0)))(layer, inputs)
    np.testing.assert_allclose(by_inputs, layer.mean(inputs), rtol=1e-4, atol=1e-6)
    assert all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(by_parameters))


@pytest.mark.parametrize("shape", [(), (2, 3)])
def test_any_shape_and_any_batch(shape):
    real = bf.xReLU.neutral(shape)
    assert real.sample(np.zeros((4, 5, *shape)), 0).shape == (4, 5, *shape)
    assert real.energy(np.zeros((0, *shape))).shape == (0,)
    potts = bf.Potts(np.zeros((*shape, 4)))
    inputs = np.zeros((7, *shape, 4))
    assert potts.mean(inputs).shape == potts.var(inputs).shape == inputs.shape
    assert potts.cgf(inputs).shape == potts.sample(inputs).shape == (7, *shape)
    assert (potts.mode(inputs) == 0).all()


moderate, curvature = st.floats(-50, 50), st.floats(1e-2, 1e2)


@settings(derandomize=True, max_examples=40, deadline=None)
@given(moderate, moderate, curvature, curvature, st.permutations(FAMILY))
def test_conversions_keep_the_energy(theta_pos, theta_neg, gamma_pos, gamma_neg, route):
    first = converted = bf.dReLU(theta_pos, theta_neg, gamma_pos, -gamma_neg)
    x = np.array([-3.0, -0.1, 0.2, 5.0])
    for kind in route:
        converted = converted.to(kind)
        assert type(converted) is kind
        np.testing.assert_allclose(converted.energy(x), first.energy(x), rtol=1e-9, atol=1e-9)


def test_conversion_by_hand():
    found = bf.dReLU(1.0, -2.0, 1.0, 3.0).to(bf.pReLU)
    assert (found.theta, found.gamma, found.delta, found.eta) == (0.25, 1.5, 1.125, 0.5)
    assert found.to(bf.xReLU).xi == 1


def test_layers_are_immutable():
    theta = np.zeros(3)
    layer = bf.Binary(theta)
    theta[0] = 1
    assert layer.theta[0] == 0
    with pytest.raises(ValueError, match="read-only"):
        layer.theta[0] = 1
    with pytest.raises(dataclasses.FrozenInstanceError):
        layer.theta = theta


def test_relu_energy_is_infinite_below_zero():
    assert bf.ReLU([0.0], 1.0).energy([-0.1]) == np.inf


def test_sampling_under_jit_needs_a_key():
    layer, inputs = bf.Spin(np.zeros(50)), np.zeros(50)
    draw = jax.jit(layer.sample)
    assert not np.array_equal(draw(inputs, jax.random.key(0)), draw(inputs, jax.random.key(1)))
    with pytest.raises(bf.InputError, match=r"jax\.random\.key"):
        draw(inputs)


def test_using_the_library_changes_no_setting_of_jax():
    program = (
        "import jax, sys; before = dict(jax.config.values); import boltzfield as bf;"
        "bf.Gaussian([0.0], 1.0).cgf(0);"
        "sys.exit(before != {name: jax.config.values[name] for name in before})"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: bf.Binary([np.nan]), "finite"),
        (lambda: bf.Binary([]), "at least one unit"),
        (lambda: bf.Binary(["a"]), "real numbers"),
        (lambda: bf.Potts(0.0), "categories"),
        (lambda: bf.Gaussian([0.0], [0.0]), "gamma must not be 0"),
        (lambda: bf.Gaussian([0.0, 0.0], [1.0] * 3), "one shape"),
        (lambda: bf.pReLU(0, 1, 0, -1), "eta must lie"),
        (lambda: bf.Joined(), "one or more layers"),
        (lambda: bf.xReLU(0, 1, 0, 0).to(bf.ReLU), "converts only"),
        (lambda: bf.Spin([0.0]).energy([0]), "only -1 or 1"),
        (lambda: bf.Potts([0.0] * 3).energy([1.5]), "from 0 to 2"),
        (lambda: bf.Spin([0.0] * 3).mean(np.zeros((3, 2))), r"needs \(rows, 3\)"),
        (lambda: bf.Spin([0.0]).mean([np.inf]), "finite"),
    ],
)
def test_refusals(attempt, message):
    with pytest.raises(bf.InputError, match=message):
        attempt()
