"""A type of JAX key whose draws come from the Philox kernel.

JAX's own generators are unrolled into every loop that draws, which doubles the time to compile.
"""

import math

import jax
import jax.numpy as jnp
from jax import Array
from jax.extend.random import define_prng_impl

from boltzfield.kernels.calls import random_words

# Stream 0 is that of the sweeps.
_BITS, _SPLIT, _FOLD = 1, 2, 3


def _bits(key: Array, width: int, shape: tuple[int, ...]) -> Array:
    shape = (*shape, 2) if width == 64 else shape
    words = random_words(key, 0, _BITS, math.prod(shape)).reshape(shape)
    if width == 64:
        return jax.lax.bitcast_convert_type(words, jnp.uint64)
    return words.astype(f"uint{width}")


def _split(key: Array, shape: tuple[int, ...]) -> Array:
    return random_words(key, 0, _SPLIT, 2 * math.prod(shape)).reshape(*shape, 2)


KERNEL_KEYS = define_prng_impl(
    key_shape=(2,),
    seed=lambda number: random_words(jnp.zeros(2, jnp.uint32), number, _FOLD, 2),
    split=_split,
    random_bits=_bits,
    fold_in=lambda key, number: random_words(key, number, _FOLD, 2),
    name="boltzfield",
    tag="bf",
)
