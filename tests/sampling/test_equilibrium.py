"""Sampling without a given number of sweeps."""

import jax
import numpy as np
import pytest
from scipy import signal
from scipy.special import softmax

import boltzfield as bf
from boltzfield.boundary import random_key
from boltzfield.models.flat import Flat
from boltzfield.sampling import equilibrium, mixing
from boltzfield.sampling.leaps import leaped
from exact import Exact, random_rbm, two_modes
from harness import assert_follows

pytestmark = pytest.mark.filterwarnings("error::boltzfield.ReliabilityWarning")


@pytest.mark.parametrize(
    ("visible", "hidden"), [(bf.Potts, bf.ReLU), (bf.Gaussian, bf.Spin), (bf.Gaussian, bf.Gaussian)]
)
def test_small_machines_are_drawn_exactly(visible, hidden):
    rbm = random_rbm(visible, hidden)
    samples = bf.sample(rbm, 30_000, seed=0)
    assert (samples.method, samples.mixed) == ("exact", True)
    Exact(rbm).assert_sampled(samples.visible, samples.hidden)


def test_gibbs_serves_where_it_mixes():
    rbm = random_rbm(bf.ReLU, bf.Gaussian)
    samples = bf.sample(rbm, 20_000, seed=0)
    assert (samples.method, samples.mixed) == ("gibbs", True)
    assert samples.sweeps > 5 * samples.autocorrelation_time
    Exact(rbm).assert_sampled(samples.visible, samples.hidden)


@pytest.mark.parametrize("method", ["tempering", "annealing"])
@pytest.mark.parametrize("clamp", [None, [np.nan, 2]])
def test_tempering_and_annealing_follow_the_law(method, clamp):
    rbm = random_rbm(bf.Potts, bf.Spin, scale=1.2)
    samples = bf.sample(rbm, 10_000, clamp=clamp, seed=0, method=method)
    exact = Exact(rbm)
    exact.assert_sampled(samples.visible, samples.hidden, clamp and exact.given(clamp))


@pytest.mark.parametrize(("method", "used"), [("auto", "annealing"), ("tempering", "tempering")])
def test_separated_modes_get_their_weights(method, used):
    rbm = two_modes(100)[0]
    samples = bf.sample(rbm, 3000, seed=0, method=method)
    assert (samples.method, samples.mixed) == (used, True)
    # Five standard errors, for samples that are worth half as many independent ones.
    assert (samples.visible.sum(1) > 0).mean() == pytest.approx(0.8, abs=5 * np.sqrt(0.16 / 1500))


def test_gibbs_says_when_it_has_not_mixed():
    with pytest.warns(bf.ReliabilityWarning, match="not mixed"):
        samples = bf.sample(two_modes(100)[0], 10, seed=0, method="gibbs")
    assert not samples.mixed
    assert samples.r_hat > 2


def test_hurried_annealing_says_that_it_has_not_mixed(monkeypatch):
    monkeypatch.setattr(equilibrium, "_WORK", 1)
    glass = bf.SpinRBM(
        np.zeros(200), np.zeros(200), np.random.default_rng(0).normal(size=(200, 200))
    )
    with pytest.warns(bf.ReliabilityWarning, match="not mixed"):
        assert not bf.sample(glass, 100, seed=0).mixed


def test_each_row_of_a_clamp_gets_its_own_weights():
    rbm, _, law = two_modes(60)
    clamp = np.full((200, 60), np.nan)
    clamp[:, 0] = np.resize([1, -1], 200)
    samples = bf.sample(rbm, 200, clamp=clamp, seed=0)
    assert samples.method == "annealing"
    ups = np.arange(61)
    for place, chance in enumerate([ups / 60, 1 - ups / 60]):
        share = (law * chance)[ups > 30].sum() / (law * chance).sum()
        found = (samples.visible[place::2].sum(1) > 0).mean()
        assert found == pytest.approx(share, abs=5 * np.sqrt(share * (1 - share) / 100))


def test_another_temperature():
    rbm = random_rbm(bf.Spin, bf.pReLU)
    exact = Exact(rbm)
    energies = exact.visible.energies[:, None] + exact.hidden.energies - exact.coupling
    joint = exact.joint * np.exp(-energies * (1 / 0.6 - 1))
    samples = bf.sample(rbm, 30_000, seed=0, temperature=0.6)
    exact.assert_sampled(samples.visible, samples.hidden, joint / joint.sum())
    assert_follows(bf.sample(rbm, 30_000, 20, seed=0, temperature=1e6).visible[:, 0] > 0, [0.5] * 2)


def test_autocorrelation_time_of_a_known_process():
    """An autoregressive chain with coefficient 1/3 has τ = (1 + 1/3)/(1 − 1/3) = 2."""
    noise = np.random.default_rng(0).normal(size=(2 * mixing.RECORDS, 2000, 1))
    records = signal.lfilter([1], [1, -1 / 3], noise, axis=0)[mixing.RECORDS :]
    found = mixing.diagnose(records, laws=1, stride=10)
    assert found.autocorrelation_time == pytest.approx(20, rel=0.15)
    assert found.mixed
    drifting = records + np.linspace(0, 3, mixing.RECORDS)[:, None, None]
    assert not mixing.diagnose(drifting, laws=1, stride=1).mixed


@pytest.mark.parametrize("hidden", [bf.Binary, bf.Spin])
def test_leaps_reach_the_hidden_marginal(hidden):
    rng = np.random.default_rng(0)
    weights, states = rng.normal(0, 0.4, (48, 3)), np.indices([2] * 3).reshape(3, -1).T
    values = states * (1 - hidden.LOW) + hidden.LOW
    cgf = np.logaddexp(0, values @ weights.T).sum(1)
    theta = -np.linalg.lstsq(np.c_[values, np.ones(8)], cgf)[0][:3]
    machine = Flat.of(bf.RBM(bf.Binary(np.zeros(48)), hidden(theta), weights)).astype(np.float32)
    chains, step = np.ones((5000, 3), np.float32), jax.jit(leaped)
    for seed in range(30):
        chains = step(machine, chains, random_key(seed))
    assert_follows((np.asarray(chains) > 0) @ [4, 2, 1], softmax(cgf + values @ theta))
