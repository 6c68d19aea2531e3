"""Five minutes of each peer, against 30 s: python benchmarks/time_to_quality.py DATA FOLDER.

The peers' models take half an hour, so they are kept in FOLDER and used again.
"""

import argparse
import time
from pathlib import Path

import peers
from datasets import mnist
from timing import print_machine, print_table, timed

import boltzfield as bf

TRIAL, LEVEL, COOL = 25, 215, 60  # seconds
# Each is (batch size, sweeps, rate).
SETTINGS = {
    "scikit-learn": [(20, 1, 0.005), (100, 1, 0.02), (100, 1, 0.1)],
    "rbms": [(100, 1, 0.01), (100, 5, 0.03), (100, 5, 0.1)],
}
OWN = {16: {"updates": 12_000}, 500: {"method": "pcd", "updates": 15_000}}


def train_for(seconds: float, training, rate: float) -> bf.RBM:
    training.set_rate(rate)
    end = time.perf_counter() + seconds
    while time.perf_counter() < end:
        training.run(20)
    return training.model()


def peer_model(name: str, hidden: int, train, test) -> bf.RBM:
    """The setting that leads after a trial goes on, and ends at a tenth of its rate."""
    trials = []
    for batch, sweeps, rate in SETTINGS[name]:
        if name == "rbms":
            training = peers.RbmsTraining(
                peers.rbms_start(train, hidden), train, batch, sweeps, True
            )
        else:
            training = peers.SklearnTraining(train, hidden, batch)
        train_for(0.8 * TRIAL, training, rate)
        model = train_for(0.2 * TRIAL, training, rate / 10)
        trials.append((bf.log_likelihood(model, test, seed=0, effort=0.02).value, training, rate))
        print(name, hidden, (batch, sweeps, rate), f"{trials[-1][0]:.1f} after the trial")
    _, training, rate = max(trials, key=lambda trial: trial[0])
    train_for(LEVEL, training, rate)
    return train_for(COOL, training, rate / 10)


def row(hidden: int, folder: Path, train, test) -> list[str]:
    def scored(model):
        found = bf.log_likelihood(model, test, seed=0, effort=0.2)
        return f"{found.value:.1f}" + (f" ({found.reverse:.1f})" if found.reverse else "")

    cells = [scored(bf.load(folder / f"{name}-{hidden}.h5")) for name in SETTINGS]
    model, spent = timed(lambda: bf.train(train, hidden=hidden, seed=0, **OWN[hidden]).model)
    return [f"{hidden} hidden", *cells, f"{scored(model)} in {spent}"]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds mnist/")
    parser.add_argument("folder", type=Path)
    options = parser.parse_args()
    print_machine("boltzfield", "scikit-learn", "rbms", "torch")
    train, test = (mnist(options.data, part) for part in ("train", "t10k"))
    for name in SETTINGS:
        for hidden in OWN:
            if not (path := options.folder / f"{name}-{hidden}.h5").exists():
                bf.save(peer_model(name, hidden, train, test), path)
    rows = (row(hidden, options.folder, train, test) for hidden in OWN)
    print_table(["MNIST test log-likelihood (reverse)", *SETTINGS, "Boltzfield"], rows)
