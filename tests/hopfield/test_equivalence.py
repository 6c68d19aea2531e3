"""Machines and their networks, state by state."""

import itertools

import numpy as np
import pytest
from scipy.special import logsumexp

import boltzfield as bf

N, K, P = 4, 3, 2
RNG = np.random.default_rng(0)
XI, ETA = RNG.choice([-1.0, 1.0], (P, N)), RNG.choice([-1.0, 1.0], (P, K))
X = np.array([1.0, -1, -1, 1])


def states(count):
    return np.array(list(itertools.product([-1.0, 1.0], repeat=count)))


def biased(hidden_bias):
    hidden = bf.Gaussian(hidden_bias * RNG.normal(size=P), np.array([0.6, -2.5]))
    layers = bf.Spin(RNG.normal(size=N)), hidden, bf.Spin(RNG.normal(size=K))
    return bf.ThreeLayerRBM(*layers, RNG.normal(size=(N, P)), RNG.normal(size=(K, P)))


MACHINES = {
    "two layers": bf.HopfieldRBM(RNG.normal(size=N), RNG.normal(size=(N, P))),
    "no weights": bf.HopfieldRBM(RNG.normal(size=N), np.zeros((N, P))),
    "free": biased(1).free(),
    "clamped": biased(1).clamp(X),
    "far from the origin": biased(50).free(),
    "patterns, free": bf.ThreeLayerRBM.from_patterns(XI, ETA, beta=9.0).free(),
    "patterns, clamped": bf.ThreeLayerRBM.from_patterns(XI, ETA, beta=0.4).clamp(X),
}


@pytest.mark.parametrize("T", [1.0, 0.3])
@pytest.mark.parametrize("name", MACHINES)
def test_partition_function_and_law_survive_the_round_trip(name, T):
    machine = MACHINES[name]
    network = bf.Hopfield.from_machine(machine, T)
    every = states(network.N)
    # Equal unnormalised weights of all states are both an equal law and an equal ln Z.
    for log_weights in (-network.energy(every) / T, -network.to_machine(T).free_energy(every)):
        np.testing.assert_allclose(log_weights, -machine.free_energy(every), atol=1e-10, rtol=0)


def test_ln_z_matches_quadrature_over_the_hidden_layer():
    machine, axis = MACHINES["clamped"], np.linspace(-30, 30, 241)
    z = np.stack(np.meshgrid(axis, axis), axis=-1).reshape(-1, P)
    energies = [machine.energy(np.tile(s, (len(z), 1)), z) for s in states(K)]
    expected = logsumexp(-np.array(energies)) + P * np.log(axis[1] - axis[0])
    found = logsumexp(-bf.Hopfield.from_machine(machine).energy(states(K)))
    assert found == pytest.approx(expected, abs=1e-10)


def test_the_machine_of_patterns_is_hebbs_rule():
    machine, W = bf.ThreeLayerRBM.from_patterns(XI, ETA, beta=2.0), np.hstack([XI, ETA])
    free = bf.Hopfield.from_machine(machine, T=0.5)
    np.testing.assert_array_equal(free.patterns, W)
    np.testing.assert_allclose(free.coupling_matrix(), W.T @ W / N, atol=1e-12)

    clamped = bf.Hopfield.from_machine(machine.clamp(X), T=0.5)
    np.testing.assert_allclose(clamped.coupling_matrix(), ETA.T @ ETA / N, atol=1e-12)
    np.testing.assert_allclose(clamped.field, (XI @ X / N) @ ETA, atol=1e-12)

    back = free.to_machine(T=0.5, inputs=N)
    np.testing.assert_allclose(back.input_weights, machine.input_weights)
    np.testing.assert_allclose(back.output_weights, machine.output_weights)
    np.testing.assert_allclose([back.hidden.gamma, back.hidden.theta], [[2] * P, [0] * P])


@pytest.mark.parametrize("rule", ["hebb", "projection"])
def test_a_network_made_by_hand_has_a_machine(rule):
    network = bf.Hopfield(XI, rule=rule, field=X / 3)
    found = network.to_machine(T=0.2).free_energy(states(N))
    np.testing.assert_allclose(found, network.energy(states(N)) / 0.2, atol=1e-10, rtol=0)


def test_refusals():
    with pytest.raises(bf.InputError, match="Spin visible and Gaussian hidden"):
        bf.Hopfield.from_machine(bf.SpinRBM(np.zeros(2), np.zeros(2), np.eye(2)))
    with pytest.raises(bf.InputError, match="T must be above 0"):
        bf.Hopfield(XI).to_machine(T=0)
