import numpy as np
import pytest

import boltzfield as bf
from boltzfield.experiments import noisy_examples


def signs(*shape, seed=0):
    return np.random.default_rng(seed).choice([-1.0, 1.0], shape)


def failing(report):
    return {name for name, assumption in report.assumptions.items() if not assumption.holds.all()}


def test_the_predicted_overlap_is_what_a_clamped_machine_reaches():
    xi, eta = signs(300, 1500), signs(300, 1000, seed=1)
    probes = noisy_examples(xi[:40], r=0.6, count=1, seed=2)
    report = bf.assess(xi, probes, eta, T=0.6)
    assert report.applies.all()
    np.testing.assert_array_equal(report.pattern, np.arange(40))
    np.testing.assert_allclose(report.n, np.mean(probes * xi[:40], axis=1))
    assert report.C.mean() == pytest.approx(1, abs=0.06)

    network = bf.Hopfield(np.hstack([xi, eta]), strength=2500 / 1500)
    clamp = np.hstack([probes, np.full((40, 1000), np.nan)])
    outputs = network.recall(network.patterns[:40], 0.6, seed=3, clamp=clamp).states[:, 1500:]
    misses = np.mean(outputs * eta[:40], axis=1) - report.m
    assert abs(misses.mean()) < 5 * misses.std() / np.sqrt(40)


@pytest.mark.parametrize(("P", "retrieves"), [(101, True), (201, False)])
def test_distance_to_the_capacity_of_a_hopfield_network(P, retrieves):
    patterns = signs(P, 1000)
    report = bf.assess(patterns, -patterns[7])
    assert report.margin == pytest.approx(0.1379055665 - (P - 1) / 1000)
    assert (report.pattern, report.n, report.m < -0.99) == (7, -1, retrieves)
    assert "margin" in str(report)


def test_each_broken_assumption_is_named():
    patterns = signs(40, 1000)
    assert failing(bf.assess(patterns, patterns)) == set()

    biased = np.where(np.random.default_rng(1).random((40, 1000)) < 0.65, 1, -1)
    assert "independence" in failing(bf.assess(biased, biased))
    twins = np.vstack([patterns, noisy_examples(patterns[:1], 0.25, 1, seed=0)])
    assert failing(bf.assess(twins, patterns[5])) == {"independence"}
    mixture = np.sign(patterns[:3].sum(axis=0))
    assert failing(bf.assess(patterns, mixture)) == {"one pattern"}
    assert failing(bf.assess(patterns, signs(1000, seed=9))) == {"one pattern"}
    assert failing(bf.assess(patterns[:3, :64], patterns[0, :64])) == {"size"}
    real = np.random.default_rng(1).normal(size=(40, 1000))
    assert failing(bf.assess(real, np.sign(real[0]))) == {"signs"}
    assert failing(bf.assess(patterns, patterns[0], patterns)) == {"own outputs"}


def test_refusals():
    with pytest.raises(bf.InputError, match="a row for each of 3"):
        bf.assess(signs(3, 8), signs(8), signs(4, 8))
    with pytest.raises(bf.InputError, match="rows of 8"):
        bf.assess(signs(3, 8), signs(9))
