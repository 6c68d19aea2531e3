"""`log_likelihood` and `log_pseudolikelihood`."""

import math
from dataclasses import replace
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from boltzfield import boundary, checks, devices
from boltzfield.boundary import compiled
from boltzfield.errors import InputError
from boltzfield.inference.conditional import Conditional, conditional
from boltzfield.inference.partition import METHODS, Estimate, estimate_log_z
from boltzfield.layers import Potts
from boltzfield.models import Model, ThreeLayerRBM, rows
from boltzfield.models.flat import Flat
from boltzfield.progress import progress
from boltzfield.sampling.prepared import Prepared
from boltzfield.stream import pieces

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
    prepared, rng = Prepared.of(model), devices.generator(seed)
    log_z = Estimate(0.0, 0.0, "exact", True) if conditional else None
    row_method, found = "exact" if method == "exact" else "auto", []
    for piece in pieces(x, y):
        states = prepared.frame.states(rows.joint_states(model, *piece))
        log_z = log_z or estimate_log_z(prepared, method, rng, states, effort)
        sums, gaps = _summed(prepared, states, rng, row_method), np.isnan(states)
        if conditional:
            if not isinstance(model, ThreeLayerRBM) or gaps[:, model.input.sites :].all():
                raise InputError(
                    "a conditional likelihood needs a three-layer model and its outputs y"
                )
            is_input = np.arange(states.shape[1]) < model.input.sites
            given = _summed(
                prepared, np.where(is_input, states, np.float32("nan")), rng, row_method
            )
            values, gaps = sums.log_masses - given.log_masses, gaps | is_input
            errors, exact = (
                np.hypot(sums.log_mass_errors, given.log_mass_errors),
                sums.exact and given.exact,
            )
        else:
            # With nothing observed, a row's sum is Z itself.
            values = np.where(gaps.all(axis=1), 0, sums.log_masses - log_z.value)
            errors, exact = sums.log_mass_errors, sums.exact
        if not prepared.frame.changes_nothing:
            values -= ~gaps @ np.log(prepared.frame.unit)
        found.append((values, errors**2, [exact]))
    per_row, variances, exacts = map(np.concatenate, zip(*found, strict=True))

    assert log_z is not None
    # Each row's logarithm is low by about half its variance, and that does not average out.
    row_error = math.hypot(np.sqrt(np.sum(variances)) / len(per_row), np.mean(variances) / 2)
    return replace(
        log_z.mapped(-1, per_row.mean() + log_z.value),
        error=math.hypot(log_z.error, row_error),
        method=log_z.method if exacts.all() else "ais",
        reliable=log_z.reliable and bool(np.sqrt(np.mean(variances)) < _LARGEST_ROW_ERROR),
        per_row=per_row,
    )


def _summed(prepared: Prepared, states: np.ndarray, rng: Any, method: str) -> Conditional:
    return conditional(prepared, states, None, rng, method)


def log_pseudolikelihood(model: Model, x: Any, y: Any = None) -> Estimate:
    """The mean over rows of Σ_i ln p(v_i | all other units). It is exact, and needs no ln Z."""
    machine = Flat.of(rows.checked_model(model).free())
    if not machine.visible.discrete:
        raise InputError("the pseudolikelihood needs discrete visible units; use the likelihood")
    found, width = [], machine.weights.size
    for piece in pieces(x, y):
        if np.isnan(states := rows.joint_states(model, *piece)).any():
            raise InputError(
                "the pseudolikelihood needs complete rows, outputs too; use the likelihood"
            )
        with boundary.precision(machine.weights.dtype), progress("Scoring", len(states)) as report:
            found.append(
                boundary.map_rows(_pseudolikelihood, machine, states, width=width, report=report)
            )
    per_row = np.concatenate(found)
    return Estimate(float(per_row.mean(dtype=float)), 0.0, "exact", True, per_row=per_row)


@compiled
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
