"""What `test_devices.py` runs in other processes: python on_devices.py [COORDINATOR COUNT RANK]."""

import json
import sys

import jax
import numpy as np


def held_out_likelihood(seed):
    import boltzfield as bf

    rng = np.random.default_rng(0)
    x = (np.arange(12) % 3 == rng.integers(3, size=(3000, 1))) ^ (rng.random((3000, 12)) < 0.1)
    model = bf.train(x[:2000], hidden=4, method="pcd", updates=400, batch_size=249, seed=seed).model
    return bf.log_likelihood(model, x[2000:]).value


if __name__ == "__main__":
    if sys.argv[1:]:
        jax.distributed.initialize(
            sys.argv[1], *map(int, sys.argv[2:]), cluster_detection_method="deactivate"
        )

    import boltzfield as bf
    from boltzfield.models.flat import Flat
    from boltzfield.sampling.gibbs import advance
    from exact import Exact, random_rbm

    rbm = random_rbm(bf.Potts, bf.Binary)
    samples = bf.sample(rbm, 30_001, 20, seed=0)
    Exact(rbm).assert_sampled(samples.visible, samples.hidden)
    hidden = np.zeros((1200, rbm.hidden.size), np.float32)
    code = jax.jit(advance).lower(Flat.of(rbm).astype(np.float32), hidden, jax.random.key(0), 1)
    shared = f"f32[{1200 // jax.device_count()},{rbm.hidden.size}]" in code.compile().as_text()
    print(
        json.dumps([jax.device_count(), shared, held_out_likelihood(None if sys.argv[1:] else 0)])
    )
