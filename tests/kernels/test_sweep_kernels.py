import jax
import numpy as np
import pytest
from numba import njit

import boltzfield as bf
from boltzfield.boundary import random_key
from boltzfield.kernels import calls, draws, lanes
from boltzfield.kernels.philox import fill_uniform, philox
from boltzfield.models.flat import Flat
from boltzfield.sampling.gibbs import advance
from exact import random_layer, random_rbm
from harness import assert_follows


def test_philox_gives_the_published_answers():
    """The known-answer vectors of Random123."""
    assert philox(0, 0, 0, 0, 0, 0) == (0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8)
    digits_of_pi = 0x243F6A88, 0x85A308D3, 0x13198A2E, 0x03707344, 0xA4093822, 0x299F31D0
    assert philox(*digits_of_pi) == (0xD16CFE09, 0x94FDCCEB, 0x5001E420, 0x24126EA1)


def test_uniform_draws():
    out = np.empty(400_000, np.float32)
    fill_uniform(out, 1, 2, 3, 4, 5)
    assert 0 < out.min() < out.max() < 1
    pairs = (out.reshape(2, -1) * 20).astype(int)
    assert_follows(pairs[0] * 20 + pairs[1], np.full(400, 1 / 400))


def test_keys_give_independent_draws():
    key = random_key(0)
    keys = [key, *jax.random.split(key), *(jax.random.fold_in(key, number) for number in (0, 1))]
    draws = np.array([jax.random.uniform(own, (3, 33_333)).ravel() for own in keys])
    assert_follows(3 ** np.arange(5) @ (3 * draws).astype(int), np.full(243, 1 / 243))
    words = np.array([jax.random.bits(own, (3000,)) for own in keys])
    assert len(np.unique([*words.ravel(), *np.ravel([*map(jax.random.key_data, keys)])])) == 15_010


def test_exponential():
    @njit
    def exponentiate(x):
        for start in range(0, len(x), lanes.LANES):
            lanes.store(x, start, draws.exp(lanes.load(x, start)))

    x = np.linspace(-40, 40, 2**17, dtype=np.float32)
    exponentiate(found := x.copy())
    np.testing.assert_allclose(found, np.exp(x.astype(float)), rtol=3e-7)


@pytest.mark.parametrize(
    "shape", [(1, 1, 1), (7, 63, 65), (300, 200, 130), (140, 33, 31), (50, 70, 1100)]
)
def test_products_of_bits(shape):
    """The rows run from empty to full, so that some are listed and some use tables."""
    rng = np.random.default_rng(0)
    left = rng.random(shape[:2]) < np.linspace(1, 0, shape[0])[:, None] ** 2
    right = rng.normal(size=shape[1:])
    product = jax.jit(calls.bit_product, static_argnums=2)
    np.testing.assert_allclose(product(left, right, False), left @ right, atol=1e-4)
    np.testing.assert_allclose(product(left.T, right, True), left @ right, atol=1e-4)


def wide_mix():
    rng = np.random.default_rng(0)
    parts = (bf.Spin, (70,)), (bf.Potts, (19, 5)), (bf.Binary, (33,))
    layers = (bf.Joined(*(random_layer(kind, rng, shape) for kind, shape in parts)) for _ in "vh")
    return Flat.of(random_rbm(*layers, scale=0.3)).astype(np.float32)


@pytest.mark.parametrize(("count", "sweeps"), [(9, 1), (9, 31), (9, 500), (200, 31)])
def test_mended_inputs_stay_those_of_the_state(count, sweeps):
    machine, rng = wide_mix(), np.random.default_rng(0)
    start = machine.hidden.features(
        machine.hidden.sample(np.zeros((count, machine.hidden.size)), 0)
    )
    offsets = rng.normal(size=start.shape).astype(np.float32)
    clamp = np.full((count, machine.visible.size), np.nan, np.float32)
    clamp[:, :70] = rng.choice([-1, 0, 1, np.nan], (count, 70))  # 0 takes a spin out of the machine
    chains = jax.jit(advance)(machine, start, random_key(0), sweeps, clamp, offsets)
    expected = np.asarray(chains.visible, float) @ machine.weights + offsets
    np.testing.assert_allclose(chains.inputs, expected, atol=1e-4)
    assert np.array_equal(chains.visible[~np.isnan(clamp)], clamp[~np.isnan(clamp)])


def test_each_unit_of_a_wide_layer_is_drawn_from_its_own_law():
    """Blocks start in the middle of words, and end in the middle of vectors."""
    machine, count = wide_mix(), 20_000
    start = machine.hidden.features(machine.hidden.sample(np.zeros((1, machine.hidden.size)), 0))
    chains = jax.jit(advance)(machine, np.repeat(start, count, 0), random_key(0), 1)
    inputs = (start @ machine.weights.T)[0]
    excess = np.mean(chains.visible, 0) - machine.visible.mean(inputs)
    assert (abs(excess) < 4.5 * np.sqrt(machine.visible.var(inputs) / count) + 2 / count).all()


def test_draws_do_not_depend_on_the_number_of_threads(monkeypatch):
    machine = wide_mix()
    start = machine.hidden.features(machine.hidden.sample(np.zeros((150, machine.hidden.size)), 0))
    results = []
    for cores in "127":
        monkeypatch.setenv("NUMBA_NUM_THREADS", cores)
        results.append(jax.jit(lambda *x: advance(*x))(machine, start, random_key(0), 20).inputs)
    assert np.array_equal(results[0], results[1])
    assert np.array_equal(results[0], results[2])
