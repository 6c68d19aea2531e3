import itertools
import pickle
import tracemalloc

import joblib
import numpy as np
import pytest
from scipy.special import softmax

import boltzfield as bf

ORTHOGONAL = {"inputs": "orthogonal"}
CORRELATED = {"N": 2000, "P": 200, "T": 0.5, "inputs": "correlated", "overlaps": (0.3, 0.6)}

# Independent Glauber simulations: the setting; n and C; m and q, each as (mean, error, theory).
PUBLISHED = [
    ({"N": 2000, "P": 1000, "T": 0.5}, 1, 1, (0.834, 0.006, 0.8244), (0.884, 0.002, 0.8819)),
    ({"N": 2000, "P": 2000, "T": 1.0}, 1, 1, (0.553, 0.006, 0.5513), (0.705, 0.003, 0.7081)),
    ({"N": 2000, "P": 100, "T": 0.4, "flip": 0.4}, 0.2, 1,
     (0.9792, 0.0009, 0.9783), (0.9619, 0.0013, 0.9605)),
    ({"N": 2000, "P": 400, "T": 1.2, "flip": 0.35}, 0.3, 1,
     (0.331, 0.008, 0.3356), (0.411, 0.003, 0.4072)),
    ({"N": 2048, "P": 410, "T": 0.6, "flip": 0.25, **ORTHOGONAL}, 0.5, 0.75,
     (0.807, 0.008, 0.8205), (0.799, 0.004, 0.8049)),
    ({"N": 2048, "P": 1024, "T": 0.7, **ORTHOGONAL}, 1, 0,
     (0.9499, 0.0008, 0.9492), (0.9217, 0.0008, 0.9212)),
    ({"N": 1000, "K": 2000, "P": 400, "T": 1.2, "flip": 0.1}, 0.8, 1,
     (0.755, 0.011, 0.7512), (0.758, 0.004, 0.7555)),
    ({"N": 3000, "K": 1500, "P": 600, "T": 0.6, "flip": 0.3}, 0.4, 1,
     (0.527, 0.007, 0.5260), (0.606, 0.003, 0.6016)),
    ({"N": 1000, "P": 80, "T": 0.7, "mode": "free"}, None, None,
     (0.9853, 0.0003, 0.9854), (0.9714, 0.0005, 0.9716)),
]  # fmt: skip
BRIEF = {"warmup": 50, "sweeps": 50, "seed": 0}


def agrees(average, value, error=0.0):
    return abs(average.value - value) <= 5 * np.hypot(average.error, error) + 1e-12


@pytest.mark.parametrize(("setting", "n", "C", "m", "q"), PUBLISHED)
def test_known_results_are_reproduced(setting, n, C, m, q):
    result = bf.simulate(**setting, **BRIEF)
    assert result.settled
    for name, (mean, error, expected) in {"m": m, "q": q}.items():
        assert getattr(result.theory, name) == pytest.approx(expected, abs=5e-5)
        assert agrees(getattr(result, name), mean, error)
        assert getattr(result, name).error < 3 * error
    assert agrees(result.p, result.theory.p)
    assert agrees(result.energy, result.theory.energy)
    if n is not None:
        assert agrees(result.n, n)
        assert agrees(result.C, C * (1 - 1 / setting["P"]))


def test_correlated_inputs_need_the_theory_of_their_weights():
    binary = bf.simulate(**CORRELATED, **BRIEF)
    assert all(map(agrees, binary.magnetisations, binary.theory.m))
    assert binary.row()["m2_theory"] == pytest.approx(0.985, abs=0.001)
    gaussian = bf.simulate(**CORRELATED, weights="gaussian", **BRIEF)
    assert gaussian.theory.m == pytest.approx(0.3605, abs=0.001)
    assert agrees(gaussian.m, gaussian.theory.m)
    assert agrees(gaussian.C, 3.6)


def test_a_tiny_machine_matches_enumeration_of_disorder_and_states():
    N, K, T = 3, 2, 0.9
    outputs = np.array(list(itertools.product([-1, 1], repeat=K)))
    m, q = [], []
    # The first pattern and the input are all +1, which is no loss by symmetry.
    for xi, eta in itertools.product(itertools.product([-1, 1], repeat=N), outputs):
        inputs = np.array([N + outputs.sum(axis=1), sum(xi) + outputs @ eta])
        means = softmax(np.sum(inputs**2, axis=0) / (2 * N * T)) @ outputs
        m.append(means.mean())
        q.append(np.mean(means**2))
    result = bf.simulate(N, 2, K, T=T, samples=400, **BRIEF)
    assert agrees(result.m, np.mean(m))
    assert agrees(result.q, np.mean(q))


def test_parallel_dynamics_reaches_the_same_state():
    result = bf.simulate(1000, 100, T=1.2, dynamics="parallel", time_scale=2, **BRIEF)
    assert agrees(result.m, result.theory.m)


def test_an_opposing_input_is_resisted_only_when_weak():
    for flip, branch in ((0.55, "reversed"), (0.9, "single")):
        result = bf.simulate(1000, 10, T=0.4, flip=flip, **BRIEF)
        assert result.theory.branch == branch
        assert agrees(result.m, result.theory.m, 1 / 1000)


def test_the_two_layer_machine_loses_the_pattern_above_capacity():
    below, above = (bf.simulate(1000, P, 0, T=0, flip=0.1, seed=0) for P in (50, 300))
    assert (below.theory.branch, above.theory.branch) == ("retrieval", "glass")
    assert below.m.value > 0.999
    assert above.m.value < 0.4
    assert above.settled


def test_a_run_that_is_too_short_says_so():
    with pytest.warns(bf.ReliabilityWarning, match="still changing"):
        assert not bf.simulate(4000, 800, 0, T=0.4, warmup=0, sweeps=20, seed=0).settled


def test_one_seed_gives_one_result_however_the_work_is_spread():
    setting = {"N": 200, "P": 30, "T": 0.8, "samples": 4, "warmup": 10, "sweeps": 10}
    first = bf.simulate(**setting, workers=1)
    assert bf.simulate(**setting).row() != first.row()
    assert bf.simulate(**setting, seed=first.seed, workers=3).row() == first.row()
    with joblib.parallel_config(backend="loky"):
        assert bf.simulate(**setting, seed=first.seed, workers=2).row() == first.row()

    table = bf.simulate_grid(**setting | {"T": [0.5, 0.8], "P": [30, 40]}, seed=first.seed)
    assert len(table) == 4
    assert table.set_index(["T", "P"], drop=False).loc[0.8, 30].to_dict() == first.row()


def test_a_large_machine_takes_one_bit_a_weight_and_does_not_wrap():
    bf.simulate(40_000, 1, T=0, samples=1)  # Compiling takes memory of its own.
    tracemalloc.start()
    result = bf.simulate(50_000, 4000, T=0, samples=1, seed=0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.5 * 50_000 * 4000 / 8
    assert result.m.value == pytest.approx(result.theory.m, abs=1e-3)
    assert len(pickle.dumps(result.setting)) < 1000


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"T": -1}, "T must be at least 0"),
        ({"P": 0}, "P must be at least 1"),
        ({"N": 10.5}, "whole number"),
        ({"flip": 2}, "flip must be at most 1"),
        ({"N": 10**8, "P": 10**7}, "GB"),
        ({"P": 200, **ORTHOGONAL}, "orthogonal"),
        ({"overlaps": (0.9, 0.9), **ORTHOGONAL}, "sum to at most 1"),
        ({"inputs": "correlated"}, "need their overlaps"),
        ({"mode": "free", **ORTHOGONAL}, "clamped"),
        ({"samples": 0}, "samples"),
        ({"workers": 0}, "workers"),
    ],
)
def test_refusals(change, message):
    with pytest.raises(bf.InputError, match=message):
        bf.simulate(**{"N": 100, "P": 5, "T": 0.5, **change})
