"""Other libraries' models against those libraries: python benchmarks/foreign.py."""

import tempfile
from pathlib import Path

import numpy as np
import torch
from rbms.io import save_model
from rbms.map_model import map_model
from sklearn.neural_network import BernoulliRBM
from timing import print_machine, print_table

import boltzfield as bf

RNG = np.random.default_rng(0)
SITES, HIDDEN = 30, 7


def compared(name: str, own: np.ndarray, theirs: np.ndarray) -> list[str]:
    """Free energies are defined up to a constant."""
    gaps = own - theirs
    return [name, f"{theirs.std():.1f}", f"{gaps.mean():.2g}", f"{np.ptp(gaps):.0e}"]


def from_rbms(name: str) -> list[str]:
    shape, values = {"B": ((), [0, 1]), "I": ((), [-1, 1]), "P": ((5,), range(5))}[name[0]]
    shapes = (SITES, *shape, HIDDEN), (SITES, *shape), (HIDDEN,)
    peer = map_model[name](*(torch.tensor(RNG.normal(size=own)) for own in shapes))
    rows = torch.tensor(RNG.choice(values, (100, SITES))).double()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.h5")
        save_model(str(path), peer, {"visible": rows}, 1, 0.0, torch.ones(1), np.ones(1))
        own = bf.load(path).free_energy(rows.numpy())
    return compared(f"rbms, {name}", own, peer.compute_energy_visibles(rows).numpy())


def from_sklearn() -> list[str]:
    rows = (RNG.random((100, SITES)) < 0.3).astype(float)
    peer = BernoulliRBM(HIDDEN, random_state=0).fit(rows)
    own = bf.from_sklearn(peer).free_energy(rows)
    return compared("scikit-learn", own, peer._free_energy(rows))


if __name__ == "__main__":
    print_machine("boltzfield", "rbms", "scikit-learn")
    rows = [*map(from_rbms, ["BBRBM", "PBRBM", "IIRBM", "BGRBM", "IGRBM"]), from_sklearn()]
    print_table(["free energies", "their spread", "constant gap", "range of the gap"], rows)
