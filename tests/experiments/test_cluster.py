"""Grids that are interrupted, or that run on a Dask cluster."""

import os
import signal
import threading
import time

import joblib
import pandas as pd
import pytest
from distributed import Client, LocalCluster

import boltzfield as bf
from boltzfield.experiments import simulation

GRID = {"N": 600, "P": [10, 20, 30, 40], "T": [0.3, 0.4, 0.5], "samples": 6}
pytestmark = pytest.mark.filterwarnings("ignore::boltzfield.ReliabilityWarning")


def test_a_grid_goes_on_from_its_finished_points(tmp_path, monkeypatch):
    path, run_sample, calls = tmp_path / "points", simulation.run_sample, []

    def interrupted(*task):
        calls.append(task)
        if len(calls) == 20:
            raise KeyboardInterrupt
        return run_sample(*task)

    monkeypatch.setattr(simulation, "run_sample", interrupted)
    with pytest.raises(KeyboardInterrupt):
        bf.simulate_grid(checkpoint=path, workers=1, **GRID)
    path.write_bytes(path.read_bytes()[:-9])  # As a kill in the middle of the third point's line.
    for change, message in [
        ({"resume": False}, "earlier run"),
        ({"samples": 7}, "6 then, 7 now"),
        ({"seed": 1}, "seed"),
    ]:
        with pytest.raises(bf.InputError, match=message):
            bf.simulate_grid(**GRID | {"checkpoint": path, "resume": True} | change)
    table = bf.simulate_grid(checkpoint=path, resume=True, **GRID)
    assert len(calls) == 20 + 10 * 6
    pd.testing.assert_frame_equal(
        table, bf.simulate_grid(seed=int(table["seed"][0]), **GRID), check_exact=True
    )


@pytest.mark.skipif(os.name != "posix", reason="kills a process")
def test_a_cluster_gives_the_same_numbers_and_survives_the_loss_of_a_worker(tmp_path):
    expected, path = bf.simulate_grid(seed=0, **GRID), tmp_path / "points"
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as client:
        with joblib.parallel_config("dask"):
            single = bf.simulate(N=600, P=10, T=0.3, samples=6, seed=0)
        assert single.m.value == expected["m"][0]
        assert sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())
        victim, lines_at_kill = min(client.run(os.getpid).values()), []

        def kill_on_the_way():
            while not path.exists() or path.read_text().count("\n") < 4:
                time.sleep(0.002)
            os.kill(victim, signal.SIGKILL)
            lines_at_kill.append(path.read_text().count("\n"))

        threading.Thread(target=kill_on_the_way, daemon=True).start()
        found = bf.simulate_grid(
            seed=0, scheduler=cluster.scheduler_address, checkpoint=path, **GRID
        )
    assert lines_at_kill[0] < 1 + len(expected)
    pd.testing.assert_frame_equal(found, expected, check_exact=True)
