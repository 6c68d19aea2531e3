"""Machines with a discrete visible layer, in the terms of the fused CPU kernel.

It knows 0/1 and one-hot units. A spin is 2b − 1 for a bit b, so a feature is `low + span · bit`.
"""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from boltzfield.boundary import dot
from boltzfield.kernels import calls
from boltzfield.layers import Joined, Potts
from boltzfield.models.flat import Flat


def fused_sweeps(
    machine: Flat, start: Array, key: Array, sweeps: Any, clamp: Array | None, offsets: Array | None
) -> tuple[Array, Array, Array]:
    """What `gibbs.advance` returns, but for the values of clamped units."""
    visible, given = _Bits(machine.visible), 0 if offsets is None else offsets
    held = None if clamp is None else jnp.where(jnp.isnan(clamp), -1, clamp > 0)
    if clamp is not None and np.any(visible.low):
        # A spin may be held at 0, which no bit stands for, so the difference goes round the kernel.
        given += dot(jnp.nan_to_num(clamp - visible.features(clamp > 0)), machine.weights)
    run = _with_discrete_hidden if machine.hidden.discrete else _with_real_hidden
    bits, hidden, inputs = run(machine, visible, start, key, sweeps, held, given)
    return visible.features(bits), hidden, inputs


def _with_discrete_hidden(
    machine: Flat, visible: "_Bits", start: Array, key: Array, sweeps: Any, clamp: Any, given: Any
) -> tuple[Array, Array, Array]:
    hidden = _Bits(machine.hidden)
    weights = jnp.reshape(visible.span, (-1, 1)) * machine.weights * hidden.span
    sweep = calls.sweeper(
        calls.Side(
            visible.blocks,
            visible.logits(machine.visible.theta + hidden.inputs_when_off(machine.weights.T)),
            visible.by_category(weights, axis=0),
            clamp,
        ),
        calls.Side(
            hidden.blocks,
            hidden.logits(machine.hidden.theta + given + visible.inputs_when_off(machine.weights)),
            hidden.by_category(weights, axis=1),
        ),
        len(start),
    )
    v, h, logits = sweep((start - hidden.low) / hidden.span, key, sweeps)
    return v, hidden.features(h), hidden.by_site(logits) / hidden.span - machine.hidden.theta


def _with_real_hidden(
    machine: Flat, visible: "_Bits", start: Array, key: Array, sweeps: Any, clamp: Any, given: Any
) -> tuple[Array, Array, Array]:
    """The kernel draws the visible layer from logits made here, and gives the hidden inputs."""
    weights = jnp.reshape(visible.span, (-1, 1)) * machine.weights
    fields, ones = visible.logits(machine.visible.theta), jnp.ones_like(start[:, :1])
    downward = jnp.concatenate([visible.by_category(weights, 0).T, fields])
    sweep = calls.sweeper(
        calls.Side(visible.blocks, fields, weights[:, :0], clamp),
        calls.Side(
            np.zeros((0, 2)),
            jnp.atleast_2d(given + visible.inputs_when_off(machine.weights)),
            weights,
        ),
        len(start),
    )

    def one_sweep(index: Array, carried: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        visible_key, hidden_key = jax.random.split(jax.random.fold_in(key, index))
        logits = dot(jnp.hstack([carried[1], ones]), downward)
        v, _, inputs = sweep(start[:, :0], visible_key, 1, logits, wanted=index == sweeps - 1)
        return v, machine.hidden.draw(hidden_key, inputs), inputs

    blank = jnp.zeros((len(start), machine.visible.size), start.dtype)
    return jax.lax.fori_loop(0, sweeps, one_sweep, (blank, start, start))


class _Bits:
    def __init__(self, layer: Joined) -> None:
        low = layer.per_feature(lambda part: np.float32(part.support.low))
        # Plain numbers, where they serve, let XLA drop the arithmetic.
        self.low: Any = low if low.any() else 0
        self.span = 1 - self.low
        self.blocks = np.array(
            [(p.sites, p.categories if isinstance(p, Potts) else 0) for p in layer.parts]
        )
        # The kernel wants a Potts block's logits category by category.
        features = np.arange(layer.size)
        order = np.hstack([x.reshape(p.sites, -1).T.ravel() for p, x in layer.split(features)])
        self.order = None if np.array_equal(order, features) else order

    def features(self, bits: Array) -> Array:
        return self.low + self.span * bits

    def inputs_when_off(self, weights: Array) -> Any:
        """What this layer sends while its bits are all 0."""
        return dot(self.low, weights) if np.any(self.low) else jnp.zeros_like(weights[0])

    def logits(self, fields: Array) -> Array:
        return self.by_category(jnp.atleast_2d(self.span * fields), axis=1)

    def by_category(self, array: Array, axis: int) -> Array:
        return array if self.order is None else jnp.take(array, self.order, axis, mode="clip")

    def by_site(self, columns: Array) -> Array:
        return columns if self.order is None else columns[:, np.argsort(self.order)]
