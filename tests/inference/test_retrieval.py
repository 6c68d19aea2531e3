import dataclasses

import numpy as np
import pandas as pd
import pytest

import boltzfield as bf
from boltzfield.data.encoding import Encoding, Threshold
from exact import Exact, random_layer, random_rbm
from harness import assert_follows

nan = np.nan


def three_layers(hidden, output):
    rng = np.random.default_rng(0)
    layers = [random_layer(kind, rng) for kind in (bf.Binary, hidden, output)]
    scale = 0.8 if layers[1].discrete or layers[2].discrete else 0.3
    weights = (rng.uniform(-scale, scale, (layers[side].size, layers[1].size)) for side in (0, 2))
    return bf.ThreeLayerRBM(*layers, *weights)


def exact_means(rbm, rows):
    exact = Exact(rbm)
    return np.array([exact.given(row).sum(1) @ exact.visible.features for row in rows])


def output_means(machine, x):
    rows = np.hstack([x, np.full((len(x), machine.output.sites), nan)])
    return exact_means(machine.free(), rows)[:, 3:].reshape(len(x), *machine.output.shape)


X = np.array([[0, 1, 1], [1, 0, 0], [nan, 1, 0], [nan, nan, nan]])


@pytest.mark.parametrize(
    ("hidden", "output"), [(bf.dReLU, bf.Potts), (bf.Binary, bf.Spin), (bf.Spin, bf.Binary)]
)
def test_exact_probabilities(hidden, output):
    machine = three_layers(hidden, output)
    found, means = bf.predict(machine, X), output_means(machine, X)
    expected = (means + 1) / 2 if output is bf.Spin else means
    assert (found.method, found.error.any()) == ("exact", False)
    np.testing.assert_allclose(found.probabilities, expected, atol=1e-9)
    best = expected.argmax(-1) if output is bf.Potts else np.where(expected > 0.5, 1, output.LOW)
    np.testing.assert_array_equal(found.values, best)
    np.testing.assert_allclose(bf.predict(machine, X[1]).probabilities, found.probabilities[1])


@pytest.mark.parametrize(
    ("hidden", "output", "rows"), [(bf.Spin, bf.Potts, X), (bf.Gaussian, bf.ReLU, X[:2])]
)
def test_sampled_answers_lie_within_their_errors(hidden, output, rows):
    machine = three_layers(hidden, output)
    found = bf.predict(machine, np.tile(rows, (50, 1)), seed=0, method="sampling", sweeps=200)
    estimates = found.probabilities if output is bf.Potts else found.values
    scores = (estimates - np.concatenate([output_means(machine, rows)] * 50)) / found.error
    assert found.method == "sampling"
    # Student's t with 7 degrees of freedom has a deviation of 1.18.
    assert abs(scores.mean()) < 0.5
    assert 0.8 < scores.std() < 1.7


def test_real_outputs_are_exact_under_a_small_hidden_layer():
    machine = three_layers(bf.Potts, bf.xReLU)
    found = bf.predict(machine, X)
    assert (found.method, found.probabilities) == ("exact", None)
    np.testing.assert_allclose(found.values, output_means(machine, X), atol=1e-8)


def test_hetero_association_far_below_capacity():
    rng = np.random.default_rng(0)
    xi, eta = rng.choice([-1, 1], (5, 300)), rng.choice([-1, 1], (5, 200))
    probes = xi * rng.choice([-1, 1], xi.shape, p=[0.1, 0.9])
    found = bf.predict(bf.ThreeLayerRBM.from_patterns(xi, eta, beta=2.0), probes, seed=0)
    assert found.method == "sampling"
    np.testing.assert_array_equal(found.values, eta)


def test_impute_gives_modes_and_means_and_leaves_the_rest():
    rbm = random_rbm(bf.Joined, bf.Binary)
    x = np.array([[1, nan, nan, nan], [nan, 2, 0, nan], [nan] * 4])
    given, means = x.copy(), exact_means(rbm, x)
    best = [np.sign(means[:, 0]), means[:, 1:4].argmax(1), means[:, 4] > 0.5, means[:, 5]]
    np.testing.assert_allclose(bf.impute(rbm, x), np.column_stack(best), atol=1e-8)
    np.testing.assert_allclose(bf.impute(rbm, x, fill="mean")[:, 0], means[:, 0])
    np.testing.assert_array_equal(x, given)
    np.testing.assert_array_equal(bf.impute(rbm, [1, 2, 0, 0.1]), [1, 2, 0, 0.1])


def test_impute_by_a_joint_draw():
    rbm, row = random_rbm(bf.Potts, bf.Gaussian), np.array([nan, 1])
    filled = bf.impute(rbm, np.tile(row, (20_000, 1)), seed=0, fill="sample", sweeps=30)
    expected = exact_means(rbm, [row])[0, :3]
    np.testing.assert_allclose(np.bincount(filled[:, 0].astype(int)) / 20_000, expected, atol=0.02)
    assert (filled[:, 1] == 1).all()


def encoded_machine():
    plain = three_layers(bf.Binary, bf.Potts)
    return dataclasses.replace(
        plain,
        output=bf.Potts(plain.output.theta[0]),
        output_weights=plain.output_weights[:3],
        encoding=Encoding(("a", "b", "c"), threshold=Threshold.fitted(np.array([[0, 255]]))),
        output_encoding=Encoding(("kind",), ((1, 2, 7),)),
    )


def test_users_values_go_in_and_come_out():
    machine = encoded_machine()
    expected = output_means(machine, X)
    frame = pd.DataFrame(X * 200 + 10, columns=["a", "B", "c"]).assign(note="x").iloc[:, ::-1]
    for x in (X, X * 255, frame):
        found = bf.predict(machine, x)
        np.testing.assert_allclose(found.probabilities, expected)
        np.testing.assert_array_equal(found.values, np.array([1, 2, 7])[expected.argmax(1)])
    bit = float(exact_means(machine.free(), [[nan, 1, 0, 2]])[0, 0] > 0.5)
    filled = bf.impute(machine, [[nan, 200, 3, 7], [0, 255, 255, nan]])
    np.testing.assert_array_equal(filled, [[255 * bit, 200, 3, 7], [0, 255, 255, found.values[0]]])
    assert bf.impute(machine, X).shape == X.shape
    assert set(bf.sample(machine, 200, 5, seed=0).visible[:, 3]) == {1, 2, 7}


def test_small_counts_are_not_mistaken_for_bits():
    threshold = Threshold.fitted(np.array([[0, 1], [5, 4]]))
    np.testing.assert_array_equal(threshold.encode(np.array([[1, 1], [1, 3]])), [[0, 0], [0, 1]])


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda m: bf.predict(m.free(), X), "no outputs"),
        (lambda m: bf.predict(m, np.zeros((2, 5))), r"needs \(rows, 3\)"),
        (lambda m: bf.predict(m, np.zeros((0, 3))), "no rows"),
        (lambda m: bf.predict(m, [[0, np.inf, 9]]), "holds inf"),
        (lambda m: bf.predict(m, pd.DataFrame({"a": [1], "b": 1, "d": 1})), "no column 'c'"),
        (lambda m: bf.impute(m, [[0, 1, nan, 3]]), "label 3"),
        (lambda m: bf.impute("model.h5", X), "must be an RBM"),
        (lambda m: bf.predict(three_layers(bf.ReLU, bf.ReLU), X, method="exact"), "too many"),
    ],
)
def test_refusals(attempt, message):
    with pytest.raises(bf.InputError, match=message):
        attempt(encoded_machine())


def named_classes():
    machine = encoded_machine()
    return dataclasses.replace(
        machine, output_encoding=Encoding(("kind",), (("ant", "bee", "cat"),))
    )


def test_frames_are_matched_by_name_in_every_function():
    machine, rows = named_classes(), np.array([[0, 1, 1, 2], [1, 0, nan, nan]])
    frame = pd.DataFrame(
        {"Kind": ["cat", None], "id": "x", "c": [1, pd.NA], "b": [1, 0], "a": [0, 1]}
    )
    expected = bf.impute(machine, rows)[1]
    filled = bf.impute(machine, frame)
    assert filled.iloc[0].tolist() == ["cat", "x", 1, 1, 0]
    assert filled.iloc[1].tolist() == [
        ("ant", "bee", "cat")[int(expected[3])],
        "x",
        expected[2],
        0,
        1,
    ]
    scores = (bf.log_likelihood(machine, x).per_row for x in (frame, rows))
    np.testing.assert_array_equal(*scores)
    np.testing.assert_array_equal(bf.sample(machine, 2, 1, clamp=frame).visible[0], rows[0])


def test_one_row_with_its_label_and_the_machine_that_it_clamps():
    machine = named_classes()
    chances = bf.predict(machine, X[0]).probabilities
    assert bf.log_likelihood(machine, X[0], "bee", conditional=True).value == pytest.approx(
        np.log(chances[1])
    )
    assert_follows(bf.sample(machine.clamp(X[0]), 5000, seed=0).visible, chances)


def test_a_row_that_shows_only_zeros_is_filled_on_the_scale_of_the_others():
    filled = bf.impute(encoded_machine(), [[0, nan, nan], [200, 3, 7]], fill="mean")
    np.testing.assert_allclose(
        filled[0], 255 * bf.impute(encoded_machine(), [0, nan, nan], fill="mean")
    )
