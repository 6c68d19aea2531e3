"""From learning to retrieval: finding archetypes in a machine trained on noisy examples of them.

A Spin-Gaussian machine's visible law depends on its weights W only through WᵀW, so training finds
the archetypes' span, turned by an arbitrary rotation. Functions here take W as a table with a row
for each hidden unit, or take the machine itself.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import linear_sum_assignment

from boltzfield import checks
from boltzfield.errors import InputError
from boltzfield.hopfield import Hopfield
from boltzfield.hopfield.linalg import nearest_rotation, singular_directions
from boltzfield.hopfield.observables import pattern_table, rows_of, spin_rows

_MOST_UNMIXING_STEPS = 200


@dataclass(frozen=True)
class Recovery:
    """A machine trained on noisy examples, and how much of the archetypes it holds."""

    model: Any
    examples: np.ndarray
    subspace_overlap: float
    aligned: np.ndarray  # the weights, turned towards the known archetypes
    unmixed: np.ndarray  # the archetypes as read from the weights alone
    unmixed_overlaps: np.ndarray  # of each archetype with its match among those


def learn_archetypes(
    archetypes: ArrayLike,
    r: float = 0.8,
    examples: int = 100,
    *,
    beta: float = 1.0,
    inputs: int | None = None,
    seed: Any = None,
    **training: Any,
) -> Recovery:
    """Train the bias-free machine on `examples` copies of each archetype, of mean overlap r.

    With `inputs`, it has three layers, and that many of the first spins are its input. `training`
    goes to `train`; by default this is one-step contrastive divergence.
    """
    from boltzfield.layers import Gaussian  # The rest of this module needs no JAX.
    from boltzfield.training.settings import Settings
    from boltzfield.training.train import train

    table, rng = pattern_table("archetypes", archetypes), checks.generator(seed)
    data = noisy_examples(table, r, examples, rng)
    x, y = data, None
    if inputs is not None:
        x, y = np.hsplit(data, [checks.whole_number("inputs", inputs, 1, data.shape[1] - 1)])
    defaults: dict[str, Any] = {
        "hidden": Gaussian(np.zeros(len(table)), checks.positive_number("beta", beta)),
        "visible_type": "spin",
        "output_type": "spin",
        "settings": Settings(fixed=("theta", "gamma"), objective="joint"),
        "method": "cd",
        "sweeps": 1,
    }
    model = train(x, y, seed=rng, **defaults | training).model
    found = unmix(model, seed=rng)
    overlap, aligned = subspace_overlap(model, table), align(model, table)
    return Recovery(model, data, overlap, aligned, found, matched_overlaps(found, table))


def noisy_examples(archetypes: ArrayLike, r: float, count: int, seed: Any = None) -> np.ndarray:
    """`count` rows for each archetype in turn, with each spin flipped with chance (1 − r)/2."""
    table = pattern_table("archetypes", archetypes)
    spins = spin_rows("archetypes", table, table.shape[1])
    checks.real_number("r", r, -1, 1)
    size = 18 * table.size * checks.whole_number("examples", count)
    checks.fits_in_memory("these examples", size, "ask for fewer")
    copies = spins.repeat(count, axis=0)
    rng = checks.generator(seed)
    return np.where(rng.random(copies.shape) < (1 - r) / 2, -1.0, 1.0) * copies


def subspace_overlap(weights: Any, archetypes: ArrayLike) -> float:
    """The mean share of an archetype that lies in the span of W: 1 at best, rank/N by chance."""
    W, X = _weights_and_archetypes(weights, archetypes)
    _, basis = singular_directions(W)
    return float(np.sum((X @ basis.T) ** 2) / np.sum(X**2))


def principal_angles(weights: Any, archetypes: ArrayLike) -> np.ndarray:
    """The angles between the two spans, in radians and from the smallest."""
    ours, theirs = (singular_directions(a)[1] for a in _weights_and_archetypes(weights, archetypes))
    return np.arccos(np.minimum(np.linalg.svdvals(ours @ theirs.T), 1))


def align(weights: Any, archetypes: ArrayLike) -> np.ndarray:
    """OW for the rotation O that brings W closest to the archetypes, row by row (Procrustes)."""
    W, X = _weights_and_archetypes(weights, archetypes)
    return nearest_rotation(X @ W.T) @ W


def unmix(weights: Any, starts: int = 20, seed: Any = None) -> np.ndarray:
    """The archetypes, up to order and sign, from W alone: its span's basis that is nearest to ±1.

    This needs far fewer archetypes than spins, and weak correlations between them.
    """
    _, basis = singular_directions(_weights(weights))
    if len(basis) == 0:
        raise InputError("the weights are all 0, so they hold no archetypes; train the machine")
    rng = checks.generator(seed)
    turned = (_towards_signs(basis, rng) for _ in range(checks.whole_number("starts", starts)))
    return _signs(max(turned, key=lambda rows: np.abs(rows).sum()))


def matched_overlaps(found: ArrayLike, archetypes: ArrayLike) -> np.ndarray:
    """Each archetype's |cosine| with its row of `found` in the best pairing; 0 if it has none."""
    rows, X = _weights_and_archetypes(found, archetypes)
    lengths = np.outer(np.linalg.norm(X, axis=1), np.linalg.norm(rows, axis=1))
    cosines = np.abs(X @ rows.T) / np.where(lengths > 0, lengths, 1)
    paired, partners = linear_sum_assignment(cosines, maximize=True)
    return np.bincount(paired, cosines[paired, partners], minlength=len(X))


def _towards_signs(basis: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """From a random rotation of the basis, take its signs and the rotation nearest them in turn."""
    rows = nearest_rotation(rng.standard_normal((len(basis), len(basis)))) @ basis
    for _ in range(_MOST_UNMIXING_STEPS):
        signs = _signs(rows)
        rows = nearest_rotation(signs @ basis.T) @ basis
        if np.array_equal(_signs(rows), signs):
            break
    return rows


def _signs(values: np.ndarray) -> np.ndarray:
    return np.where(values < 0, -1.0, 1.0)


def _weights(weights: Any) -> np.ndarray:
    if hasattr(weights, "hidden"):
        return Hopfield.from_machine(weights).weights
    return pattern_table("weights", weights).astype(np.float64)


def _weights_and_archetypes(weights: Any, archetypes: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    W, X = _weights(weights), pattern_table("archetypes", archetypes)
    return W, rows_of("archetypes", X, W.shape[1]).astype(np.float64)
