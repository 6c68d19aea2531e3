"""A user's model, made ready for sampling."""

from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
from jax import Array

from boltzfield.layers import Joined
from boltzfield.models import RBM
from boltzfield.models.flat import Flat
from boltzfield.models.gauge import Frame
from boltzfield.sampling.gibbs import Chains, clamped, start_chains


class Prepared(NamedTuple):
    machine: Flat
    base: Joined

    def fresh_chains(
        self, count: int, key: Array, clamp: Array | None = None, offsets: Array | None = None
    ) -> Chains:
        """Chains whose free visible units are independent draws from the base."""
        visible_key, hidden_key = jax.random.split(key)
        visible = self.base.draw(visible_key, jnp.zeros((count, self.base.size), self.base.dtype))
        return start_chains(self.machine, clamped(visible, clamp), hidden_key, offsets)

    def divided(self, parts: int) -> tuple[Flat, Self]:
        """As `Flat.divided`, for sampling the second machine."""
        head, tail = self.machine.divided(parts)
        return head, type(self)(tail, self.base.unchecked(layers=self.base.parts[parts:]))

    def astype(self, dtype: Any) -> Self:
        return type(self)(self.machine.astype(dtype), self.base.astype(dtype))


def prepare(rbm: RBM) -> tuple[Prepared, Frame]:
    """The machine in a frame where float32 loses nothing to the scale of the user's values."""
    machine = Flat.of(rbm)
    frame = Frame.natural(machine.visible)
    return Prepared(frame.machine(machine), frame.layer(Joined(rbm.base or rbm.visible))), frame
