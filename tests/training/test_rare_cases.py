"""Cases that ordinary trainings seldom reach."""

from dataclasses import dataclass

import numpy as np
import pytest

import boltzfield as bf


def test_rare_gaps_are_summed_out():
    """Only a part of each batch is redrawn. Gaps that kept their first draw would give 0.13."""
    rng = np.random.default_rng(0)
    x = rng.integers(2, size=(8000, 1)).repeat(2, axis=1) ^ (rng.random((8000, 2)) < [0, 0.05])
    x = np.where(rng.random(x.shape) < [0, 0.18], np.nan, x)
    model = bf.train(x, hidden=2, seed=0, updates=1500, settings=bf.Settings(held_out=0)).model
    unlike = np.exp(bf.log_likelihood(model, [[0, 1], [1, 0]]).per_row).sum()
    assert unlike == pytest.approx(np.nanmean(abs(np.diff(x))), abs=0.01)


def test_a_machine_that_keeps_one_of_two_clusters_is_reported():
    """It gains a little on independent units, and yet draws nothing of the other cluster."""
    rng = np.random.default_rng(0)
    x = (np.arange(2000) % 2 == 0)[:, None] ^ (rng.random((2000, 40)) < 0.02)
    options = {"method": "pcd", "updates": 1, "learning_rate": 1e-9, "seed": 0}

    def machine(lean):
        return bf.BinaryRBM(np.full(40, -4.0), [lean - 160], np.full((40, 1), 8.0))

    assert bf.train(x, init=machine(0), **options).reliable
    with pytest.warns(bf.ReliabilityWarning, match="out of equilibrium"):
        lopsided = bf.train(x, init=machine(44), **options).model
    assert bf.log_likelihood(lopsided, x).value > 40 * np.log(0.5)


def test_a_schedule_may_be_an_object_that_changes_between_trainings():
    @dataclass
    class Level:
        rate: float

        def __call__(self, update):
            return self.rate + 0 * update

    x, schedule = np.eye(4), Level(0.5)
    for schedule.rate in (0.5, 0.25):
        run = bf.train(x, hidden=2, method="pcd", updates=2, learning_rate=schedule, seed=0)
        assert run.history["learning_rate"][-1] == schedule.rate
