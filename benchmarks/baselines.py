"""What one would write in NumPy, in float32, for jobs that no peer does."""

import numpy as np

import boltzfield as bf

RNG = np.random.default_rng(0)


def softplus(x: np.ndarray) -> np.ndarray:
    return np.maximum(x, 0) + np.log1p(np.exp(-np.abs(x)))


def bits(logits: np.ndarray) -> np.ndarray:
    return (RNG.random(logits.shape, np.float32) * (1 + np.exp(-logits)) < 1).astype(np.float32)


def bare_products(rbm: bf.RBM, chains: int, sweeps: int) -> None:
    """The two dense products of each sweep, and no draws."""
    visible, hidden = (np.ones((chains, size), np.float32) for size in rbm.matrix.shape)
    for _ in range(sweeps):
        visible @ rbm.matrix, hidden @ rbm.matrix.T


def predict(machine: bf.ThreeLayerRBM, x: np.ndarray) -> np.ndarray:
    inputs = x @ machine.input_weights + machine.hidden.theta
    logits = np.stack([softplus(inputs + own).sum(1) for own in machine.output_weights], 1)
    odds = np.exp(logits + machine.output.theta - logits.max(1, keepdims=True))
    return odds / odds.sum(1, keepdims=True)


def impute(rbm: bf.RBM, x: np.ndarray, chains: int, sweeps: int) -> np.ndarray:
    gaps, given = np.isnan(x).repeat(chains, 0), np.nan_to_num(x).repeat(chains, 0)
    visible, total = given, np.zeros_like(given)
    for _ in range(sweeps):
        hidden = bits(visible @ rbm.matrix + rbm.hidden.theta)
        visible = np.where(gaps, bits(hidden @ rbm.matrix.T + rbm.visible.theta), given)
        total += visible
    return total.reshape(len(x), chains, -1).mean(1) / sweeps


def pseudolikelihood(rbm: bf.RBM, x: np.ndarray) -> np.ndarray:
    inputs, total = x @ rbm.matrix + rbm.hidden.theta, 0
    cgf = softplus(inputs).sum(1)
    for flip, field, weights in zip(1 - 2 * x.T, rbm.visible.theta, rbm.matrix, strict=True):
        total -= softplus(flip * field + softplus(inputs + flip[:, None] * weights).sum(1) - cgf)
    return total


def contacts(rbm: bf.RBM) -> np.ndarray:
    weights = (rbm.weights - rbm.weights.mean(1, keepdims=True))[:, 1:]
    norms = np.sqrt((np.tensordot(weights, weights, (2, 2)) ** 2).sum((1, 3)))
    np.fill_diagonal(norms, 0)
    return norms - np.outer(norms.sum(0), norms.sum(0)) / norms.sum()


def mutations(rbm: bf.RBM, codes: np.ndarray) -> np.ndarray:
    """The free energy of each single mutant, from its one-hot row, for Gaussian hidden units."""
    sites, categories = rbm.visible.shape
    mutants = np.tile(codes, (sites, categories, 1))
    mutants[range(sites), :, range(sites)] = np.arange(categories)
    one_hot = np.eye(categories, dtype=np.float32)[mutants].reshape(sites * categories, -1)
    return one_hot @ rbm.visible.theta.ravel() + ((one_hot @ rbm.matrix) ** 2).sum(1) / 2
