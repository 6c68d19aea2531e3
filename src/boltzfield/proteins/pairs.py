"""Couplings between sites, and the contacts that they suggest.

After Tubiana, Cocco and Monasson, eLife 8:e39397.
"""

from typing import TYPE_CHECKING, Any

import numpy as np

from boltzfield import checks
from boltzfield.data.alignment import Alignment
from boltzfield.data.alphabets import GAP
from boltzfield.errors import InputError
from boltzfield.layers import Gaussian, Potts
from boltzfield.models import RBM, rows
from boltzfield.sampling.sample import sample
from boltzfield.training.families import sequence_weights

if TYPE_CHECKING:
    import pandas as pd

_CHAINS, _SWEEPS = 500, 200


def couplings(model: RBM, data: Any = None) -> np.ndarray:
    """J[i, c, j, d] = Σ_μ w[i, c, μ] w[j, d, μ] ⟨Var(h_μ | v)⟩, in the zero-sum gauge.

    The mean is over `data`, or else over chains of the model. Gaussian units need neither.
    """
    factors = _factors(model, data)
    checks.fits_in_memory("these couplings", 8 * factors[..., 0].size ** 2, "use contacts")
    between = np.tensordot(factors, factors, (2, 2))
    sites = np.arange(len(factors))
    between[sites, :, sites] = 0
    return between


def contacts(model: RBM, data: Any = None, separation: int = 1) -> "pd.DataFrame":
    """The pairs of sites `i` < `j` (from 1) at least `separation` apart, best `score` first.

    The score is the couplings' Frobenius norm without the gap state, less the average product.
    """
    import pandas as pd

    factors = _factors(model, data)
    if GAP in (alphabet := model.encoding.alphabet or ""):
        factors = np.delete(factors, alphabet.index(GAP), axis=1)
    # ‖A Bᵀ‖² = ⟨AᵀA, BᵀB⟩, so the couplings themselves are never formed.
    squares = np.zeros((len(factors), len(factors)))
    for unit in range(factors.shape[2]):
        products = (factors[:, None, :, unit] @ factors)[:, 0]
        squares += products @ products.T
    norms = np.sqrt(np.maximum(squares, 0)) * ~np.eye(len(squares), dtype=bool)
    means = norms.sum(axis=1) / max(len(norms) - 1, 1)
    scores = norms - np.outer(means, means) / (means.mean() or 1)
    i, j = np.triu_indices(len(scores), checks.whole_number("separation", separation))
    pairs = pd.DataFrame({"i": i + 1, "j": j + 1, "score": scores[i, j]})
    return pairs.sort_values("score", ascending=False, kind="stable", ignore_index=True)


def _factors(model: RBM, data: Any) -> np.ndarray:
    """(sites, categories, hidden), whose products over the last axis are the couplings."""
    if not (isinstance(model, RBM) and isinstance(model.visible, Potts)):
        raise InputError("couplings need a machine of Potts sites; train one on an alignment")
    if any(isinstance(part, Potts) for part in model.hidden.parts):
        raise InputError("couplings are not defined for Potts hidden units; use another type")
    weights = model.matrix.reshape(model.visible.sites, model.visible.categories, -1).astype(float)
    return (weights - weights.mean(axis=1, keepdims=True)) * np.sqrt(_variances(model, data))


def _variances(model: RBM, data: Any) -> np.ndarray:
    if isinstance(model.hidden, Gaussian):
        return model.hidden.var(0).ravel()
    if data is None:
        states = sample(model, _CHAINS, _SWEEPS, seed=0).visible.reshape(_CHAINS, -1)
    else:
        states = rows.joint_states(model, data, None)
    # An unobserved site sends the mean of its weights.
    table = model.matrix.reshape(states.shape[1], -1, model.hidden.size)
    table = np.concatenate([table, table.mean(axis=1, keepdims=True)], axis=1)
    codes = np.nan_to_num(states, nan=-1).astype(int)
    inputs = sum(own[column] for own, column in zip(table, codes.T, strict=True))
    shares = sequence_weights(data) if isinstance(data, Alignment) else None
    return np.average(model.hidden.var(inputs), axis=0, weights=shares).ravel()
