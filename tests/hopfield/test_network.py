import numpy as np
import pytest

import boltzfield as bf
from boltzfield import hopfield


def signs(*shape, seed=0):
    return np.random.default_rng(seed).choice([-1, 1], shape).astype(np.int8)


def corrupted(patterns, share):
    return np.where(np.random.default_rng(1).random(patterns.shape) < share, -patterns, patterns)


@pytest.mark.parametrize("P", [1, 31, 32, 33, 200])
@pytest.mark.parametrize("real", [False, True])
def test_a_cold_recall_ends_in_a_minimum_of_the_dense_energy(P, real):
    rng = np.random.default_rng(P)
    patterns = rng.normal(size=(P, 301)) if real else signs(P, 301)
    field, probes = rng.normal(0, 0.1, 301), signs(7, 301, seed=1)
    network = bf.Hopfield(patterns, field=field, strength=1.5, offset=2)
    result = network.recall(probes, seed=0)

    J = 1.5 * patterns.T.astype(float) @ patterns / 301
    s = result.states
    assert result.at_rest.all()
    assert (s * (s @ (J - np.diag(np.diag(J))) + field) >= 0).all()
    np.testing.assert_allclose(result.energy, 2 - np.sum(s @ J * s, axis=1) / 2 - s @ field)
    np.testing.assert_allclose(network.energy(s), result.energy)
    np.testing.assert_allclose(result.magnetisations, s @ patterns.T / 301, atol=1e-12)
    np.testing.assert_allclose(network.coupling_matrix(), J, atol=1e-12)
    np.testing.assert_array_equal(network.patterns, patterns)


def test_corrupted_patterns_are_restored_and_the_probes_untouched():
    patterns = signs(20, 1000)
    probes = corrupted(patterns, 0.2)
    result = bf.Hopfield(patterns).recall(probes)
    np.testing.assert_array_equal(result.states, patterns)
    np.testing.assert_array_equal(probes, corrupted(patterns, 0.2))


def test_one_flat_probe_gives_flat_results_and_none_gives_none():
    network = bf.Hopfield(signs(2, 50))
    result = network.recall(signs(2, 50)[0])
    assert (result.states.shape, result.magnetisations[0], result.sweeps) == ((50,), 1, 1)
    assert network.recall(np.ones((0, 50))).states.shape == (0, 50)


def test_a_tie_keeps_the_spin():
    network = bf.Hopfield([[1, 1, 1]])
    for sign in (1, -1):
        probes = np.tile([sign, sign, -sign], (200, 1))
        assert (network.recall(probes).states == sign).all()
    # 0.1 + 0.2 − 0.3 is not 0 in floating point, yet the last spin feels no field.
    rounded = bf.Hopfield([[0.1, 0.2, 0.3, 1]])
    for last in (1, -1):
        assert rounded.recall([1, 1, -1, last], clamp=[1, 1, -1, np.nan]).states[3] == last


def test_a_pair_that_would_oscillate_in_parallel_comes_to_rest():
    network = bf.Hopfield([[1, -1]], strength=2)
    result = network.recall(-np.ones((100, 2)), seed=0)
    assert result.at_rest.all()
    assert set(map(tuple, result.states)) == {(1, -1), (-1, 1)}
    assert not network.recall([-1, -1], sweeps=1).at_rest


def test_small_integers_do_not_wrap():
    assert bf.Hopfield(np.ones((200, 4), np.int8)).coupling_matrix() == pytest.approx(50)
    patterns = signs(3, 300)
    assert hopfield.magnetisations(patterns, patterns[0])[0] == 1
    assert (bf.Hopfield(patterns).recall(patterns).states @ patterns.T)[0, 0] == 300


@pytest.mark.parametrize("N", [32_767, 32_768, 70_000])
def test_overlaps_of_large_networks_do_not_wrap(N):
    patterns = signs(40, N)
    targets = np.array([patterns[0], -patterns[39]])
    result = bf.Hopfield(patterns).recall(corrupted(targets, 0.3))
    np.testing.assert_array_equal(result.states, targets)
    np.testing.assert_array_equal(result.magnetisations, result.states @ patterns.T / N)


def test_the_projection_rule_stores_what_hebb_cannot():
    patterns = np.array([[1, 1, 1, 1, 1], [1, 1, 1, 1, -1], [1, 1, 1, -1, 1]])
    assert list(bf.Hopfield(patterns).stored) == [True, False, False]
    for table in (patterns, np.vstack([patterns, -patterns[:1]])):
        network = bf.Hopfield(table, rule="projection")
        assert network.stored.all()
        projector = np.linalg.pinv(table) @ table
        np.testing.assert_allclose(network.coupling_matrix(), projector, atol=1e-12)
        np.testing.assert_array_equal(network.recall(table).magnetisations, table @ table.T / 5)


def test_gaps_are_filled_and_clamps_are_held():
    patterns = signs(3, 400)
    network, half = bf.Hopfield(patterns), np.where(np.arange(400) < 200, patterns, np.nan)
    np.testing.assert_array_equal(network.recall(half, seed=0).states, patterns)
    nothing = np.full((3, 400), np.nan)
    np.testing.assert_array_equal(network.recall(nothing, clamp=half, seed=0).states, patterns)
    noise = signs(400, seed=5)
    assert (network.recall(patterns, T=1, clamp=noise).states == noise).all()


def test_a_seed_gives_one_result_for_any_number_of_threads(monkeypatch):
    network, probes = bf.Hopfield(signs(60, 500)), signs(16, 500, seed=2)
    runs = []
    for threads in ("1", "3"):
        monkeypatch.setenv("NUMBA_NUM_THREADS", threads)
        runs.append(network.recall(probes, T=0.8, seed=4).states)
    np.testing.assert_array_equal(*runs)
    assert (network.recall(probes, T=0.8).states != network.recall(probes, T=0.8).states).any()


def test_order_parameters():
    patterns = np.array([[1, 1, 1, 1], [1, 1, -1, -1], [1, -1, 1, -1]])
    inputs = np.array([[1, 1, 1, -1], [1, 1, -1, -1]])
    np.testing.assert_allclose(
        hopfield.input_overlaps(patterns, inputs), [[0.5, 0], [2 / 3, 4 / 3]]
    )
    assert hopfield.input_overlaps(patterns, inputs[1], marked=1) == (1, 0)
    assert hopfield.spin_overlap(*inputs) == 0.5
    assert hopfield.hidden_overlap([9, 1, 2], [9, 3, -1]) == 0.5


def test_bits_as_patterns_are_pointed_out():
    with pytest.warns(UserWarning, match="2.0 \\* x - 1"):
        bf.Hopfield([[0, 1, 1]])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda net: bf.Hopfield([1, -1]), "pattern a row"),
        (lambda net: bf.Hopfield([[1, np.nan]]), "finite"),
        (lambda net: bf.Hopfield([[1, 1]], field=[1, 2, 3]), "field"),
        (lambda net: net.recall([1, 1]), "rows of 3"),
        (lambda net: net.recall([1, 0, 1]), "spins"),
        (lambda net: net.recall([1, 1, 1], T=-1), "T must be at least 0"),
        (lambda net: net.recall([1, 1, 1], time_scale=2), "parallel"),
        (lambda net: net.recall([1, 1, 1], clamp=np.ones((2, 3))), "clamp"),
        (lambda net: net.energy([1, np.nan, 1]), "finite"),
        (lambda net: bf.Hopfield(np.ones((1, 10**6))).coupling_matrix(), "GB"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(bf.InputError, match=message):
        call(bf.Hopfield([[1, -1, 1]]))
