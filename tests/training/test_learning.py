"""Students of small teachers, judged by exact laws."""

import warnings

import jax
import numpy as np
import optax
import pytest
from scipy import stats

import boltzfield as bf
from boltzfield.training.feed import RowOrder
from boltzfield.training.layout import output_side
from exact import Exact, grid, random_layer

QUICK = {"updates": 1500, "seed": 0, "method": "pcd"}


def divergence(law, model):
    return stats.entropy(law, Exact(model).joint.sum(1))


def clusters(rows, columns=12, noise=0.1, seed=0):
    """Noisy copies of three archetypes, and which one each row copies."""
    rng = np.random.default_rng(seed)
    labels = rng.integers(3, size=rows)
    archetypes = np.arange(columns) % 3 == np.arange(3)[:, None]
    return (archetypes[labels] ^ (rng.random((rows, columns)) < noise)).astype(float), labels


def correlated_teacher(kind):
    """A layer of this type whose units follow one strong hidden spin."""
    rng = np.random.default_rng(0)
    real = kind is not bf.Joined and not random_layer(kind, rng).discrete
    layer = random_layer(kind, rng, (2,) if real else None)
    weights = np.resize([1.5, -1.5, 1.0] if issubclass(kind, bf.Potts) else [1.5], (layer.size, 1))
    unbiased = layer.cgf(-weights.reshape(layer.shape)) - layer.cgf(weights.reshape(layer.shape))
    return bf.RBM(layer, bf.Spin([unbiased.sum() / 2]), weights)


@pytest.mark.parametrize(
    ("visible", "hidden", "method"),
    [
        (bf.Binary, bf.ReLU, "cd"),
        (bf.Spin, bf.xReLU, "pcd"),
        (bf.Potts, bf.dReLU, "pcd"),
        (bf.PottsGumbel, bf.pReLU, "cd"),
        (bf.Gaussian, bf.Potts, "pcd"),
        (bf.ReLU, bf.Spin, "pcd"),
        (bf.dReLU, bf.PottsGumbel, "pcd"),
        (bf.pReLU, bf.Binary, "cd"),
        (bf.xReLU, bf.Binary, "pcd"),
        (bf.Joined, bf.Spin, "pcd"),
    ],
)
def test_every_type_learns_on_each_side(visible, hidden, method):
    teacher = correlated_teacher(visible)
    exact = Exact(teacher)
    law, x = exact.joint.sum(1), exact.draw(10_000)
    options = {"method": method, "sweeps": 5, "updates": 3000}
    model = bf.train(
        x, hidden=1, hidden_type=hidden, visible_type=teacher.visible, **QUICK | options
    ).model
    assert (type(model.visible), type(model.hidden)) == (visible, hidden)
    # A real hidden unit has a scale of its own, so its law comes from the model's free energy.
    points = exact.visible
    log_law = points.log_weights + points.energies - model.free_energy(points.states)
    unrelated = bf.RBM(model.ladder[0].visible, bf.Binary([0.0]), np.zeros((model.visible.size, 1)))
    assert stats.entropy(law, np.exp(log_law - log_law.max())) < 0.1 * divergence(law, unrelated)


def test_missing_cells_are_summed_out_and_never_read_as_zero():
    exact = Exact(correlated_teacher(bf.Binary))
    x = exact.draw(10_000)
    x[np.random.default_rng(1).random(x.shape) < 0.4] = np.nan
    assert divergence(exact.joint.sum(1), bf.train(x, hidden=2, **QUICK).model) < 0.005


def test_sample_weights_set_the_law():
    states, law = grid(bf.Binary(np.zeros(3))).states, np.array([8, 1, 1, 2, 1, 2, 3, 9]) / 27
    assert divergence(law, bf.train(states, hidden=4, sample_weight=law, **QUICK).model) < 0.01


def test_zero_weights_are_the_same_as_dropping_rows():
    x, options = clusters(4)[0], QUICK | {"hidden": 2, "batch_size": 2, "updates": 50}
    x[0, 0] = 0.5
    weighted = bf.train(x, sample_weight=[0, 0, 1, 1], **options).model
    np.testing.assert_array_equal(weighted.weights, bf.train(x[2:], **options).model.weights)


def test_labels_as_lists_and_bytes_hold_them():
    assert output_side(["a", np.nan, "b"], None, {}).encoding.classes == ("a", "b")
    assert output_side(np.array([b"a", b"b"]), None, {}).encoding.classes == ("a", "b")


def test_rows_come_once_an_epoch():
    order = RowOrder(np.ones(13), np.random.default_rng(0))
    epochs = np.concatenate([order.take(10) for _ in range(13)]).reshape(10, 13)
    assert (np.sort(epochs) == np.arange(13)).all()
    assert len(np.unique(epochs, axis=0)) == 10


def test_real_data_trains_alike_on_any_scale():
    x, origin, unit = Exact(correlated_teacher(bf.Gaussian)).draw(2000), [1e-3, 1e9], [1e-4, 1e2]
    plain, scaled = (bf.train(rows, hidden=2, **QUICK).model for rows in (x, origin + unit * x))
    assert np.std(plain.free_energy(x) - scaled.free_energy(origin + unit * x)) < 0.02
    draws = (bf.sample(scaled, 5000, 200, seed=0).visible - origin) / unit
    np.testing.assert_allclose(np.cov(draws.T), np.cov(x.T), rtol=0.15)


def test_constant_columns_and_unseen_categories():
    model = bf.train([[0, 0.1], [0, 0.9]], hidden=2, **QUICK).model
    assert abs(bf.sample(model, 100, 10, seed=0).visible[:, 0]).max() < 0.05
    alphabet = bf.Potts(np.zeros((2, 3)))
    model = bf.train([[0, 1], [1, 0]], hidden=2, visible_type=alphabet, seed=0).model
    assert model.weights.shape == (2, 3, 2)
    assert np.isfinite(model.free_energy([2, 2]))


def test_gaussian_pair_learns_the_covariance_and_stays_normalisable():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(5000, 1)) * [1, 2, -1] + rng.normal(size=(5000, 3))
    options = QUICK | {"hidden": 2, "hidden_type": "gaussian", "sweeps": 10}
    model = bf.train(x, **options | {"updates": 4000}).model
    coupling = model.weights / abs(model.hidden.gamma) @ model.weights.T
    covariance = np.linalg.inv(np.diag(model.visible.gamma) - coupling)
    np.testing.assert_allclose(covariance, np.cov(x.T), rtol=0.1)
    # Equal columns pull towards the boundary, and the constructor refuses whatever is past it.
    with warnings.catch_warnings(action="ignore", category=bf.ReliabilityWarning):
        reckless = bf.train(x[:, [0, 0, 0]], learning_rate=1.0, **options).model
    assert np.isfinite(bf.sample(reckless, 10, 100, seed=0).visible).all()


@pytest.mark.parametrize("objective", ["joint", "conditional", "mixed"])
def test_class_labels(objective):
    (x, labels), names = clusters(1000), np.array(["ant", "bee", "cat"])
    settings = bf.Settings(objective=objective)
    machine = bf.train(x[:700], names[labels[:700]], hidden=4, settings=settings, **QUICK).model
    assert (bf.predict(machine, x[700:]).values == names[labels[700:]]).mean() > 0.97


@pytest.mark.parametrize(("objective", "method"), [(1.0, "pcd"), (0.5, "cd")])
def test_vector_outputs_learn_their_conditional_law(objective, method):
    """Eight noisy outputs, too many to enumerate in training, that depend on the input's class."""
    x, labels = clusters(4000, noise=0.02)
    chance = np.random.default_rng(1).choice([0.1, 0.9], (3, 8))[labels]
    y = np.random.default_rng(2).random(chance.shape) < chance
    options = QUICK | {"method": method, "settings": bf.Settings(objective=objective)}
    machine = bf.train(x, y, hidden=4, **options).model
    assert abs(bf.predict(machine, x[:200]).probabilities - chance[:200]).mean() < 0.03


def test_real_outputs_and_missing_inputs():
    x, labels = clusters(2000, noise=0.02)
    y = 100.0 + 10 * labels + np.random.default_rng(1).normal(size=len(x))
    x[np.random.default_rng(2).random(x.shape) < 0.2] = np.nan
    found = bf.predict(bf.train(x, y, hidden=6, seed=0, updates=1500).model, x[:200])
    assert found.probabilities is None
    assert np.abs(found.values - 100 - 10 * labels[:200]).mean() < 1.5


def test_latent_outputs():
    exact = Exact(correlated_teacher(bf.Spin))
    machine = bf.train(exact.draw(10_000), hidden=2, latent_outputs=2, **QUICK).model
    assert (type(machine.output), machine.output.shape) == (bf.Spin, (2,))
    marginal = Exact(machine.free()).joint.sum(1).reshape(8, 4).sum(1)
    assert stats.entropy(exact.joint.sum(1), marginal) < 0.005


def test_the_papers_machine_keeps_its_fixed_parameters_and_finds_the_archetype():
    rng = np.random.default_rng(0)
    archetype = rng.choice([-1, 1], 30)
    x = archetype * rng.choice([-1, 1], (500, 1)) * rng.choice([-1, 1], (500, 30), p=[0.2, 0.8])
    hidden, settings = bf.Gaussian(np.zeros(1), 0.7), bf.Settings(fixed=["theta", "gamma"])
    machine = bf.train(x[:, :20], x[:, 20:], hidden=hidden, settings=settings, **QUICK).model
    assert machine.hidden.gamma == 0.7
    assert not any(layer.theta.any() for layer in (machine.input, machine.hidden, machine.output))
    assert abs(np.sign(machine.free().weights[:, 0]) @ archetype) == 30


def test_going_on_from_a_model():
    x, labels = clusters(300)
    first = bf.train(255 * x, labels + 5, hidden=4, binarize=True, **QUICK).model
    options = QUICK | {"updates": 20, "learning_rate": 1e-4}
    settings = bf.Settings(fixed=["input_weights", "hidden"])
    second = bf.train(255 * x, labels + 5, init=first, settings=settings, **options).model
    assert (second.encoding, second.output_encoding) == (first.encoding, first.output_encoding)
    np.testing.assert_array_equal(second.input_weights, first.input_weights)
    np.testing.assert_array_equal(second.hidden.theta, first.hidden.theta)
    assert 0 < abs(second.output_weights - first.output_weights).max() < 0.01


def test_seeds_schedules_and_float64():
    x = clusters(50)[0]
    schedule = optax.linear_schedule(0.02, 0.0, 200)
    options = {"hidden": 2, "updates": 200, "method": "pcd", "learning_rate": schedule}
    options["settings"] = bf.Settings(dtype="float64")
    same, again, other = (bf.train(x, seed=seed, **options) for seed in (1, 1, None))
    assert same.model.weights.dtype == np.float64
    np.testing.assert_array_equal(same.model.weights, again.model.weights)
    assert not np.array_equal(same.model.weights, other.model.weights)
    np.testing.assert_allclose(same.history["learning_rate"][-1], 0.02 / 200, rtol=1e-4)


def test_training_never_returns_nan():
    def unstable(rate):
        return optax.sgd(jax.numpy.where(rate > 0.01, np.inf, rate))

    options = QUICK | {"hidden": 2, "updates": 300, "settings": bf.Settings(optimizer=unstable)}
    run = bf.train(BITS, learning_rate=0.05, **options)
    assert all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(run.model))
    assert run.history["learning_rate"].max() == 0.05 / 8
    with pytest.raises(bf.InputError, match="overflowed"):
        bf.train(BITS, learning_rate=1e30, **options)


BITS = [[0, 1], [1, 0]]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"x": np.zeros((0, 3))}, "no rows"),
        ({"x": [1, 0, 1]}, r"\(rows, columns\)"),
        ({"x": [[0, 1], [1]]}, "rectangular"),
        ({"x": [[0.5, np.inf]]}, "inf in row 1, column 2"),
        ({"x": [[0, 2]], "visible_type": "binary"}, "only 0 or 1"),
        ({"x": [[-1.0, 2]], "visible_type": "relu"}, "from 0 up"),
        ({"x": [[0.5, 2]], "visible_type": "potts"}, "whole numbers"),
        ({"x": [[3, 3]], "binarize": True}, "does not split"),
        ({"x": [[np.nan, np.nan]]}, "no observed"),
        ({"y": [1, 2, 3]}, "one y per row"),
        ({"y": [1, 1]}, "1 classes"),
        ({"y": [1, 2], "latent_outputs": 2}, "one of the two"),
        ({"hidden": 0}, "hidden must be at least 1"),
        ({"hidden": 10**12}, "GB"),
        ({"hidden_type": "tanh"}, "binary, spin"),
        ({"method": "magic"}, "auto, pcd, cd"),
        ({"updates": 0}, "updates"),
        ({"learning_rate": -1}, "learning_rate"),
        ({"sample_weight": [0, 0]}, "not all 0"),
        ({"sample_weight": [1]}, "each of 2 rows"),
        ({"settings": bf.Settings(fixed="hidden.gamma")}, "no parameter 'hidden.gamma'"),
        ({"settings": bf.Settings(fixed="weights")}, "init"),
        ({"init": bf.BinaryRBM([0.0], [0.0], [[0.0]])}, r"needs \(rows, 1\)"),
    ],
)
def test_refusals(arguments, message):
    with pytest.raises(bf.InputError, match=message):
        bf.train(**{"x": BITS} | arguments)
