"""What every layer offers, and the few formulae that each type supplies for it.

Users see *states*, with a Potts site as its category's code. Weights act on *features*, which are
the states with each Potts site spread over one 0/1 entry per category. *Inputs* have the features'
shape. A unit with the input I has the law exp(−U(x) + I·x − Γ(I)).
"""

import dataclasses
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from boltzfield import batching, boundary
from boltzfield.boundary import Tree, Values
from boltzfield.errors import InputError
from boltzfield.layers.support import REAL_LINE, Support
from boltzfield.stream import chunks


class Layer(Tree, ABC):
    """Independent units. Methods take any number of batch axes before the layer's own."""

    theta: Values

    @property
    @abstractmethod
    def shape(self) -> tuple[int, ...]:
        """The shape of one row of inputs, or of features."""

    @property
    def state_shape(self) -> tuple[int, ...]:
        return self.shape

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def sites(self) -> int:
        return math.prod(self.state_shape)

    @property
    @abstractmethod
    def parts(self) -> tuple["Units", ...]:
        """The layers of one type each that make up this one."""

    @property
    def discrete(self) -> bool:
        return all(part.support.step for part in self.parts)

    @property
    def state_count(self) -> float:
        """The number of states of the whole layer; infinite past the range of a float."""
        bits = sum(part.sites * math.log2(part.support.size) for part in self.parts)
        return math.prod(p.support.size**p.sites for p in self.parts) if bits < 1000 else math.inf

    def energy(self, x: Any) -> Values:
        """U(x), summed over units."""
        return batching.evaluate(_energy, self, self.argument("x", x))

    def cgf(self, inputs: Any) -> Values:
        """Each unit's cumulant generating function Γ."""
        return self._per_unit(type(self)._cgf, inputs)

    def mean(self, inputs: Any) -> Values:
        """Each unit's mean; for Potts units, each category's probability."""
        return self._per_unit(type(self)._mean, inputs)

    def var(self, inputs: Any) -> Values:
        """Each unit's variance; for Potts units, that of each category's indicator."""
        return self._per_unit(type(self)._var, inputs)

    def mode(self, inputs: Any) -> Values:
        """Each unit's most probable state; the lowest of them, in a tie."""
        return self._per_unit(type(self)._mode, inputs)

    def sample(self, inputs: Any, seed: Any = None) -> Values:
        """An exact draw of each unit. Under `jit`, give a `jax.random.key` as the seed."""
        if seed is None and boundary.traced(self, inputs):
            raise InputError("under jit every call would draw the same; give seed=jax.random.key")
        return self._per_unit(_sample, inputs, boundary.random_key(seed))

    def _per_unit(self, formula: Callable[..., Array], inputs: Any, key: Any = None) -> Values:
        if np.isscalar(inputs):
            inputs = np.full(self.shape, inputs)
        inputs = boundary.batch("inputs", inputs, self.shape)
        if not boundary.traced(inputs) and not np.isfinite(inputs).all():
            raise InputError("inputs must be finite, but hold NaN or an infinity")
        return batching.evaluate(formula, self, (inputs, len(self.shape)), key=key)

    def argument(self, name: str, states: Any) -> tuple[Values, int]:
        """Checked states for `batching.evaluate`. Off a continuous support the energy is +∞."""
        states = boundary.batch(name, states, self.state_shape)
        if not boundary.traced(states):
            rows = states.reshape(-1, self.sites)
            if rows.dtype.kind == "f" and np.isnan(rows).any():
                raise InputError(f"{name} holds NaN; complete its rows first, with impute")
            self.check(name, rows, widen=lambda support: support if support.step else REAL_LINE)
        return states, len(self.state_shape)

    def check(
        self,
        name: str,
        rows: Any,
        columns: Sequence[str] | None = None,
        widen: Callable[[Support], Support] = lambda same: same,
    ) -> None:
        """Refuse (rows, sites) states that hold a value which their unit cannot take."""
        for some, chunk in chunks(rows):
            start = 0
            for part in self.parts:
                support, block = widen(part.support), chunk[:, start : start + part.sites]
                if (outside := support.excludes(block)).any():
                    row, site = divmod(int(outside.argmax()), part.sites)
                    raise InputError(
                        f"{name} holds {block[row, site]:g} in row {some.start + row + 1}, column "
                        f"{columns[start + site] if columns else start + site + 1}, but "
                        f"{type(part).__name__} units take only {support}; correct the value, or "
                        "use another unit type"
                    )
                start += part.sites

    # The rest is for compiled code, and checks nothing.

    def features(self, states: Array) -> Array:
        return states

    def states(self, features: Array) -> Array:
        return features

    def cgf_of_sums(self, left: Array, right: Array) -> Array:
        """Γ summed over units, for each row of `left` (first axis) plus each row of `right`."""
        return self._cgf(left[:, None] + right).reshape(len(left), len(right), -1).sum(-1)

    @abstractmethod
    def potential(self, features: Array) -> Array:
        """U, summed over units."""

    @abstractmethod
    def draw(self, key: Array, inputs: Array) -> Array:
        """The features of one exact draw."""

    @abstractmethod
    def shifted(self, inputs: Values) -> Self:
        """The layer that has absorbed constant inputs into its fields."""

    @abstractmethod
    def _cgf(self, inputs: Array) -> Array: ...

    @abstractmethod
    def _mean(self, inputs: Array) -> Array: ...

    @abstractmethod
    def _var(self, inputs: Array) -> Array: ...

    @abstractmethod
    def _mode(self, inputs: Array) -> Array: ...


def _energy(layer: Layer, states: Array) -> Array:
    return layer.potential(layer.features(states))


def _sample(layer: Layer, inputs: Array, key: Array) -> Array:
    return layer.states(layer.draw(key, inputs))


class Units(Layer):
    """A layer of one type: a frozen dataclass whose fields are its parameters, all of one shape."""

    # What a parameter's role (its name up to "_") multiplies: x, x², or neither.
    POWERS: ClassVar = {"theta": 1, "delta": 1, "gamma": 2, "eta": 0, "xi": 0}

    def __post_init__(self) -> None:
        given = {name: boundary.parameter(name, value) for name, value in vars(self).items()}
        dtype = boundary.common_dtype(given)
        shapes = {name: np.shape(value) for name, value in given.items()}
        try:
            shape = np.broadcast_shapes(*shapes.values())
        except ValueError:
            raise InputError(f"a layer's parameters must share one shape: {shapes}") from None
        if 0 in shape:
            raise InputError(f"a layer needs at least one unit, but its shape is {shape}")
        for name, value in given.items():
            if boundary.traced(value):
                vars(self)[name] = jnp.broadcast_to(boundary.frozen(value, dtype), shape)
                continue
            if role(name) == "gamma" and not np.all(value):
                raise InputError(f"{name} must not be 0, or the unit has no distribution")
            if name == "eta" and np.max(np.abs(value)) >= 1:
                raise InputError("eta must lie strictly between -1 and 1; xReLU has no such bound")
            vars(self)[name] = boundary.frozen(np.full(shape, value, dtype), dtype)

    @property
    def shape(self) -> tuple[int, ...]:
        return next(iter(vars(self).values())).shape

    @property
    def support(self) -> Support:
        return REAL_LINE

    @property
    def parts(self) -> tuple["Units", ...]:
        return (self,)

    @property
    def parameters(self) -> dict[str, Values]:
        return vars(self).copy()

    @classmethod
    def parameter_names(cls: Any) -> tuple[str, ...]:
        return tuple(field.name for field in dataclasses.fields(cls))

    @classmethod
    def neutral(cls, shape: tuple[int, ...]) -> Self:
        """Units with no field and no skew, and γ = 1."""
        return cls(*(np.full(shape, float(role(n) == "gamma")) for n in cls.parameter_names()))

    @classmethod
    def matching(cls, mean: np.ndarray, var: np.ndarray) -> Self:
        """Units that by themselves have about these moments, which lie inside the support."""
        values = {"theta": mean / var, "gamma": 1 / var}
        return cls(*(values.get(role(name), 0.0) for name in cls.parameter_names()))

    def curvatures(self) -> tuple[Values, Values]:
        """U″ far above 0 and far below it; infinite where the unit cannot go."""
        return math.inf, math.inf

    def shifted(self, inputs: Values) -> Self:
        fields = {name: x + inputs for name, x in vars(self).items() if role(name) == "theta"}
        return self.unchecked(**fields)

    def measured_in(self, unit: Values) -> Self:
        """The same continuous units, with x / unit as their variable."""
        scaled = {name: x * unit ** self.POWERS[role(name)] for name, x in vars(self).items()}
        return self.unchecked(**scaled)

    def tempered(self, beta: float) -> Self:
        """The units whose energy is β times this one."""
        energetic = (name for name in vars(self) if self.POWERS[role(name)])
        return self.unchecked(**{name: beta * getattr(self, name) for name in energetic})

    def natural(self) -> "Units":
        """The same units, in parameters in which the energy is linear."""
        curvatures = {name: abs(x) for name, x in vars(self).items() if role(name) == "gamma"}
        return self.unchecked(**curvatures)

    def potential(self, features: Array) -> Array:
        return self._energies(features).sum(range(-len(self.shape), 0))

    def _energies(self, features: Array) -> Array:
        return -self.theta * features


def role(parameter: str) -> str:
    return parameter.partition("_")[0]


def open_uniform(key: Array, shape: tuple[int, ...], dtype: Any) -> Array:
    """Uniform draws that are never 0 or 1."""
    return jax.random.uniform(key, shape, dtype) + jnp.finfo(dtype).eps / 2
