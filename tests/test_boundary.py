"""What is compiled, chunked or remembered on the way into JAX changes no result."""

import gc
import weakref

import jax
import numpy as np
import pytest
from scipy.special import expit

import boltzfield as bf
from exact import random_layer, random_rbm


@pytest.mark.parametrize("visible", [(bf.Binary, (300,)), (bf.Potts, (60, 5))])
def test_many_rows_and_few_give_the_definition(visible):
    rng = np.random.default_rng(0)
    layers = random_layer(visible[0], rng, visible[1]), random_layer(bf.Binary, rng, (200,))
    rbm = random_rbm(*layers, scale=0.1).astype(np.float32)
    v = rbm.visible.sample(np.zeros((6001, *visible[1])), rng)
    features = np.eye(5)[v].reshape(len(v), -1) if visible[0] is bf.Potts else v.astype(float)
    inputs = features @ rbm.matrix + rbm.hidden.theta
    expected = -features @ rbm.visible.theta.ravel() - np.logaddexp(0, inputs).sum(1)
    for count in (3, 6001):
        np.testing.assert_allclose(rbm.free_energy(v[:count]), expected[:count], rtol=2e-6)
        np.testing.assert_allclose(rbm.hidden_mean(v[:count]), expit(inputs[:count]), atol=2e-6)


def test_under_a_callers_jit_many_rows_need_not_be_bits():
    rbm = bf.BinaryRBM(np.zeros(300), np.zeros(200), np.full((300, 200), 0.01)).astype(np.float32)
    means = jax.jit(rbm.hidden_mean)(np.full((2000, 300), 0.25, np.float32))
    np.testing.assert_allclose(means, expit(0.75), rtol=1e-5)


def test_a_used_model_can_be_forgotten():
    machine = bf.ThreeLayerRBM.from_patterns(np.ones((1, 3)), np.ones((1, 2)))
    bf.predict(machine, [1, 1, 1])
    references = weakref.ref(machine), weakref.ref(machine.free())
    del machine
    gc.collect()
    assert [reference() for reference in references] == [None, None]


def test_a_model_with_arrays_that_change_is_read_anew():
    machine = jax.tree.map(
        np.copy, bf.ThreeLayerRBM.from_patterns(np.ones((1, 3)), np.ones((1, 2)))
    )
    assert (bf.predict(machine, [1, 1, 1]).values == 1).all()
    machine.output_weights[:] *= -1
    assert (bf.predict(machine, [1, 1, 1]).values == -1).all()


def test_a_fold_with_other_rows_compiles_nothing(caplog):
    x = np.random.default_rng(0).random((300, 20)) < 0.3
    options = {"hidden": 30, "updates": 50, "seed": 0}
    with jax.log_compiles():
        bf.train(x, **options).model.free_energy(x)
        assert "run_updates" in caplog.text
        caplog.clear()
        bf.train(x[:287], **options).model.free_energy(x[:287])
    assert "Compiling" not in caplog.text
