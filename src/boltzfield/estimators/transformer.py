"""The two-layer machine as a source of features, in the place of `BernoulliRBM`."""

import functools
import math
from typing import Any, Self

import numpy as np
import optax
from scipy import sparse
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import check_random_state

from boltzfield import checks
from boltzfield.estimators.base import RBMEstimator
from boltzfield.inference.impute import impute
from boltzfield.inference.likelihood import log_likelihood
from boltzfield.inference.pseudolikelihood import log_pseudolikelihood
from boltzfield.layers import Binary
from boltzfield.models import RBM, rows
from boltzfield.training.settings import Settings

# `BernoulliRBM`'s own defaults, where its parameters need them.
_EPOCH_BATCH, _STEP = 10, 0.1
_DRAWN_ROWS, _MOST_DRAWS = 20_000, 20
_PARTIAL_BATCH, _PARTIAL_SWEEPS = 100, 10


class RBMTransformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, RBMEstimator):
    """Turns each row into the means of the hidden units. The machine is `model_`.

    Data within [0, 1] is read as the probabilities of Binary units. `n_iter`, if given, sets
    `updates` to that many passes over the data, in batches of 10 by default. `verbose` is unused.
    """

    def __init__(
        self,
        n_components: int = 256,
        *,
        hidden_type: str = "binary",
        visible_type: Any = None,
        types: dict[str, str] | None = None,
        method: str = "auto",
        updates: int | None = None,
        n_iter: int | None = None,
        batch_size: int | None = None,
        learning_rate: float | None = None,
        settings: Settings | None = None,
        verbose: int = 0,
        random_state: Any = None,
    ) -> None:
        super().__init__(
            n_components,
            hidden_type=hidden_type,
            visible_type=visible_type,
            types=types,
            method=method,
            updates=updates,
            batch_size=batch_size,
            learning_rate=learning_rate,
            settings=settings,
            random_state=random_state,
        )
        self.n_iter = n_iter
        self.verbose = verbose

    def fit(self, X: Any, y: Any = None) -> Self:
        X, options = self._checked(X, fitting=True), {}
        if self.n_iter is not None:
            size = self.batch_size or _EPOCH_BATCH
            passes = checks.whole_number("n_iter", self.n_iter)
            options = {"batch_size": size, "updates": passes * math.ceil(X.shape[0] / size)}
        if self._are_chances(X):
            X = _drawn(X, min(-(-_DRAWN_ROWS // X.shape[0]), _MOST_DRAWS), self._generator())
        self._train(X, **options)
        return self

    def partial_fit(self, X: Any, y: Any = None) -> Self:
        """One pass of plain gradient steps over `X`, with chains that start from its rows."""
        init = getattr(self, "model_", None)
        X = self._checked(X, fitting=init is None)
        if init is None or not hasattr(self, "random_state_"):
            self.random_state_ = self._generator()
        size = min(self.batch_size or _PARTIAL_BATCH, X.shape[0])
        if self._are_chances(X) if init is None else _has_bits(init) and not self._by_column:
            X = _drawn(X, 1, self.random_state_)
        self._train(
            X,
            init=init,
            seed=self.random_state_,
            method="cd",
            sweeps=_PARTIAL_SWEEPS,
            batch_size=size,
            updates=math.ceil(X.shape[0] / size),
            learning_rate=_level(self.learning_rate or _STEP),
            settings=self.settings or Settings(optimizer=optax.sgd),
        )
        return self

    def transform(self, X: Any) -> np.ndarray:
        X, model = self._checked(X), self.model_
        if not self._by_column and model.visible.size == model.visible.sites:
            if np.isnan(_values(X)).any():
                X = impute(
                    model, X.round().clip(0, 1) if _has_bits(model) else X, self.seed_, fill="mean"
                )
            means = model.hidden.mean(X @ model.matrix)
        else:
            means = model.hidden_mean(rows.joint_states(model, impute(model, X, self.seed_), None))
        return means.reshape(len(means), -1)

    def score_samples(self, X: Any) -> np.ndarray:
        """Each row's exact pseudolikelihood; with real units, its log-likelihood."""
        X, model = self._checked(X), self.model_
        if not model.visible.discrete:
            return np.asarray(log_likelihood(model, X, seed=self.seed_).per_row)
        X = (
            X > 0.5
            if _has_bits(model) and not self._by_column and not np.isnan(_values(X)).any()
            else X
        )
        return np.asarray(log_pseudolikelihood(model, X).per_row)

    def score(self, X: Any, y: Any = None) -> float:
        return float(self.score_samples(X).mean())

    def gibbs(self, v: Any) -> np.ndarray:
        """The rows after one sweep."""
        from boltzfield.sampling.sample import sample

        v, model = self._checked(v), self.model_
        if not hasattr(self, "random_state_"):
            self.random_state_ = self._generator()
        v = _drawn(v, 1, self.random_state_) if _has_bits(model) and not self._by_column else v
        return sample(model, v.shape[0], 1, v, seed=self.random_state_).visible

    @property
    def components_(self) -> np.ndarray:
        return self.model_.matrix.T

    @property
    def intercept_visible_(self) -> np.ndarray:
        return self.model_.visible.theta

    @property
    def intercept_hidden_(self) -> np.ndarray:
        return self.model_.hidden.theta

    @property
    def _n_features_out(self) -> int:
        return self.model_.hidden.size

    def _generator(self) -> np.random.Generator:
        return checks.generator(int(check_random_state(self.random_state).randint(2**31 - 1)))

    def _are_chances(self, X: Any) -> bool:
        if self._by_column or self.visible_type not in (None, "binary"):
            return False
        # Scaling to [0, 1] may overshoot by a rounding.
        return not (abs(_values(X) - 0.5) > 0.5 + 1e-6).any()


def _has_bits(model: RBM) -> bool:
    return isinstance(model.visible, Binary)


def _values(X: Any) -> np.ndarray:
    return X.data if sparse.issparse(X) else X


def _drawn(chances: Any, copies: int, rng: np.random.Generator) -> Any:
    """Bits with these probabilities, some copies of each row unless they are bits already."""
    values = _values(chances)
    if ((values == 0) | (values == 1) | np.isnan(values)).all():
        return chances
    if sparse.issparse(chances):
        bits = sparse.vstack([chances] * copies, format="csr", dtype=np.float32)
    else:
        bits = np.tile(chances.astype(np.float32), (copies, 1))
    own = _values(bits)
    np.copyto(own, rng.random(own.shape, np.float32) < own, where=~np.isnan(own))
    return bits


@functools.cache
def _level(rate: float) -> Any:
    return lambda update: rate + 0 * update
