import numpy as np
import pytest
from scipy import stats
from scipy.special import logsumexp

import boltzfield as bf
from boltzfield.inference.partition import annealed_log_z
from boltzfield.sampling.prepared import Prepared
from exact import Exact, random_layer, random_rbm, two_modes

nan = np.nan


@pytest.mark.parametrize("other", [bf.Potts, bf.Joined])
def test_exact_sum_over_either_side(other):
    for rbm in (random_rbm(bf.Spin, other, scale=0.5), random_rbm(other, bf.Potts, scale=0.5)):
        found = bf.log_partition(rbm)
        assert (found.method, found.error, found.reliable) == ("exact", 0, True)
        assert found.value == pytest.approx(Exact(rbm).log_z, abs=1e-8)


def test_exact_sum_over_many_blocks():
    rbm, log_z = two_modes(22)[:2]
    assert bf.log_partition(rbm, "exact").value == pytest.approx(log_z, abs=1e-9)


def test_gaussian_closed_form_in_the_users_units():
    rng = np.random.default_rng(0)
    unit, origin = np.array([1e-3, 1.0, 1e3]), np.array([0.0, 50.0, -1e4])
    weights = rng.uniform(-0.4, 0.4, (3, 2)) / unit[:, None]
    rbm = bf.GaussianRBM(origin / unit**2, unit**-2, -origin @ weights, 1.0, weights)
    covariance = np.linalg.inv(np.diag(unit**-2) - weights @ weights.T) / np.outer(unit, unit)
    z = rng.normal(size=(5, 3))
    expected = stats.multivariate_normal(cov=covariance).logpdf(z) - np.log(unit).sum()
    x = origin + unit * z
    np.testing.assert_allclose(bf.log_likelihood(rbm, x).per_row, expected)
    np.testing.assert_allclose(-rbm.free_energy(x) - bf.log_partition(rbm).value, expected)


@pytest.mark.parametrize(
    ("visible", "hidden"),
    [(bf.Binary, bf.Potts), (bf.xReLU, bf.Gaussian)],
)
def test_annealing_lands_within_its_error(visible, hidden):
    rbm = random_rbm(visible, hidden)
    found = bf.log_partition(rbm, "ais", seed=0)
    assert (found.method, found.reliable) == ("ais", True)
    assert abs(found.value - Exact(rbm).log_z) < 5 * found.error < 0.2
    assert abs(found.reverse - found.forward) < 0.3
    assert found.effective_samples > 100


def test_annealing_errors_are_calibrated():
    rbm, log_z = two_modes(40)[:2]
    found = [bf.log_partition(rbm, "ais", seed) for seed in range(20)]
    assert all(estimate.reliable for estimate in found)
    scores = np.array([(estimate.value - log_z) / estimate.error for estimate in found])
    assert 0.4 < np.sqrt(np.mean(scores**2)) < 1.8


def hidden_mode():
    """All 60 units on outweighs the rest 100 to 1, but the ladder starts far from that."""
    theta, weights = np.full(60, -5.0), np.full((60, 1), 10.0)
    ladder = (bf.BinaryRBM(theta, [-300.0], 0 * weights),)
    return bf.RBM(bf.Binary(theta), bf.Binary([np.log(100) - 300]), weights, ladder=ladder)


def test_a_mode_off_the_straight_path_is_found():
    found = bf.log_partition(hidden_mode(), "ais", seed=0)
    assert found.reliable
    assert abs(found.value - np.log(101) - 60 * np.log1p(np.exp(-5))) < 5 * found.error < 0.5


def test_a_mode_that_annealing_misses_is_reported():
    # Chains would leap to the mode if the hidden unit were a Binary one.
    rbm = hidden_mode()
    hidden, weights = bf.Potts([0, *rbm.hidden.theta]), np.pad(rbm.weights, [(0, 0), (1, 0)])
    ladder = (bf.RBM(rbm.visible, hidden, 0 * weights),)
    prepared = Prepared.of(bf.RBM(rbm.visible, hidden, weights, ladder=ladder))
    path = prepared.straight_path(np.float32)
    found = annealed_log_z(prepared, np.random.default_rng(0), None, work=2**36, path=path)
    assert found.effective_samples > 100
    assert not found.reliable
    assert found.error > 4


def three_layers(hidden):
    rng = np.random.default_rng(0)
    layers = [random_layer(kind, rng) for kind in (bf.Binary, hidden, bf.Potts)]
    weights = (rng.normal(0, 0.5, (layers[side].size, layers[1].size)) for side in (0, 2))
    return bf.ThreeLayerRBM(*layers, *weights)


def log_chances(exact, rows):
    agree = (np.isnan(rows[:, None]) | (rows[:, None] == exact.visible.states)).all(axis=2)
    return np.log(agree @ exact.joint.sum(1))


@pytest.mark.parametrize("hidden", [bf.Spin, bf.dReLU])
def test_joint_marginal_and_conditional_likelihoods(hidden):
    machine = three_layers(hidden)
    x = np.array([[0, 1, 1], [1, nan, 0], [0, 0, 0], [nan] * 3])
    y = np.array([[2, 0], [1, 1], [nan, 2], [nan] * 2])
    exact = Exact(machine.free())
    joint, marginal = (log_chances(exact, np.hstack([x, own])) for own in (y, y * nan))
    for found, expected in (
        (bf.log_likelihood(machine, x, y), joint),
        (bf.log_likelihood(machine, x), marginal),
        (bf.log_likelihood(machine, x, y, conditional=True), joint - marginal),
    ):
        np.testing.assert_allclose(found.per_row, expected, atol=1e-8)
        assert (found.value, found.method) == (pytest.approx(expected.mean()), "exact")


def test_gaps_too_wide_to_sum_are_annealed():
    rng = np.random.default_rng(0)
    weights = rng.uniform(-0.3, 0.3, (5, 2))
    rbm, x = bf.GaussianRBM(np.zeros(5), 1.0, np.zeros(2), 1.0, weights), rng.normal(size=(40, 5))
    x[:, 2:] = nan
    covariance = np.linalg.inv(np.eye(5) - weights @ weights.T)[:2, :2]
    expected = stats.multivariate_normal(cov=covariance).logpdf(x[:, :2])
    found = bf.log_likelihood(rbm, x, seed=0)
    assert (found.method, found.reliable) == ("ais", True)
    assert abs(found.value - expected.mean()) < 5 * found.error < 0.05


def test_pseudolikelihood():
    rng = np.random.default_rng(0)
    parts = (bf.Potts, (2, 3)), (bf.Spin, (2,)), (bf.Binary, (1,))
    visible = bf.Joined(*(random_layer(kind, rng, shape) for kind, shape in parts))
    exact = Exact(rbm := random_rbm(visible, bf.xReLU, scale=0.4))
    states, log_law = exact.visible.states, -exact.free_energies
    differences = states[:, None] != states
    expected = sum(
        log_law - logsumexp(log_law, 1, b=~np.delete(differences, site, 2).any(2))
        for site in range(5)
    )
    np.testing.assert_allclose(bf.log_pseudolikelihood(rbm, states).per_row, expected, atol=1e-7)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_pseudolikelihood_of_a_wide_machine(dtype):
    rng = np.random.default_rng(0)
    rbm = random_rbm(
        random_layer(bf.Spin, rng, (131,)), random_layer(bf.Binary, rng, (70,)), 0, 0.3
    )
    x = rng.choice([-1, 1], (9, 131))

    def log_weight(v):
        return v @ rbm.visible.theta + np.logaddexp(0, v @ rbm.weights + rbm.hidden.theta).sum(-1)

    gains = log_weight(x[:, None] * (1 - 2 * np.eye(131))) - log_weight(x)[:, None]
    found = bf.log_pseudolikelihood(rbm.astype(dtype), x).per_row
    np.testing.assert_allclose(found, -np.logaddexp(0, gains).sum(1), 100 * np.finfo(dtype).eps)


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: bf.log_partition(random_rbm(bf.ReLU, bf.ReLU), "exact"), 'method="ais"'),
        (lambda: bf.log_partition(two_modes(40)[0], "guess"), "auto, exact, ais"),
        (lambda: bf.log_partition(two_modes(40)[0], effort=0), "effort"),
        (lambda: bf.log_likelihood(random_rbm(bf.Spin, bf.Spin), [1, 1, 1], [1]), "no output"),
        (
            lambda: bf.log_likelihood(three_layers(bf.Spin), [0, 1, 1], conditional=True),
            "outputs y",
        ),
        (lambda: bf.log_pseudolikelihood(random_rbm(bf.ReLU, bf.Spin), [1.0]), "discrete"),
        (lambda: bf.log_pseudolikelihood(random_rbm(bf.Spin, bf.Spin), [1, nan, 1]), "complete"),
    ],
)
def test_refusals(attempt, message):
    with pytest.raises(bf.InputError, match=message):
        attempt()
