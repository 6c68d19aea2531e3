import numpy as np
import pytest
from scipy import linalg, stats

import boltzfield as bf
from boltzfield import experiments

ARCHETYPES = np.random.default_rng(0).choice([-1.0, 1.0], (4, 100))
TURNED = stats.ortho_group.rvs(4, random_state=1) @ ARCHETYPES


def test_a_rotation_is_undone_with_and_without_the_archetypes():
    assert experiments.matched_overlaps(TURNED, ARCHETYPES).mean() < 0.95
    assert experiments.subspace_overlap(TURNED, ARCHETYPES) == pytest.approx(1)
    np.testing.assert_allclose(experiments.align(0.3 * TURNED, ARCHETYPES), 0.3 * ARCHETYPES)
    found = experiments.unmix(TURNED, seed=0)
    np.testing.assert_allclose(experiments.matched_overlaps(found, ARCHETYPES), 1)


def test_unrelated_weights_score_as_chance():
    rng = np.random.default_rng(2)
    scores = [experiments.subspace_overlap(w, ARCHETYPES) for w in rng.normal(size=(50, 10, 100))]
    assert np.mean(scores) == pytest.approx(10 / 100, abs=5 * stats.sem(scores))
    weights = rng.normal(size=(6, 100))
    expected = linalg.subspace_angles(weights.T, ARCHETYPES.T)[::-1]
    np.testing.assert_allclose(experiments.principal_angles(weights, ARCHETYPES), expected)


def test_examples_have_the_overlap_asked_for():
    examples = experiments.noisy_examples(ARCHETYPES, r=0.6, count=200, seed=0)
    overlaps = (examples.reshape(4, 200, 100) * ARCHETYPES[:, None]).ravel()
    assert overlaps.mean() == pytest.approx(0.6, abs=5 * stats.sem(overlaps))


def test_training_finds_the_archetypes_given_enough_examples():
    run = experiments.learn_archetypes(ARCHETYPES, r=0.8, examples=100, inputs=60, seed=0)
    assert run.subspace_overlap > 0.95
    np.testing.assert_array_equal(np.sign(run.aligned), ARCHETYPES)
    np.testing.assert_allclose(run.unmixed_overlaps, 1)
    assert not run.model.input.theta.any()

    # The trained machine completes a noisy input with the archetype's own output.
    clamped = bf.Hopfield.from_machine(run.model.clamp(run.examples[0, :60]))
    assert clamped.recall(np.full(40, np.nan), seed=0).states @ ARCHETYPES[0, 60:] > 0.9 * 40


def test_refusals():
    with pytest.raises(bf.InputError, match="rows of 99"):
        experiments.subspace_overlap(TURNED[:, 1:], ARCHETYPES)
    with pytest.raises(bf.InputError, match="all 0"):
        experiments.unmix(np.zeros((2, 5)))
