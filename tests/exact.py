"""Small machines, and their exact laws from the definition of the energy, in plain NumPy.

Real units are put on a quadrature grid. Nothing here calls the code under test, beyond reading
a machine's parameters.
"""

import itertools
from typing import NamedTuple

import numpy as np
from scipy import optimize, stats
from scipy.special import logsumexp, softmax

import boltzfield as bf
from harness import assert_follows

KINDS = [
    bf.Binary,
    bf.Spin,
    bf.Potts,
    bf.PottsGumbel,
    bf.Gaussian,
    bf.ReLU,
    bf.dReLU,
    bf.pReLU,
    bf.xReLU,
]

# Gauss-Legendre nodes inside each bin. No bin straddles the kink at 0.
EDGES = np.array([-14, -9, -6, -4, -2.5, -1.5, -0.7, 0, 0.7, 1.5, 2.5, 4, 6, 9, 14])
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(8)
_HALF_WIDTHS = np.diff(EDGES)[:, None] / 2
NODES = (EDGES[:-1, None] + _HALF_WIDTHS * (1 + _NODES)).ravel()
LOG_WEIGHTS = np.log(_HALF_WIDTHS * _WEIGHTS).ravel()


def random_layer(kind, rng, shape=None):
    if kind is bf.Joined:
        parts = (bf.Spin, (1,)), (bf.Potts, (1, 3)), (bf.Binary, (1,)), (bf.dReLU, (1,))
        return bf.Joined(*(random_layer(part, rng, own) for part, own in parts))
    if shape is None:
        shape = (2, 3) if issubclass(kind, bf.Potts) else (3,) if kind in KINDS[:2] else (1,)
    draws = {"gamma": lambda: rng.uniform(1, 2, shape) * rng.choice([-1, 1], shape)}
    names = [name.split("_")[0] for name in kind.parameter_names()]
    return kind(*(draws.get(name, lambda: rng.uniform(-0.5, 0.5, shape))() for name in names))


def random_rbm(visible, hidden, seed=0, scale=0.7):
    """Of two layers or types. The weights between real units are kept small enough."""
    rng = np.random.default_rng(seed)
    v, h = (x if isinstance(x, bf.Layer) else random_layer(x, rng) for x in (visible, hidden))
    weights = rng.normal(0, scale, (v.size, h.size))
    return bf.RBM(v, h, weights if v.discrete or h.discrete else weights.clip(-0.5, 0.5))


class Grid(NamedTuple):
    """Every state of a layer, with ln(quadrature weight) − U."""

    states: np.ndarray
    features: np.ndarray
    log_weights: np.ndarray
    energies: np.ndarray


def _site(part, site):
    if isinstance(part, bf.Potts):
        theta = part.theta.reshape(part.sites, -1)[site]
        return np.arange(len(theta)), np.eye(len(theta)), 0 * theta, -theta
    p = {name: float(value.flat[site]) for name, value in vars(part).items()}
    if isinstance(part, bf.Binary | bf.Spin):
        x = np.array([0.0 if isinstance(part, bf.Binary) else -1.0, 1.0])
        return x, x[:, None], 0 * x, -p["theta"] * x
    kept = (NODES > 0) | (not isinstance(part, bf.ReLU))
    x = NODES[kept]
    if isinstance(part, bf.dReLU):
        theta = np.where(x > 0, p["theta_pos"], p["theta_neg"])
        gamma = np.where(x > 0, p["gamma_pos"], p["gamma_neg"])
    else:
        eta = p["xi"] / (1 + abs(p["xi"])) if "xi" in p else p.get("eta", 0)
        side = 1 + np.sign(x) * eta
        theta, gamma = p["theta"] + np.sign(x) * p.get("delta", 0) / side, p["gamma"] / side
    return x, x[:, None], LOG_WEIGHTS[kept], abs(gamma) * x**2 / 2 - theta * x


def grid(layer):
    sites = [_site(part, site) for part in layer.parts for site in range(part.sites)]
    codes = np.array(list(itertools.product(*(range(len(site[0])) for site in sites)))).T
    states, features, measure, energies = (
        [site[field][own] for site, own in zip(sites, codes, strict=True)] for field in range(4)
    )
    energy = sum(energies)
    return Grid(np.column_stack(states), np.hstack(features), sum(measure) - energy, energy)


class Exact:
    """The joint law of a machine's visible and hidden grid points."""

    def __init__(self, rbm):
        self.rbm, self.visible, self.hidden = rbm, grid(rbm.visible), grid(rbm.hidden)
        self.coupling = self.visible.features @ rbm.matrix @ self.hidden.features.T
        log_joint = self.visible.log_weights[:, None] + self.coupling + self.hidden.log_weights
        self.log_z = logsumexp(log_joint)
        self.joint = np.exp(log_joint - self.log_z)

    @property
    def free_energies(self):
        return self.visible.energies - logsumexp(self.coupling + self.hidden.log_weights, axis=1)

    def given(self, row):
        """The joint law, given the discrete visible sites of `row` that are not NaN."""
        agree = (np.isnan(row) | (self.visible.states == row)).all(axis=1)
        joint = self.joint * agree[:, None]
        return joint / joint.sum()

    def draw(self, count, seed=0):
        marginal = self.joint.sum(1)
        return np.random.default_rng(seed).choice(self.visible.states, count, p=marginal)

    def assert_sampled(self, visible, hidden, joint=None):
        """Test draws of both layers against their joint law, with real values in bins."""
        points = (
            _cells(self.rbm.visible, self.visible.states),
            _cells(self.rbm.hidden, self.hidden.states),
        )
        width = points[1].max() + 1
        joint = self.joint if joint is None else joint
        probabilities = np.bincount((points[0][:, None] * width + points[1]).ravel(), joint.ravel())
        cells = _cells(self.rbm.visible, visible) * width + _cells(self.rbm.hidden, hidden)
        assert_follows(cells, probabilities)


def _cells(layer, states):
    cells, columns = 0, iter(np.reshape(states, (len(states), -1)).T)
    for part in layer.parts:
        for column in itertools.islice(columns, part.sites):
            if isinstance(part, bf.Potts):
                cells = cells * part.categories + column.astype(int)
            elif part.discrete:
                cells = cells * 2 + (column > 0)
            else:
                cells = cells * len(EDGES) + np.searchsorted(EDGES[1:-1], column, side="right")
    return cells


def two_modes(size, share=0.8, beta=2.0):
    """A Curie-Weiss magnet whose positive mode has the given share; its ln Z; and its law of Σv.

    The hidden layer is one Gaussian unit, so no sampler can enumerate it.
    """
    totals = np.arange(-size, size + 1, 2)
    log_counts = stats.binom.logpmf(np.arange(size + 1), size, 0.5) + size * np.log(2)

    def log_law(field):
        return log_counts + field * totals + beta * totals**2 / (2 * size) + np.log(2 * np.pi) / 2

    field = optimize.brentq(lambda f: softmax(log_law(f))[totals > 0].sum() - share, -1, 1)
    rbm = bf.HopfieldRBM(np.full(size, field), np.full((size, 1), np.sqrt(beta / size)))
    return rbm, logsumexp(log_law(field)), softmax(log_law(field))
