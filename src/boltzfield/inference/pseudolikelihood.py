"""`log_pseudolikelihood`."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from boltzfield import batching, boundary
from boltzfield.boundary import compiled, dot
from boltzfield.errors import InputError
from boltzfield.inference.partition import Estimate
from boltzfield.layers import Layer, Potts, Units
from boltzfield.models import Model, rows
from boltzfield.models.flat import Flat
from boltzfield.progress import progress
from boltzfield.stream import pieces

# Two-state sites go this many at a time, so that a chunk can have many rows.
_SITES = 64


def log_pseudolikelihood(model: Model, x: Any, y: Any = None) -> Estimate:
    """The mean over rows of Σ_i ln p(v_i | all other units). It is exact, and needs no ln Z."""
    machine = Flat.of(rows.checked_model(model).free())
    if not machine.visible.discrete:
        raise InputError("the pseudolikelihood needs discrete visible units; use the likelihood")
    others = max(_SITES, *(part.size // part.sites for part in machine.visible.parts))
    found, width = [], batching.pair_width(others, machine.hidden.size) + machine.visible.size
    for piece in pieces(x, y):
        if np.isnan(states := rows.joint_states(model, *piece)).any():
            raise InputError(
                "the pseudolikelihood needs complete rows, outputs too; use the likelihood"
            )
        with boundary.precision(machine.weights.dtype), progress("Scoring", len(states)) as report:
            found.append(batching.map_rows(_by_row, machine, states, width=width, report=report))
    per_row = np.concatenate(found)
    return Estimate(float(per_row.mean(dtype=float)), 0.0, "exact", True, per_row=per_row)


@compiled
def _by_row(machine: Flat, states: Array) -> Array:
    features = machine.visible.features(states)
    inputs, total = dot(features, machine.weights), jnp.zeros(len(states), features.dtype)
    pairs = zip(
        machine.visible.split(features), machine.visible.split(machine.weights.T), strict=True
    )
    for (part, own), (_, weights) in pairs:
        of_sites = _of_potts_sites if isinstance(part, Potts) else _of_two_state_sites
        own, weights = own.reshape(len(own), -1), weights.reshape(len(weights), -1).T
        total += of_sites(part, machine.hidden, inputs, own, weights).sum(0)
    return total


def _of_potts_sites(part: Units, hidden: Layer, inputs: Array, own: Array, weights: Array) -> Array:
    def of_site(site: tuple[Array, Array, Array]) -> Array:
        theta, own, weights = site
        logits = theta + hidden.cgf_of_sums(inputs - dot(own.T, weights), weights)
        return (own.T * jax.nn.log_softmax(logits)).sum(1)

    arrays = part.theta.ravel(), own.T, weights
    return jax.lax.map(of_site, tuple(x.reshape(part.sites, -1, *x.shape[1:]) for x in arrays))


def _of_two_state_sites(
    part: Units, hidden: Layer, inputs: Array, own: Array, weights: Array
) -> Array:
    groups = -(-part.sites // _SITES)
    size = -(-part.sites // groups)

    def of_group(shifts: Array) -> Array:
        # A shift of 0 goes the same way as the others, so that their roundings cancel.
        cgf = hidden.cgf_of_sums(inputs, jnp.concatenate([shifts, -shifts, 0 * shifts[:1]]))
        return (cgf[:, :-1] - cgf[:, -1:]).T.reshape(2, size, -1)

    shifts = jnp.pad(part.support.step * weights, ((0, groups * size - part.sites), (0, 0)))
    gains = jax.lax.map(of_group, shifts.reshape(groups, size, -1))
    up, down = gains.swapaxes(0, 1).reshape(2, groups * size, -1)[:, : part.sites]
    fields = part.support.step * part.theta.reshape(-1, 1)
    return -jax.nn.softplus(jnp.where(own.T > 0, down - fields, up + fields))
