"""ln(1 + eˣ), alone and summed over units."""

import math

import jax
import jax.numpy as jnp
from jax import Array
from jax.nn import sigmoid

# By the bytes of a float: how many factors share one logarithm.
_FACTORS = {4: 8, 8: 16}
# Columns are padded to a multiple of this, so that each group of them fills whole vectors.
_COLUMNS = 128


@jax.custom_jvp
def softplus(x: Array) -> Array:
    """Its derivative costs one exponential, where that of `logaddexp` costs three."""
    return jnp.maximum(x, 0) + jnp.log1p(jnp.exp(-jnp.abs(x)))


softplus.defjvps(lambda tangent, _, x: tangent * sigmoid(x))


def _term_by_term(left: Array, right: Array) -> Array:
    return softplus(left[:, None] + right).sum(-1)


@jax.custom_jvp
def softplus_of_sums(left: Array, right: Array) -> Array:
    """Σ softplus(a + b) over the columns, for each row a of `left` and each row b of `right`.

    As e^(a + b) = eᵃ·eᵇ, a term costs two multiplications, unless their products could overflow.
    """
    if left.shape[1] < _COLUMNS / 2:
        return _term_by_term(left, right)
    factors = _FACTORS[left.dtype.itemsize]

    def grouped(rows: Array, fill: float) -> Array:
        padding = (0, 0), (0, -rows.shape[1] % _COLUMNS)
        return jnp.pad(rows, padding, constant_values=fill).reshape(len(rows), factors, -1)

    def by_products(left: Array, right: Array) -> Array:
        a = grouped(left, -math.inf)
        smaller = jnp.exp(-jnp.abs(a))
        # XLA would otherwise repeat the exponentials for every pair.
        off, on, odds = jax.lax.optimization_barrier(
            (jnp.where(a > 0, smaller, 1), jnp.where(a > 0, 1, smaller), jnp.exp(grouped(right, 0)))
        )
        products = (off[:, None] + on[:, None] * odds).prod(2)
        return jnp.maximum(left, 0).sum(1)[:, None] + jnp.log(products).sum(-1)

    safe = jnp.abs(grouped(right, 0)).sum(1).max() < 0.7 * math.log(jnp.finfo(left.dtype).max)
    return jax.lax.cond(safe, by_products, _term_by_term, left, right)


softplus_of_sums.defjvp(lambda rows, tangents: jax.jvp(_term_by_term, rows, tangents))
