import numpy as np
import pytest
from scipy.stats import norm

import boltzfield as bf
from exact import KINDS, Exact, random_layer, random_rbm
from harness import assert_follows

CHAINS, SWEEPS = 30_000, 40
ALL = [*KINDS, bf.Joined]
# Each type on each side, and then the kernel's own pairs.
PAIRS = list(zip(ALL, ALL[3:] + ALL[:3], strict=True))
PAIRS += [(bf.Binary, bf.Binary), (bf.Spin, bf.Spin), (bf.Potts, bf.Binary)]


@pytest.fixture(autouse=True)
def on_the_kernel(monkeypatch):
    """Machines small enough to enumerate would otherwise take the general path."""
    for limit in ("_FEWEST_UNITS", "_FEWEST_BESIDE_REAL_UNITS"):
        monkeypatch.setattr(f"boltzfield.sampling.gibbs.{limit}", 0)


def discrete_mix(seed):
    rng = np.random.default_rng(seed)
    parts = (bf.Potts, (2, 3)), (bf.Spin, (1,)), (bf.Binary, (1,))
    return bf.Joined(*(random_layer(kind, rng, shape) for kind, shape in parts))


@pytest.mark.parametrize(("visible", "hidden"), PAIRS)
def test_follows_the_joint_law(visible, hidden):
    rbm = random_rbm(visible, hidden)
    samples = bf.sample(rbm, CHAINS, SWEEPS, seed=0)
    Exact(rbm).assert_sampled(samples.visible, samples.hidden)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_kernel_and_general_path_follow_the_law_of_mixed_discrete_layers(dtype):
    rbm = random_rbm(discrete_mix(0), discrete_mix(2))
    samples = bf.sample(rbm, CHAINS, SWEEPS, seed=0, dtype=dtype)
    assert samples.visible.dtype == dtype
    Exact(rbm).assert_sampled(samples.visible, samples.hidden)


def test_harness_rejects_a_sampler_with_weights_10_percent_off():
    rbm = random_rbm(bf.Spin, bf.Gaussian)
    wrong = bf.sample(bf.RBM(rbm.visible, rbm.hidden, 0.9 * rbm.weights), CHAINS, SWEEPS, seed=0)
    with pytest.raises(AssertionError, match="do not follow"):
        Exact(rbm).assert_sampled(wrong.visible, wrong.hidden)


def test_harness_rejects_a_sampler_that_draws_both_layers_at_once():
    """Its marginals are right; only the joint law shows the fault."""
    rbm = random_rbm(bf.Binary, bf.Binary)
    visible, hidden = np.zeros((2, CHAINS, 3))
    rng = np.random.default_rng(0)
    for _ in range(SWEEPS):
        inputs = hidden @ rbm.weights.T, visible @ rbm.weights
        visible, hidden = rbm.visible.sample(inputs[0], rng), rbm.hidden.sample(inputs[1], rng)
    with pytest.raises(AssertionError, match="do not follow"):
        Exact(rbm).assert_sampled(visible, hidden)


@pytest.mark.parametrize("hidden", [bf.Spin, bf.ReLU])
def test_each_chain_has_its_own_clamp(hidden):
    rbm, nan = random_rbm(discrete_mix(0), hidden), np.nan
    rows = np.array([[2, nan, nan, 0], [nan, nan, -1, nan], [nan] * 4, [0, 1, 1, 1]])
    samples = bf.sample(rbm, 4 * 10_000, SWEEPS, clamp=np.tile(rows, (10_000, 1)), seed=0)
    exact = Exact(rbm)
    for place, row in enumerate(rows):
        exact.assert_sampled(samples.visible[place::4], samples.hidden[place::4], exact.given(row))


def test_one_clamp_serves_all_chains_and_real_values_stay_exact():
    rbm = bf.GaussianRBM([0.0, 0.0], 1.0, [0.0], 1.0, [[0.6], [0.5]])
    visible = bf.sample(rbm, CHAINS, SWEEPS, clamp=[0.1, np.nan], seed=0).visible
    assert (visible[:, 0] == 0.1).all()
    assert_normal(visible[:, 1], 0.3 * 0.1 / 0.75, 1 / 0.75)


def assert_normal(draws, mean, var):
    assert_follows(norm.cdf(draws, mean, var**0.5) * 30, np.full(30, 1 / 30))


def test_float32_loses_nothing_to_a_far_origin():
    """Two narrow peaks near 1e7, where neighbouring float32 numbers are 1 apart."""
    rbm = bf.RBM(bf.Gaussian([1e9], 100.0), bf.Binary([-1e8 - 0.5]), [[10.0]])
    samples = bf.sample(rbm, CHAINS, SWEEPS, seed=0)
    assert_follows(samples.hidden, [0.5, 0.5])
    assert_normal(samples.visible - 0.1 * samples.hidden, 1e7, 0.01)


def test_wide_machine_over_many_tiles_and_sweeps():
    """With few hidden units, the law of 200 visible ones can be summed out."""
    rng = np.random.default_rng(0)
    theta, weights = rng.normal(-1, 1, 200), rng.normal(0, 0.1, (200, 4))
    hidden = np.array(list(np.ndindex(2, 2, 2, 2)))
    log_law = np.logaddexp(0, theta + hidden @ weights.T).sum(1)
    law = np.exp(log_law - log_law.max())
    for rbm, side in (
        (bf.BinaryRBM(theta, np.zeros(4), weights), "hidden"),
        (bf.BinaryRBM(np.zeros(4), theta, weights.T), "visible"),
    ):
        draws = getattr(bf.sample(rbm, 10_000, 70, seed=0), side)
        assert_follows(draws @ [8, 4, 2, 1], law / law.sum())


def test_groups_and_stretches_keep_the_law(monkeypatch):
    monkeypatch.setattr("boltzfield.sampling.sample._GROUP_FEATURES", 70_000)
    monkeypatch.setattr("boltzfield.sampling.sample._STRETCH_WORK", 2**30)
    rbm, row = random_rbm(discrete_mix(0), bf.Spin), np.array([np.nan, 1, np.nan, np.nan])
    samples = bf.sample(rbm, CHAINS + 1, SWEEPS, [0, 1, -1, 0], row, seed=0)
    Exact(rbm).assert_sampled(samples.visible, samples.hidden, Exact(rbm).given(row))


def test_seeds():
    rbm = bf.BinaryRBM(np.zeros(40), np.zeros(3), np.zeros((40, 3)))
    same, again, fresh, other = (bf.sample(rbm, 5, 2, seed=s).visible for s in (7, 7, None, None))
    np.testing.assert_array_equal(same, again)
    assert not np.array_equal(fresh, other)
    assert len(np.unique(same, axis=0)) == 5


def test_chains_leave_from_start():
    rbm = bf.SpinRBM(np.zeros(6), [0.0], np.full((6, 1), 30.0))
    start = np.outer([1, -1, -1, 1], np.ones(6))
    for sweeps in (0, 50):
        np.testing.assert_array_equal(bf.sample(rbm, 4, sweeps, start, seed=0).visible, start)


def test_layers_keep_their_shapes():
    rbm = bf.RBM(bf.Potts(np.zeros((2, 3, 4))), bf.Spin(np.zeros((5, 2))), np.zeros((24, 10)))
    samples = bf.sample(rbm, 7, 1, clamp=np.full((2, 3), np.nan), seed=0)
    assert (samples.visible.shape, samples.visible.dtype.kind) == ((7, 2, 3), "i")
    assert samples.hidden.shape == (7, 5, 2)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"n": 0}, "n must be at least 1"),
        ({"n": 10**13}, "GB"),
        ({"sweeps": -1}, "sweeps must be at least 0"),
        ({"clamp": [0, 1]}, r"shape \(2,\)"),
        ({"clamp": np.zeros((2, 3))}, "2 rows"),
        ({"start": [0, 2, 1]}, "holds 2 in row 1, column 2"),
        ({"clamp": [0, np.inf, 1]}, "holds inf"),
        ({"seed": -1}, "seed"),
        ({"dtype": "float16"}, "float32, float64"),
    ],
)
def test_refusals(arguments, message):
    with pytest.raises(bf.InputError, match=message):
        bf.sample(random_rbm(bf.Binary, bf.Binary), **{"n": 4} | arguments)
