"""Sharing rows among all the devices that JAX sees, in one process or in several.

Every process runs the same program on the same values. Compiled code spreads its rows and gathers
its results, so nothing outside it needs to know.
"""

from typing import Any

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from boltzfield import checks


def one_cpu() -> bool:
    """Whether the CPU kernels can serve."""
    return jax.default_backend() == "cpu" and jax.device_count() == 1


def spread(tree: Any) -> Any:
    """Under `jit`: each array with its rows shared out."""
    return _placed(tree, PartitionSpec("rows"))


def gathered(tree: Any) -> Any:
    """Under `jit`: each array whole, on every device."""
    return _placed(tree, PartitionSpec())


def generator(seed: Any) -> np.random.Generator:
    """Fresh entropy too must be the same in all processes."""
    if seed is None and jax.process_count() > 1:
        from jax.experimental.multihost_utils import broadcast_one_to_all

        words = np.random.default_rng().integers(2**32, size=4, dtype=np.uint32)
        return np.random.default_rng(np.asarray(broadcast_one_to_all(words)))
    return checks.generator(seed)


def _placed(tree: Any, spec: PartitionSpec) -> Any:
    if jax.device_count() == 1:
        return tree
    return jax.lax.with_sharding_constraint(tree, NamedSharding(Mesh(jax.devices(), "rows"), spec))
