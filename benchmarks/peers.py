"""The other libraries, each driven in float32 through its fastest route."""

import os
from collections.abc import Callable

import jax
import jaxbm
import numpy as np
import torch
from rbms.classes import RBM
from rbms.dataset.dataset_class import RBMDataset
from rbms.map_model import map_model
from rbms.partition_function.exact import compute_partition_function
from sklearn.neural_network import BernoulliRBM

import boltzfield as bf

torch.set_num_threads(os.cpu_count() or 1)
torch.set_grad_enabled(False)

Job = Callable[[], object]
DEVICE = "cpu"  # of rbms


def rbms_type(rbm: bf.RBM) -> type[RBM] | None:
    letters = {bf.Binary: "B", bf.Spin: "I", bf.Potts: "P", bf.Gaussian: "G"}
    pair = "".join(letters.get(type(layer), "?") for layer in (rbm.visible, rbm.hidden))
    return map_model.get(f"{pair}RBM")


def as_rbms(rbm: bf.RBM) -> RBM:
    kind = rbms_type(rbm)
    arrays = rbm.weights, rbm.visible.theta, rbm.hidden.theta
    return kind(*(torch.tensor(array, dtype=torch.float32) for array in arrays), device=DEVICE)


def as_sklearn(rbm: bf.RBM) -> BernoulliRBM:
    peer = BernoulliRBM(rbm.hidden.size, random_state=0)
    peer.components_ = np.asfortranarray(rbm.matrix.T, np.float32)
    peer.intercept_visible_ = rbm.visible.theta.astype(np.float32)
    peer.intercept_hidden_ = rbm.hidden.theta.astype(np.float32)
    return peer


def jaxbm_sweeps(rbm: bf.RBM, start: np.ndarray, sweeps: int) -> Job:
    def chain(key, v, h, *parameters):
        spin = isinstance(rbm.visible, bf.Spin)
        return jaxbm.RBM_chain(key, v, h, *parameters, None, sweeps, spin=spin, in_jit=True)

    run = jax.jit(jax.vmap(chain, in_axes=(0, 0, 0, None, None, None)))
    keys = jax.random.split(jax.random.key(0), len(start))
    hidden = np.zeros((len(start), rbm.hidden.size))
    arrays = start, hidden, rbm.matrix, rbm.visible.theta, rbm.hidden.theta
    arrays = [jax.numpy.asarray(array, np.float32) for array in arrays]
    return lambda: jax.block_until_ready(run(keys, *arrays))


def sklearn_sweeps(rbm: bf.RBM, start: np.ndarray, sweeps: int) -> Job:
    peer = as_sklearn(rbm)

    def run():
        v = start
        for _ in range(sweeps):
            v = peer.gibbs(v.astype(np.float32))

    return run


def rbms_sweeps(rbm: bf.RBM, start: np.ndarray, sweeps: int) -> Job:
    peer = as_rbms(rbm)
    chains = peer.init_chains(len(start), start_v=torch.tensor(start).float().to(DEVICE))
    return lambda: peer.sample_state(chains, sweeps)["visible"].cpu()


def rbms_log_z(rbm: bf.RBM) -> Job:
    peer, bits = as_rbms(rbm), rbm.hidden.size
    states = (torch.arange(2**bits)[:, None] >> torch.arange(bits) & 1).float()
    return lambda: compute_partition_function(peer, states)


def rbms_free_energy(rbm: bf.RBM, x: np.ndarray) -> Job:
    peer, rows = as_rbms(rbm), torch.tensor(x).float()
    return lambda: peer.compute_energy_visibles(rows)


def sklearn_updates(x: np.ndarray, hidden: int, batch: int, updates: int) -> Job:
    epochs, rest = divmod(batch * updates, len(x))
    assert not rest
    return lambda: BernoulliRBM(hidden, batch_size=batch, n_iter=epochs, random_state=0).fit(x)


class RbmsTraining:
    """The update of rbms's own loop, less its logging.

    `trimmed` also spares it the shuffle of all rows with which it draws each batch.
    """

    def __init__(self, start, x, batch, sweeps, trimmed):
        self.machine, self.batch, self.sweeps, self.trimmed = as_rbms(start), batch, sweeps, trimmed
        ones = np.ones(len(x))
        self.rows = RBMDataset(x, ones, ones, ones, "rows", self.machine.visible_type, DEVICE)
        self.chains = self.machine.init_chains(batch, start_v=self.rows.data[:batch])
        for parameter in self.machine.parameters():
            parameter.grad = torch.zeros_like(parameter)
        self.optimizer = torch.optim.SGD(self.machine.parameters(), lr=0.01, maximize=True)

    def run(self, updates: int) -> None:
        for _ in range(updates):
            if self.trimmed:
                rows = self.rows.data[torch.randint(len(self.rows), (self.batch,), device=DEVICE)]
            else:
                rows = self.rows.batch(self.batch)["data"]
                self.optimizer.zero_grad(set_to_none=False)
            data = self.machine.init_chains(self.batch, start_v=rows)
            self.chains = self.machine.sample_state(self.chains, self.sweeps)
            self.machine.compute_gradient(data=data, chains=self.chains, centered=True)
            self.optimizer.step()
        self.machine.hbias.cpu()  # waits for a GPU

    def set_rate(self, rate: float) -> None:
        self.optimizer.param_groups[0]["lr"] = rate

    def model(self) -> bf.RBM:
        arrays = self.machine.vbias, self.machine.hbias, self.machine.weight_matrix
        return bf.BinaryRBM(*(array.numpy() for array in arrays))


class SklearnTraining:
    """The update of `BernoulliRBM.fit`, with a rate that can be lowered on the way."""

    def __init__(self, x, hidden, batch):
        self.x, self.rng = x, np.random.RandomState(0)
        self.peer = BernoulliRBM(hidden, batch_size=batch, n_iter=1, random_state=0).fit(x[:batch])

    def run(self, updates: int) -> None:
        for first in self.rng.randint(len(self.x) - self.peer.batch_size, size=updates):
            self.peer._fit(self.x[first : first + self.peer.batch_size], self.rng)

    def set_rate(self, rate: float) -> None:
        self.peer.learning_rate = rate

    def model(self) -> bf.RBM:
        return bf.from_sklearn(self.peer)


def rbms_start(x: np.ndarray, hidden: int) -> bf.RBM:
    """As rbms starts: fields from the data, and tiny weights."""
    mean = x.mean(0).clip(1e-4, 1 - 1e-4)
    weights = np.random.default_rng(0).normal(0, 1e-4, (len(mean), hidden)).astype(np.float32)
    return bf.BinaryRBM(np.log(mean / (1 - mean)), np.zeros(hidden, np.float32), weights)
