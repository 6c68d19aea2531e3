import jax
import numpy as np
import pytest

import boltzfield as bf
from boltzfield.models.flat import Flat
from boltzfield.models.gauge import Frame
from exact import KINDS, Exact, grid, random_layer, random_rbm

ALL = [*KINDS, bf.Joined]


@pytest.mark.parametrize(("visible", "hidden"), list(zip(ALL, ALL[3:] + ALL[:3], strict=True)))
def test_energies_and_means_follow_from_the_definition(visible, hidden):
    rbm = random_rbm(visible, hidden, scale=0.3)
    exact = Exact(rbm)
    near = abs(exact.visible.states).max(1) < 4
    v, h = exact.visible.states[near], exact.hidden.states
    np.testing.assert_allclose(rbm.free_energy(v), exact.free_energies[near], atol=1e-8)
    energies = exact.visible.energies[near][0] + exact.hidden.energies - exact.coupling[near][0]
    np.testing.assert_allclose(rbm.energy(v[0], h), energies, atol=1e-10)
    law = exact.joint[near] / exact.joint[near].sum(1, keepdims=True)
    means = rbm.hidden_mean(v).reshape(len(v), -1)
    np.testing.assert_allclose(means, law @ exact.hidden.features, atol=1e-7)


def test_visible_mean_mirrors_hidden_mean():
    rbm = random_rbm(bf.Potts, bf.Spin)
    exact = Exact(rbm)
    expected = (exact.joint / exact.joint.sum(0)).T @ exact.visible.features
    np.testing.assert_allclose(rbm.visible_mean(exact.hidden.states).reshape(8, 6), expected)


def test_large_float32_weights_stay_finite():
    rbm = bf.BinaryRBM(np.float32([0]), np.float32([0]), np.float32([[89]]))
    energy = rbm.free_energy([1])
    assert (energy, energy.dtype) == (-89, np.float32)
    slopes = jax.grad(lambda rbm: rbm.free_energy(np.ones(1)))(rbm)
    assert slopes.weights == -1


def test_a_score_does_not_depend_on_its_batch_or_on_small_integer_types():
    rbm = random_rbm(bf.Gaussian(np.zeros(300), 1.0), bf.Binary)
    rows = np.random.default_rng(0).integers(256, size=(5000, 300), dtype=np.uint8)
    together = rbm.free_energy(rows)
    assert together[4999] == pytest.approx(rbm.free_energy(rows[4999].astype(float)), rel=1e-14)


def test_weights_may_be_shaped_or_flat():
    rng = np.random.default_rng(0)
    layers = bf.Potts(rng.normal(size=(2, 3, 4))), bf.Binary(rng.normal(size=(5, 2)))
    weights, v = rng.normal(size=(2, 3, 4, 5, 2)), rng.integers(4, size=(9, 2, 3))
    shaped, flat = bf.RBM(*layers, weights), bf.RBM(*layers, weights.reshape(24, 10))
    inputs = np.einsum("bijc,ijckl->bkl", np.eye(4)[v], weights)
    for rbm in (shaped, flat):
        np.testing.assert_allclose(rbm.hidden_mean(v), layers[1].mean(inputs))


def test_hopfield_rbm_has_the_couplings_w_wt():
    rng = np.random.default_rng(0)
    theta, weights, v = rng.normal(size=4), rng.normal(size=(4, 2)), rng.choice([-1, 1], (6, 4))
    expected = -v @ theta - ((v @ weights) ** 2).sum(1) / 2 - np.log(2 * np.pi)
    np.testing.assert_allclose(bf.HopfieldRBM(theta, weights).free_energy(v), expected)


def test_machine_from_patterns_has_the_papers_law():
    rng = np.random.default_rng(0)
    xi, eta = rng.choice(np.int8([-1, 1]), (3, 5)), rng.choice(np.int8([-1, 1]), (3, 2))
    machine, beta = bf.ThreeLayerRBM.from_patterns(xi, eta, beta=1.7), 1.7
    spins = grid(bf.Spin(np.zeros(7))).states
    drive = spins @ np.hstack([xi, eta]).T / np.sqrt(5)
    expected = -beta / 2 * (drive**2).sum(1) - 3 / 2 * np.log(2 * np.pi / beta)
    np.testing.assert_allclose(machine.free().free_energy(spins), expected)


def test_clamping_leaves_the_conditional_law():
    rng = np.random.default_rng(0)
    layers = [random_layer(kind, rng) for kind in (bf.Potts, bf.dReLU, bf.Spin)]
    machine = bf.ThreeLayerRBM(*layers, rng.normal(size=(2, 3, 1)), rng.normal(size=(3, 1)))
    free = Exact(machine.free()).given([2, 0, np.nan, np.nan, np.nan])
    np.testing.assert_allclose(Exact(machine.clamp([2, 0])).joint, free[free.any(1)], atol=1e-14)


def test_a_change_of_frame_keeps_the_law():
    rng = np.random.default_rng(0)
    parts = [random_layer(kind, rng) for kind in (bf.Potts, bf.Gaussian, bf.ReLU, bf.pReLU)]
    rbm = random_rbm(bf.Joined(*parts), bf.Binary)
    frame = Frame.fitted(rbm.visible, np.full(9, 7.0), np.full(9, 0.3))
    moved = bf.RBM(*frame.machine(Flat.of(rbm)))
    v = rbm.visible.sample(np.zeros((20, 9)), 0)
    assert np.ptp(moved.free_energy(frame.states(v)) - rbm.free_energy(v)) < 1e-10
    np.testing.assert_allclose(frame.inverse().machine(Flat.of(moved)).weights, rbm.weights)


def test_unbounded_layers_need_a_joint_distribution():
    gaussian, relu = bf.Gaussian(np.zeros(2), 1.0), bf.ReLU(np.zeros(2), 1.0)
    bf.RBM(gaussian, gaussian, 0.999 * np.eye(2))
    bf.RBM(relu, relu, np.full((2, 2), -5.0))  # Inhibition cannot run away on x ≥ 0.
    skewed = bf.dReLU(np.zeros(2), 0.0, 4.0, 0.25)
    bf.RBM(skewed, relu, 1.9 * np.eye(2))
    for visible, hidden, weights in [
        (gaussian, gaussian, 1.001 * np.eye(2)),  # Its determinant is positive.
        (gaussian, relu, -1.01 * np.eye(2)),
        (relu, relu, [[-5, 1.01], [-5, -5]]),
        (skewed, relu, -0.51 * np.eye(2)),
    ]:
        with pytest.raises(bf.InputError, match="no joint distribution"):
            bf.RBM(visible, hidden, weights)
    with pytest.raises(bf.InputError, match="no joint distribution"):
        bf.ThreeLayerRBM(gaussian, gaussian, gaussian, 0.8 * np.eye(2), 0.8 * np.eye(2))


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda rbm: rbm.free_energy([1, np.nan, 0]), "NaN"),
        (lambda rbm: rbm.energy([1, 0, 0], [np.nan, 0, 0]), "NaN"),
        (lambda rbm: rbm.energy(np.zeros((2, 3)), np.zeros((4, 3))), "as many rows"),
        (lambda rbm: rbm.free_energy([1, 0.5, 0]), "only 0 or 1"),
        (lambda rbm: bf.RBM(rbm.visible, rbm.hidden, np.zeros((3, 2))), r"shape \(3, 3\)"),
        (lambda rbm: bf.RBM(rbm.visible, np.zeros(3), rbm.weights), "made of layers"),
        (lambda rbm: bf.ThreeLayerRBM.from_patterns([[1, 1]], [[1], [1]]), r"\(P, N\)"),
        (lambda rbm: bf.ThreeLayerRBM.from_patterns([[1]], [[1]]).clamp([[1], [1]]), "one row"),
    ],
)
def test_refusals(attempt, message):
    with pytest.raises(bf.InputError, match=message):
        attempt(random_rbm(bf.Binary, bf.Binary))
