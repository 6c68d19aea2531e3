"""A path of machines, from one without weights at t = 0 to a model at t = 1."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from boltzfield.boundary import dot
from boltzfield.layers import Joined
from boltzfield.models.flat import Flat
from boltzfield.sampling.gibbs import Chains, advance, clamp_features, clamped, start_chains


class Stage(NamedTuple):
    """A machine, with the `clamp` and `offsets` that `gibbs.advance` takes."""

    machine: Flat
    clamp: Array | None = None
    offsets: Array | None = None

    def start(self, visible: Array, key: Array) -> Chains:
        return start_chains(self.machine, clamped(visible, self.clamp), key, self.offsets)

    def advance(self, hidden: Array, key: Array, sweeps: Any) -> Chains:
        return advance(self.machine, hidden, key, sweeps, self.clamp, self.offsets)

    def swept(self, visible: Array, key: Array, sweeps: Any) -> Chains:
        start_key, key = jax.random.split(key)
        return self.advance(self.start(visible, start_key).hidden, key, sweeps)

    def free_energy(self, visible: Array, inputs: Array | None = None) -> Array:
        if inputs is None:
            inputs = self.machine.inputs(visible) + (0 if self.offsets is None else self.offsets)
        return self.machine.free_energy(visible, inputs)


class Path(NamedTuple):
    """Straight lines between `rungs`, whose arrays are stacked along a first axis."""

    rungs: Flat
    clamp: Array | None = None
    offsets: Array | None = None  # at t = 0 and at t = 1
    shares: Array | None = None  # if t = 0 is a mixture, those of the last hidden features

    @classmethod
    def through(cls, machines: Sequence[Flat], dtype: Any) -> Self:
        """Natural parameters are interpolated, so every machine on the way is normalisable."""
        rungs = [machine.natural() for machine in jax.device_get(list(machines))]
        return cls(jax.tree.map(lambda *leaves: np.stack(leaves, dtype=dtype), *rungs))

    @classmethod
    def clamping(
        cls, machine: Flat, base: Joined, states: Array, copies: int, offsets: Any = 0
    ) -> Self:
        """For `copies` chains of each row of `states`, in which NaN marks the free sites.

        Observed sites act through the offsets, in full from the start, and are clamped at 0.
        """
        features = clamp_features(machine, states)
        free, typical = jnp.isnan(features), base.mean(jnp.zeros(base.size, features.dtype))
        ends = [dot(jnp.where(free, x, features), machine.weights) + offsets for x in (typical, 0)]
        first = Flat(base, machine.hidden, jnp.zeros_like(machine.weights))
        return cls(
            jax.tree.map(lambda *leaves: jnp.stack(leaves), first.natural(), machine.natural()),
            jnp.where(free, features, 0).repeat(copies, 0),
            jnp.stack(ends).repeat(copies, 1),
        )

    @property
    def end(self) -> Flat:
        return jax.tree.map(lambda stack: stack[-1], self.rungs)

    def at(self, t: Any) -> Stage:
        def between(stack: Array) -> Array:
            place = jnp.asarray(t, stack.dtype) * (len(stack) - 1)
            below = jnp.clip(place.astype(int), 0, len(stack) - 2)
            return (below + 1 - place) * stack[below] + (place - below) * stack[below + 1]

        return Stage(
            jax.tree.map(between, self.rungs), self.clamp, jax.tree.map(between, self.offsets)
        )

    def first_draws(self, count: int, key: Array) -> Array:
        (layer, _, weights), (pick_key, key) = self.at(0).machine, jax.random.split(key)
        inputs = jnp.zeros((count, layer.size), layer.dtype)
        if self.shares is not None:
            picks = jax.random.categorical(pick_key, jnp.log(self.shares), shape=(count,))
            inputs = weights.T[picks - len(self.shares)]
        return clamped(layer.draw(key, inputs), self.clamp)

    def first_log_z(self) -> Array:
        """ln Z at t = 0; for each chain, if they have their own clamps."""
        (visible, hidden, _), clamp, offsets = self.at(0)
        if self.shares is not None:
            # The picker's biases make it and the visible layer sum to 1.
            return hidden.cgf(jnp.zeros(hidden.size))[:-1].sum()
        per_site = visible.cgf(jnp.zeros(visible.size))
        if clamp is not None:
            first_features = np.unique(visible.site_of_feature, return_index=True)[1]
            per_site = jnp.where(jnp.isnan(clamp[:, first_features]), per_site, 0)
        inputs = jnp.zeros(hidden.size) if offsets is None else offsets
        return per_site.sum(-1) + hidden.cgf(inputs).sum(-1)
