"""`log_likelihood` and `log_pseudolikelihood`."""

import math
from dataclasses import replace
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from boltzfield import boundary, checks
from boltzfield.errors import InputError
from boltzfield.inference.conditional import Conditional, conditional
from boltzfield.inference.partition import METHODS, Estimate, estimate_log_z
from boltzfield.layers import Potts
from boltzfield.models import Model, ThreeLayerRBM, rows
from boltzfield.models.flat import Flat
from boltzfield.progress import progress
from boltzfield.sampling.prepared import Prepared

# Past this mean error, the logarithm of a row's few annealed weights is noticeably biased.
_LARGEST_ROW_ERROR = 0.3


def log_likelihood(
    model: Model,
    x: Any,
    y: Any = None,
    seed: Any = None,
    *,
    conditional: bool = False,
    method: str = "auto",
    effort: float = 1.0,
) -> Estimate:
    """The mean of ln p(x), or of ln p(x, y), over rows. Whatever is NaN or absent is summed out.

    The error is that of the computation, not the scatter from row to row.

    Args:
        conditional: Give ln p(y | x), which needs no ln Z.
        method, effort: As for `log_partition`.
    """
    checks.one_of("method", method, METHODS)
    values, rng = rows.joint_states(model, x, y), checks.generator(seed)
    prepared = Prepared.of(model)
    states = prepared.frame.states(values)
    row_method = "exact" if method == "exact" else "auto"
    sums, log_units = [_summed(prepared, states, rng, row_method)], np.log(prepared.frame.unit)

    if conditional:
        if not isinstance(model, ThreeLayerRBM) or np.isnan(states[:, model.input.sites :]).all():
            raise InputError("a conditional likelihood needs a three-layer model and its outputs y")
        inputs = np.where(np.arange(states.shape[1]) < model.input.sites, states, np.float32("nan"))
        sums.append(_summed(prepared, inputs, rng, row_method))
        log_units[: model.input.sites] = 0
        normaliser, log_z = sums[1].log_masses, Estimate(0.0, 0.0, "exact", True)
    else:
        log_z = estimate_log_z(prepared, method, rng, states, effort)
        # With nothing observed, a row's sum is Z itself.
        empty = np.isnan(states).all(axis=1)
        normaliser = np.where(empty, sums[0].log_masses, log_z.value)
    per_row = sums[0].log_masses - normaliser
    if log_units.any():
        per_row -= ~np.isnan(states) @ log_units

    variances = sum(found.log_mass_errors**2 for found in sums)
    # Each row's logarithm is low by about half its variance, and that does not average out.
    row_error = math.hypot(np.sqrt(np.sum(variances)) / len(states), np.mean(variances) / 2)
    return replace(
        log_z.mapped(-1, per_row.mean() + log_z.value),
        error=math.hypot(log_z.error, row_error),
        method=log_z.method if all(found.exact for found in sums) else "ais",
        reliable=log_z.reliable and bool(np.sqrt(np.mean(variances)) < _LARGEST_ROW_ERROR),
        per_row=per_row,
    )


def _summed(prepared: Prepared, states: np.ndarray, rng: Any, method: str) -> Conditional:
    return conditional(prepared, states, None, rng, method)


def log_pseudolikelihood(model: Model, x: Any, y: Any = None) -> Estimate:
    """The mean over rows of Σ_i ln p(v_i | all other units). It is exact, and needs no ln Z."""
    states = rows.joint_states(model, x, y)
    machine = Flat.of(model.free())
    if not machine.visible.discrete:
        raise InputError("the pseudolikelihood needs discrete visible units; use the likelihood")
    if np.isnan(states).any():
        raise InputError(
            "the pseudolikelihood needs complete rows, outputs too; use the likelihood"
        )
    with boundary.precision(machine.weights.dtype), progress("Scoring", len(states)) as report:
        width = machine.weights.size
        per_row = boundary.map_rows(_pseudolikelihood, machine, states, width=width, report=report)
    return Estimate(float(per_row.mean(dtype=float)), 0.0, "exact", True, per_row=per_row)


@jax.jit
def _pseudolikelihood(machine: Flat, states: Array) -> Array:
    features = machine.visible.features(states)
    inputs = machine.inputs(features)[:, None, None]
    cgf, total = machine.hidden.cgf(inputs), jnp.zeros(len(states), features.dtype)
    pairs = zip(
        machine.visible.split(features), machine.visible.split(machine.weights.T), strict=True
    )
    for (part, own), (_, weights) in pairs:
        # Arrays are (rows, sites, other states, hidden), and hold what changing one site changes.
        own, theta = own.reshape(len(own), part.sites, -1), part.theta.reshape(part.sites, -1)
        weights = weights.reshape(len(weights), -1).T.reshape(*theta.shape, -1)
        if isinstance(part, Potts):
            fields = theta - (own * theta).sum(-1, keepdims=True)
            shifts = (
                weights - jnp.einsum("rsc,sch->rsh", own, weights, precision="highest")[:, :, None]
            )
        else:
            flip = part.support.low + 1 - 2 * own
            fields, shifts = flip * theta, flip[..., None] * weights
        gains = fields + (machine.hidden.cgf(inputs + shifts) - cgf).sum(-1)
        odds = (
            jax.nn.logsumexp(gains, -1)
            if isinstance(part, Potts)
            else jax.nn.softplus(gains[..., 0])
        )
        total -= odds.sum(-1)
    return total
