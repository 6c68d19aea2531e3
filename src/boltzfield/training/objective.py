"""What training minimises, and its gradient.

−ln p(data) = F(data) + ln Z, and the gradient of ln Z is minus the mean gradient of F over the
machine's own samples. So the gradient is that of a difference of free energies between *phases*:
the data, free chains, and chains whose inputs are clamped.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from boltzfield import devices
from boltzfield.boundary import dot
from boltzfield.models.enumeration import all_features, log_z
from boltzfield.models.flat import Flat
from boltzfield.models.gauge import zero_sum
from boltzfield.models.products import feature_product
from boltzfield.training.coordinates import hidden_moments


class Phase(NamedTuple):
    """Rows of visible features, their hidden inputs, and the factor of F for all or for each."""

    features: Array
    inputs: Array
    factor: Any


class Penalty(NamedTuple):
    """Each strength is None where it would be 0, so that no work is spent on it."""

    l1: float | None
    l2: float | None
    squared_l1: float | None

    @property
    def active(self) -> bool:
        return any(strength is not None for strength in self)

    def of(self, machine: Flat, data_inputs: Array) -> Array:
        weights = zero_sum(machine).weights
        variances: Any = 1.0
        if not machine.hidden.discrete:
            # A real unit could otherwise escape by growing while its weights shrink.
            real = machine.hidden.per_feature(lambda part: not part.discrete)
            variances = jnp.where(real, hidden_moments(machine.hidden, data_inputs).var, 1)
        # Unlike `abs`, this has no slope at 0.
        sizes = (jnp.sign(weights) * weights).sum(0) * variances**0.5
        terms = sizes, (weights**2).sum(0) * variances / 2, sizes**2 / (2 * len(weights))
        pairs = zip(self, terms, strict=True)
        return jnp.asarray(sum(x * term.sum() for x, term in pairs if x is not None))


class Objective(NamedTuple):
    input_parts: int  # how many of the visible parts are inputs
    # The factors of sums that are done exactly, in place of a phase.
    enumerated_share: float  # over the outputs, for each row's inputs
    exact_share: float = 0.0  # over everything

    def gradient(self, machine: Flat, phases: list[Phase], penalty: Penalty) -> Flat:
        """With respect to the plain machine. The first phase is the data."""

        def loss(machine: Flat, inputs: list[Array]) -> Array:
            total = sum(
                (phase.factor * machine.free_energy(phase.features, own)).mean()
                for phase, own in zip(phases, inputs, strict=True)
            )
            if self.enumerated_share:
                log_sum = self._log_sum_over_outputs(machine, phases[0].features, inputs[0])
                total += self.enumerated_share * log_sum.mean()
            if self.exact_share:
                total += self.exact_share * log_z(machine)
            if penalty.active:
                total += penalty.of(machine, inputs[0])
            return jnp.asarray(total)

        phases = [Phase._make([*devices.spread(x[:2]), x.factor]) for x in phases]
        # The inputs are known already, and one product takes all their gradients to the weights.
        direct, by_inputs = jax.grad(loss, (0, 1))(machine, [phase.inputs for phase in phases])
        features = jnp.concatenate([phase.features for phase in phases])
        indirect = feature_product(
            machine.visible, features, jnp.concatenate(by_inputs), transposed=True
        )
        return direct._replace(weights=direct.weights + indirect)

    def _log_sum_over_outputs(self, machine: Flat, features: Array, inputs: Array) -> Array:
        """ln Σ_y exp(−F(x, y)) for each row's x."""
        head, tail = machine.divided(self.input_parts)
        x, y = jnp.split(features, [head.visible.size], axis=1)
        candidates = all_features(tail.visible).astype(features.dtype)
        cgf = tail.hidden.cgf_of_sums(inputs - dot(y, tail.weights), dot(candidates, tail.weights))
        log_weights = cgf - tail.visible.potential(candidates)
        return jax.nn.logsumexp(log_weights, 1) - head.visible.potential(x)
