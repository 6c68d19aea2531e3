"""Several devices take the general path, as a GPU does, with no CPU kernel."""

import json
import os
import socket
import subprocess
import sys

import pytest

import on_devices


@pytest.mark.parametrize(("processes", "devices"), [(1, 3), (2, 1)])
def test_shared_chains_follow_the_law_and_learn_as_well(processes, devices):
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    environment = {**os.environ, "JAX_PLATFORMS": "cpu", "JAX_NUM_CPU_DEVICES": str(devices)}
    running = [
        subprocess.Popen(
            [
                sys.executable,
                on_devices.__file__,
                *[address, str(processes), str(rank)] * (processes > 1),
            ],
            stdout=subprocess.PIPE,
            env=environment,
        )
        for rank in range(processes)
    ]
    try:
        outputs = [process.communicate(timeout=300)[0] for process in running]
    finally:
        for process in running:
            process.kill()
    assert not any(process.returncode for process in running)
    # With no seed given, the processes must still have trained one and the same model.
    ((count, shared, likelihood),) = {tuple(json.loads(x.splitlines()[-1])) for x in outputs}
    assert (count, shared) == (processes * devices, True)
    assert likelihood == pytest.approx(on_devices.held_out_likelihood(0), abs=0.05)


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="confines a process to one core")
def test_one_seed_gives_one_result_on_any_number_of_cores():
    program = (
        "import os, sys, zlib\n"
        "os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:int(sys.argv[1])])\n"
        "import numpy as np, boltzfield as bf\n"
        "w = np.random.default_rng(0).normal(size=(300, 200)) / 10\n"
        "for kind in (bf.Binary(w[0]), bf.Gaussian(w[0], 9.0)):\n"
        "    rbm = bf.RBM(bf.Spin(w[:, 0]), kind, w)\n"
        "    print(zlib.crc32(bf.sample(rbm, 333, 20, seed=0).hidden))"
    )
    one, many = (subprocess.check_output([sys.executable, "-c", program, n]) for n in ("1", "64"))
    assert one == many
