"""Updates against finite differences of the exact log-likelihood."""

import jax
import numpy as np
import optax
import pytest
from jax.flatten_util import ravel_pytree
from scipy.special import logsumexp

import boltzfield as bf
from boltzfield.models.flat import Flat
from boltzfield.training.objective import Objective, Penalty, Phase
from exact import Exact, random_layer, random_rbm


def slopes(function, tree):
    values, structure = jax.tree.flatten(tree)
    found = []
    for place, leaf in enumerate(values):
        for step in 1e-5 * np.eye(leaf.size).reshape(-1, *leaf.shape):
            up, down = (
                function(structure.unflatten([*values[:place], leaf + s, *values[place + 1 :]]))
                for s in (step, -step)
            )
            found.append((up - down) / 2e-5)
    return np.array(found)


@pytest.mark.parametrize("hidden", [bf.Binary, bf.xReLU])
def test_conditional_gradient_and_penalties(hidden):
    rng = np.random.default_rng(0)
    visible = bf.Joined(random_layer(bf.Spin, rng), random_layer(bf.Potts, rng, (3,)))
    machine, rows = Flat.of(random_rbm(visible, hidden, scale=0.4)), [0, 5, 7, 7, 22]

    def loss(machine):
        exact = Exact(bf.RBM(*machine))
        by_input = -exact.free_energies.reshape(8, 3)
        log_conditional = (by_input - logsumexp(by_input, axis=1, keepdims=True)).ravel()[rows]
        law = (exact.joint[rows] / exact.joint[rows].sum(1, keepdims=True)).mean(0)
        h = exact.hidden.features
        w = np.vstack([machine.weights[:3], machine.weights[3:] - machine.weights[3:].mean(0)])
        w = w * (1 if hidden is bf.Binary else np.sqrt(law @ h**2 - (law @ h) ** 2))
        penalty = (
            0.1 * abs(w).sum() + 0.2 / 2 * (w**2).sum() + 0.3 / 12 * (abs(w).sum(0) ** 2).sum()
        )
        return penalty - log_conditional.mean()

    features = Exact(bf.RBM(*machine)).visible.features[rows]
    objective = Objective(input_parts=1, enumerated_share=1.0)
    penalty = Penalty(0.1, 0.2, 0.3)
    with jax.enable_x64():
        gradient = jax.jit(
            lambda m, v: objective.gradient(m, [Phase(v, v @ m.weights, 1.0)], penalty)
        )
        found = np.asarray(ravel_pytree(gradient(machine, features))[0])
    np.testing.assert_allclose(found, slopes(loss, machine), atol=1e-6)


@pytest.mark.parametrize(("rows", "batch", "chains"), [(13, 130, 40_000), (3, 300, 20_000)])
def test_one_plain_step_follows_the_likelihood_when_counts_differ(rows, batch, chains):
    """With the biases fixed there is no centring, so SGD moves the weights by their gradient."""
    rbm = random_rbm(bf.Binary, bf.Binary)
    codes = np.random.default_rng(0).integers(8, size=rows)
    settings = bf.Settings(fixed="theta", optimizer=optax.sgd, chains=chains)
    options = {"updates": 1, "batch_size": batch, "sweeps": 30, "learning_rate": 1.0}
    x = Exact(rbm).visible.states[codes]
    moved = bf.train(x, init=rbm, seed=0, method="pcd", settings=settings, **options).model

    def log_likelihood(weights):
        return np.log(Exact(bf.RBM(rbm.visible, rbm.hidden, weights)).joint.sum(1)[codes]).mean()

    error = 0.5 / np.sqrt(chains)
    np.testing.assert_allclose(
        (moved.weights - rbm.weights).ravel(), slopes(log_likelihood, rbm.weights), atol=5 * error
    )
