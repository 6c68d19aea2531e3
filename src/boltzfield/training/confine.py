"""Keeping two unbounded layers where they have a joint distribution."""

import jax
import jax.numpy as jnp

from boltzfield.boundary import dot
from boltzfield.models.flat import Flat

# Limits on the gain (see `models.stability`). Chains relax in about 1/(1 − gain²) sweeps.
LARGEST_GAIN = 0.998
RESTORED_GAIN = 0.997


def confined(machine: Flat, before: Flat, weights_move: bool) -> Flat:
    """`machine`, with any gain above the limit cut back; or `before`, if weights are fixed."""
    if machine.visible.discrete or machine.hidden.discrete:
        return machine
    reach = machine.visible.softest[:, None] ** -0.5 * machine.hidden.softest**-0.5
    wide = reach.shape[0] < reach.shape[1]
    gains = (reach * machine.weights).T if wide else reach * machine.weights
    gram = dot(gains.T, gains)

    def cut_back() -> Flat:
        squares, directions = jnp.linalg.eigh(gram)
        excess = 1 - RESTORED_GAIN / jnp.sqrt(jnp.maximum(squares, RESTORED_GAIN**2))
        cut = dot(dot(gains, directions) * excess, directions.T)
        cut = (cut.T if wide else cut) / jnp.where(reach > 0, reach, 1)
        return machine._replace(weights=machine.weights - cut)

    factor = jnp.linalg.cholesky(LARGEST_GAIN**2 * jnp.eye(len(gram), dtype=gram.dtype) - gram)
    remedy = cut_back if weights_move else lambda: before
    return jax.lax.cond(jnp.isfinite(factor).all(), lambda: machine, remedy)
