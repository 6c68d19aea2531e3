"""The boundary between users' NumPy arrays and compiled JAX code."""

import dataclasses
import functools
import math
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any, Self, TypeVar
from weakref import WeakKeyDictionary

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from boltzfield import checks, devices
from boltzfield.errors import InputError
from boltzfield.memory import aligned_copy

# A NumPy array, or a JAX one under the caller's own jit, vmap or grad.
Values = Any
Result = TypeVar("Result")

# The metadata of a field that JAX transformations carry along untouched.
STATIC = {"static": True}

# XLA would use only half of an AVX-512 register.
_COMPILER_OPTIONS: Any = {"xla_cpu_prefer_vector_width": 512}


class Tree:
    """Makes a frozen dataclass a pytree. JAX rebuilds it without the checks of its constructor."""

    def __init_subclass__(cls) -> None:
        jax.tree_util.register_pytree_with_keys(cls, cls._flatten, cls._unflatten)

    def _flatten(self) -> tuple[list[Any], tuple[Any, ...]]:
        moving, static = _fields(type(self))
        children = [(jax.tree_util.GetAttrKey(name), getattr(self, name)) for name in moving]
        return children, tuple(getattr(self, name) for name in static)

    @classmethod
    def _unflatten(cls, static_values: Any, children: Any) -> Self:
        moving, static = _fields(cls)
        tree = object.__new__(cls)
        vars(tree).update(zip(moving + static, (*children, *static_values), strict=True))
        return tree

    def unchecked(self, **changes: Any) -> Self:
        """A copy with some fields replaced by values that are known to be valid."""
        tree = object.__new__(type(self))
        vars(tree).update(vars(self) | changes)
        return tree

    @property
    def dtype(self) -> np.dtype:
        return jax.tree.leaves(self)[0].dtype

    def astype(self, dtype: Any) -> Self:
        return jax.tree.map(lambda leaf: frozen(leaf, dtype), self)


def _field_names(cls: Any) -> tuple[tuple[str, ...], tuple[str, ...]]:
    fields = dataclasses.fields(cls)
    static = tuple(field.name for field in fields if field.metadata == STATIC)
    return tuple(field.name for field in fields if field.name not in static), static


_fields: Callable[..., tuple[tuple[str, ...], tuple[str, ...]]] = functools.cache(_field_names)


def remembered(function: Callable[[Any], Result]) -> Callable[[Any], Result]:
    """Keeps function(model) for as long as the model lives, if none of its arrays can change."""
    results: WeakKeyDictionary[Any, Result] = WeakKeyDictionary()

    @functools.wraps(function)
    def recall(model: Any) -> Result:
        if model in results:
            return results[model]
        result, leaves = function(model), jax.tree.leaves(model)
        if all(isinstance(leaf, np.ndarray) and not leaf.flags.writeable for leaf in leaves):
            results[model] = result
        return result

    return recall


def traced(*trees: Any) -> bool:
    return any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(trees))


def compiled(function: Callable[..., Any], static_argnums: Any = ()) -> Callable[..., Any]:
    """`jax.jit` with our options, which only the outermost compiled function may carry."""
    inner = jax.jit(function, static_argnums=static_argnums)
    outer = jax.jit(function, static_argnums=static_argnums, compiler_options=_COMPILER_OPTIONS)

    @functools.wraps(function)
    def run(*arguments: Any, **named: Any) -> Any:
        return (inner if traced(arguments, named) else outer)(*arguments, **named)

    return run


def parameter(name: str, value: Any) -> Values:
    """A checked parameter that the caller can no longer change. A lone Python number stays one."""
    if traced(value):
        return jnp.asarray(value)
    array = checks.finite_numbers(name, value)
    return value if type(value) in (int, float) else aligned_copy(array, array.dtype)


def common_dtype(*trees: Any) -> np.dtype:
    """float32 if every floating-point array is that narrow, and otherwise float64."""
    dtypes = [leaf.dtype for leaf in jax.tree.leaves(trees) if hasattr(leaf, "dtype")]
    sizes = [dtype.itemsize for dtype in dtypes if jnp.issubdtype(dtype, jnp.floating)]
    return np.dtype(np.float32 if sizes and max(sizes) <= 4 else np.float64)


def frozen(values: Any, dtype: Any) -> Values:
    if traced(values):
        return values.astype(jax.dtypes.canonicalize_dtype(dtype))
    array = np.asarray(values)
    array = array.view() if array.dtype == dtype else aligned_copy(array, dtype)
    array.flags.writeable = False
    return array


def working_dtype(dtype: Any) -> np.dtype:
    name = dtype if isinstance(dtype, str) else getattr(dtype, "__name__", str(dtype))
    return np.dtype(checks.one_of("dtype", name, ("float32", "float64")))


def precision(dtype: Any) -> AbstractContextManager[Any]:
    """Outside this context JAX rounds float64 to float32, silently."""
    return jax.enable_x64(np.dtype(dtype) == np.float64)


def dot(left: Array, right: Array) -> Array:
    # By default a GPU keeps only 10 bits of each float32 factor. A CPU keeps all of them anyway,
    # and "highest" only slows its products with a vector.
    on_cpu = jax.default_backend() == "cpu"
    return jnp.matmul(left, right, precision="default" if on_cpu else "highest")


def random_key(seed: Any) -> Array:
    if isinstance(seed, Array) and jnp.issubdtype(seed.dtype, jax.dtypes.prng_key):
        return seed
    words: Values = checks.generator(seed).integers(2**32, size=2, dtype=np.uint32)
    if not devices.one_cpu():
        return jax.random.wrap_key_data(words, impl="threefry2x32")

    from boltzfield.kernels.keys import KERNEL_KEYS

    return jax.random.wrap_key_data(words, impl=KERNEL_KEYS)


def batch(name: str, values: Any, shape: tuple[int, ...]) -> Values:
    """`values` as an array whose last axes are `shape`. They may come flattened to one."""
    array = jnp.asarray(values) if traced(values) else checks.numbers(name, values)
    if not shape or array.shape[-len(shape) :] == shape:
        return array
    if array.shape[-1:] != (math.prod(shape),):
        raise shape_error(name, array.shape, shape)
    return array.reshape(array.shape[:-1] + shape)


def shape_error(name: str, found: tuple[int, ...], row: tuple[int, ...]) -> InputError:
    return InputError(
        f"{name} has the shape {found}, but the model needs "
        f"({', '.join(['rows', *map(str, row)])}); give one value per unit in each row"
    )
