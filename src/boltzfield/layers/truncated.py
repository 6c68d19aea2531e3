"""The excess e ≥ 0 of a standard normal over a bound a, with density ∝ exp(−e²/2 − ae).

Textbook formulae cancel and then underflow as a grows, so large bounds have their own.
"""

import math

import jax
import jax.numpy as jnp
from jax import Array
from jax.scipy.special import erfc, ndtri

_LOG_ROOT_2PI = math.log(2 * math.pi) / 2
# By the bytes of a float: past which bound a continued fraction serves, and its length.
_FRACTION_FOR_MASS = {4: (6.0, 5), 8: (12.0, 12)}
_FRACTION_FOR_MOMENTS = {4: (2.0, 20), 8: (4.0, 32)}


@jax.custom_jvp
def log_mass(a: Array) -> Array:
    """ln ∫ exp(−e²/2 − ae) de: the logarithm of Mills's ratio."""
    limit, terms = _FRACTION_FOR_MASS[a.dtype.itemsize]
    far, near_a, far_a = _split(a, limit)
    near = near_a**2 / 2 + _LOG_ROOT_2PI
    return jnp.where(far, 0, near) + jnp.log(
        jnp.where(far, 1 / (far_a + _continued_fraction(far_a, terms)[0]), _tail(near_a))
    )


log_mass.defjvps(lambda tangent, _, a: -tangent * moments(a)[0])


def moments(a: Array) -> tuple[Array, Array]:
    """The mean and the variance of the excess."""
    limit, terms = _FRACTION_FOR_MOMENTS[a.dtype.itemsize]
    far, near_a, far_a = _split(a, limit)
    hazard = jnp.exp(-(near_a**2) / 2 - _LOG_ROOT_2PI) / _tail(near_a)
    first, second = _continued_fraction(far_a, terms)
    mean = jnp.where(far, first, hazard - near_a)
    return mean, jnp.where(far, first * (second - first), 1 - hazard * mean)


def quantile(a: Array, survival: Array) -> Array:
    """The excess that is exceeded with the probability `survival`."""
    limit = 8.0 if a.dtype == jnp.float32 else 30.0
    near_a, far_a = jnp.minimum(a, limit), jnp.maximum(a, limit)
    near = -ndtri(survival * _tail(near_a)) - near_a
    # Past the limit the hazard is linear in e, but for a term of order a⁻⁶.
    y = far_a**-2
    rate, slope = 1 + y * (1 - y * (2 - 10 * y)), y * (1 - y * (1 - 6 * y))
    wait = -jnp.log(survival)
    far = 2 * wait / (far_a * (rate + jnp.sqrt(rate**2 + 2 * slope * wait)))
    return jnp.where(a > limit, far, jnp.maximum(near, 0))


def _split(a: Array, limit: float) -> tuple[Array, Array, Array]:
    """Where the continued fraction serves, and a safe argument for each formula."""
    far = a > limit
    return far, jnp.where(far, limit, a), jnp.where(far, a, limit)


def _tail(a: Array) -> Array:
    return erfc(a * math.sqrt(0.5)) / 2


def _continued_fraction(a: Array, terms: int) -> tuple[Array, Array]:
    """T₁ and T₂ of Laplace's T_k = k/(a + T_{k+1}). They are E[e] and E[e²]/E[e].

    Writing T_k = k·D_{k+1}/(a·D_k) leaves a recurrence of positive terms with no division.
    """
    y = a**-2
    current = following = jnp.ones_like(a)
    for k in range(terms, 2, -1):
        current, following = current + k * y * following, current
    return current / (a * (current + 2 * y * following)), 2 * following / (a * current)
