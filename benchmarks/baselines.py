"""What one would write in NumPy, SciPy or Numba, in float32, for jobs that no peer does."""

import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from machines import RNG, random_spins
from numba import njit
from scipy.integrate import quad
from scipy.linalg.blas import ssyrk

import boltzfield as bf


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


def overlap(T: float, load: float, n: float, C: float) -> float:
    """The usual script, with scalar maths and the form of the update that has no false roots."""

    def average(power: int) -> float:
        def integrand(x: float) -> float:
            return math.exp(-x * x / 2) * math.tanh((m + n + s * x) / T) ** power

        return quad(integrand, -8, 8, epsabs=1e-9, epsrel=1e-9)[0] / math.sqrt(2 * math.pi)

    m, s = 1.0, math.sqrt(load * (1 + C))
    for _ in range(1000):
        new_m, q = average(1), average(2)
        new_s = s * (1 - q) / T + math.sqrt(load * (q + C))
        m, s, change = new_m, new_s, max(abs(new_m - m), abs(new_s - s))
        if change < 1e-9:  # Any tighter, and it can cycle for ever on the error of `quad`.
            break
    return m


@njit(fastmath=True)
def mirror(lower: np.ndarray) -> None:
    """Copy the lower triangle to the upper one, tile by tile, and clear the diagonal."""
    for top in range(0, len(lower), 32):
        for left in range(0, top + 1, 32):
            for i in range(top, min(top + 32, len(lower))):
                for j in range(left, min(left + 32, i)):
                    lower[j, i] = lower[i, j]
    np.fill_diagonal(lower, 0)


def dense_couplings(patterns: np.ndarray) -> np.ndarray:
    """J in float32, by the symmetric product on all cores."""
    J = ssyrk(1 / patterns.shape[1], patterns.astype(np.float32).T).T
    mirror(J)
    return J


@njit(fastmath=True, nogil=True)
def dense_sweeps(J: np.ndarray, spins: np.ndarray, fields: np.ndarray, T: float) -> np.ndarray:
    for _ in range(200):
        for i in range(len(spins)):
            if np.random.random() * (1 + math.exp(2 * spins[i] * fields[i] / T)) < 1:  # noqa: NPY002
                spins[i] = -spins[i]
                step, row = np.float32(2) * spins[i], J[i]
                for j in range(len(spins)):
                    fields[j] += step * row[j]
    return spins


def simulate(N: int, P: int, T: float) -> list[float]:
    """16 samples of two clamped replicas, each of 400 sweeps, on all cores."""

    def sample(_: int) -> float:
        xi, eta = random_spins(2, P, N).astype(np.float32)
        J = dense_couplings(eta)
        fields = J @ eta[0] + xi @ xi[0] @ eta / N
        for spins, own in zip(eta[[0, 0]], np.tile(fields, (2, 1)), strict=True):
            dense_sweeps(J, dense_sweeps(J, spins, own, T), own, T)
        return spins @ eta[0] / N

    with ThreadPoolExecutor() as pool:
        return list(pool.map(sample, range(16)))
