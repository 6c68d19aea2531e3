"""Each dynamics against the exact law of a small network."""

import itertools

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit, softmax

import boltzfield as bf
from harness import assert_follows

N, CHAINS, T = 5, 20_000, 1.1
STATES = np.array(list(itertools.product([-1, 1], repeat=N)))
RNG = np.random.default_rng(0)
FIELD = RNG.normal(0, 0.3, N)
PATTERNS = {"signs": RNG.choice([-1, 1], (3, N)), "real": RNG.normal(0, 0.9, (3, N))}
DYNAMICS = [{}, {"dynamics": "parallel"}, {"dynamics": "parallel", "time_scale": 1.5}]


def cells(states):
    return (states > 0) @ 2 ** np.arange(N)[::-1]


def boltzmann(patterns, T):
    return softmax((np.sum((STATES @ patterns.T) ** 2, axis=1) / (2 * N) + STATES @ FIELD) / T)


def run(patterns, sweeps=None, **options):
    sweeps = sweeps or (200 if options.get("time_scale") else 60)  # A lag slows the mixing.
    network = bf.Hopfield(patterns, field=FIELD)
    return network.recall(np.ones((CHAINS, N)), T, seed=1, sweeps=sweeps, **options)


@pytest.mark.parametrize("options", DYNAMICS, ids=str)
@pytest.mark.parametrize("kind", PATTERNS)
def test_equilibrium(kind, options):
    found = cells(run(PATTERNS[kind], **options).states)
    assert_follows(found, boltzmann(PATTERNS[kind], T))
    with pytest.raises(AssertionError, match="do not follow"):
        assert_follows(found, boltzmann(PATTERNS[kind], 1.5 * T))


@pytest.mark.parametrize("options", DYNAMICS, ids=str)
def test_equilibrium_with_clamped_spins(options):
    states = run(PATTERNS["signs"], clamp=[-1, 1, np.nan, np.nan, np.nan], **options).states
    law = boltzmann(PATTERNS["signs"], T) * (STATES[:, 0] == -1) * (STATES[:, 1] == 1)
    assert_follows(cells(states), law / law.sum())


@pytest.mark.parametrize("time_scale", [0, 2])
def test_the_hidden_layer_is_normal_about_its_input(time_scale):
    result = run(PATTERNS["signs"], dynamics="parallel", time_scale=time_scale)
    noise = (result.hidden - result.states @ PATTERNS["signs"].T / np.sqrt(N)) / np.sqrt(T)
    assert_follows(np.floor(20 * stats.norm.cdf(noise)), np.full(20, 1 / 20))


def test_the_hidden_layer_forgets_at_its_time_scale():
    frozen = {"dynamics": "parallel", "time_scale": 4, "clamp": np.ones(N)}
    early, late = (run(PATTERNS["signs"], sweeps, **frozen).hidden[:, 0] for sweeps in (2, 5))
    assert np.corrcoef(early, late)[0, 1] == pytest.approx(np.exp(-3 / 4), abs=5 / CHAINS**0.5)


def test_a_large_cold_network_has_its_exact_law():
    """Here spins are visited in runs, and most are passed over for being sure to stay."""
    spins, field = 600, 0.25
    network = bf.Hopfield(np.ones((1, spins)), field=field)
    states = network.recall(np.ones((2000, spins)), T=0.5, seed=0, sweeps=20).states
    down = np.arange(spins + 1)
    total = spins - 2 * down
    energy = -(total**2) / (2 * spins) - field * total
    law = softmax(stats.binom.logpmf(down, spins, 0.5) - energy / 0.5)
    assert_follows(np.sum(states < 0, axis=1), law)


def test_one_update_is_a_heat_bath():
    states = run(PATTERNS["signs"], sweeps=1, clamp=[np.nan, 1, 1, 1, 1]).states
    local = PATTERNS["signs"][:, 0] @ PATTERNS["signs"][:, 1:].sum(axis=1) / N + FIELD[0]
    assert_follows(states[:, 0] > 0, expit(np.array([-2, 2]) * local / T))


def test_cold_parallel_dynamics_imitates_retrieval_and_says_so():
    patterns = np.random.default_rng(0).choice([-1, 1], (1000, 1000))
    network = bf.Hopfield(patterns)
    with pytest.warns(bf.ReliabilityWarning, match="imitate retrieval"):
        stuck = network.recall(patterns[:20], dynamics="parallel")
    assert stuck.at_rest.all()
    assert np.diag(stuck.magnetisations).mean() == pytest.approx(0.89, abs=0.04)
    honest = network.recall(patterns[:20], seed=0)
    assert np.diag(honest.magnetisations).mean() == pytest.approx(0.25, abs=0.04)
