"""The default training, which watches itself."""

import numpy as np
import optax
import pytest

import boltzfield as bf
from exact import Exact, random_rbm

pytestmark = pytest.mark.filterwarnings("error::boltzfield.ReliabilityWarning")

SHARES = np.array([0.55, 0.3, 0.1, 0.05])
ARCHETYPES = np.random.default_rng(0).random((4, 60)) < np.array([0.1, 0.3, 0.5, 0.9])[:, None]
NOISE = 0.03
# In nats. Leaving out the rarest cluster costs more than 1.5.
NO_CLUSTER_LOST = 1
SAMPLED = bf.Settings(exact=False)


def clustered(rows, seed):
    """Far-apart clusters, between which Gibbs chains do not move."""
    rng = np.random.default_rng(seed)
    labels = rng.choice(4, rows, p=SHARES)
    return (ARCHETYPES[labels] ^ (rng.random((rows, 60)) < NOISE)).astype(float), labels


def true_log_likelihood(x):
    flips = (x[:, None] != ARCHETYPES).sum(2)
    return np.log(NOISE**flips * (1 - NOISE) ** (60 - flips) @ SHARES).mean()


def shortfall(model):
    x = clustered(2000, seed=2)[0]
    return true_log_likelihood(x) - bf.log_likelihood(model, x, method="exact").value


@pytest.fixture(scope="module")
def run():
    return bf.train(clustered(4000, seed=1)[0], hidden=12, seed=0, updates=1500, settings=SAMPLED)


def test_clusters_are_learnt_with_no_exact_sum(run):
    assert run.reliable
    assert shortfall(run.model) < NO_CLUSTER_LOST


def test_ln_z_is_followed_and_the_best_model_is_returned(run):
    best = run.history["held_out"].argmax()
    log_z, error = run.history["log_z"][best], run.history["log_z_error"][best]
    assert abs(log_z - bf.log_partition(run.model).value) < 5 * error < 0.5


def test_the_trajectory_travels_with_the_model_and_gives_the_clusters_shares(run, tmp_path):
    bf.save(run.model, tmp_path / "model.h5")
    model = bf.load(tmp_path / "model.h5")
    assert len(model.ladder) > 3
    np.testing.assert_array_equal(model.history["held_out"], run.history["held_out"])
    drawn = bf.sample(model, 2000, seed=0, method="tempering").visible
    nearest = (drawn[:, None] != ARCHETYPES).sum(2).argmin(1)
    np.testing.assert_allclose(np.bincount(nearest, minlength=4) / 2000, SHARES, atol=0.04)


@pytest.mark.parametrize("exact", [False, True])
def test_a_forced_collapse_is_reported(exact):
    settings = bf.Settings(exact=exact, optimizer=optax.adam)
    x, options = clustered(4000, seed=1)[0], {"updates": 500, "sweeps": 1, "learning_rate": 0.3}
    with pytest.warns(bf.ReliabilityWarning, match="out of equilibrium"):
        forced = bf.train(x, hidden=12, seed=0, method="pcd", settings=settings, **options)
    assert not forced.reliable
    assert shortfall(forced.model) > 20


def test_a_reckless_rate_is_taken_back():
    x = clustered(4000, seed=1)[0]
    run = bf.train(
        x, hidden=12, seed=0, updates=1000, sweeps=1, learning_rate=3.0, settings=SAMPLED
    )
    assert any("went back" in event for event in run.events)
    assert run.history["sweeps"][-1] > 1
    assert shortfall(run.model) < NO_CLUSTER_LOST


def test_exact_gradients_reach_the_maximum():
    exact = Exact(random_rbm(bf.Binary, bf.Spin, scale=1.0))
    law, states = exact.joint.sum(1), exact.visible.states
    run = bf.train(states, hidden=4, sample_weight=law, seed=0)
    assert np.isnan(run.history["held_out"]).all()
    np.testing.assert_allclose(np.exp(bf.log_likelihood(run.model, states).per_row), law, atol=2e-3)


def test_training_stops_before_it_learns_noise_by_heart():
    x = np.random.default_rng(0).random((600, 12)) < 0.3
    run = bf.train(x, hidden=30, seed=0)
    assert run.history["update"][-1] < 4000
    fresh = np.random.default_rng(1).random((5000, 12)) < 0.3
    truth = np.where(fresh, np.log(0.3), np.log(0.7)).sum(1).mean()
    assert truth - bf.log_likelihood(run.model, fresh).value < 0.1


def test_a_few_labels_serve_among_many_unlabelled_rows():
    x, labels = clustered(2000, seed=1)
    few = np.where(np.arange(2000) < 100, labels, np.nan)
    x[np.random.default_rng(0).random(x.shape) < 0.1] = np.nan
    machine = bf.train(x, few, hidden=12, seed=0, updates=1500).model
    assert (bf.predict(machine, x[100:]).values == labels[100:]).mean() > 0.98


def test_real_data_is_scored_in_the_users_units():
    rng = np.random.default_rng(0)
    x = 1e3 + 50 * (rng.normal(size=(400, 2)) + rng.choice([-2, 2], (400, 1)))
    run = bf.train(x, hidden=2, seed=0, updates=500)
    best = run.history["log_likelihood"].argmax()
    assert run.history["log_likelihood"][best] == pytest.approx(
        bf.log_likelihood(run.model, x).value
    )
    assert run.history["log_z"][best] == pytest.approx(bf.log_partition(run.model).value)


def test_going_on_keeps_what_was_learnt(run):
    x = clustered(4000, seed=1)[0]
    more = bf.train(x, init=run.model, seed=0, updates=200, settings=SAMPLED).model
    assert shortfall(more) < shortfall(run.model) + 0.1
    assert not more.ladder[0].weights.any()
