"""The two-layer machine as an imputer."""

from typing import Any, Self

from sklearn.base import OneToOneFeatureMixin, TransformerMixin

from boltzfield.estimators.base import RBMEstimator
from boltzfield.inference.impute import impute


class RBMImputer(OneToOneFeatureMixin, TransformerMixin, RBMEstimator):
    """Fills each gap with its mean or its most probable category. The machine is `model_`."""

    def fit(self, X: Any, y: Any = None) -> Self:
        self._train(self._checked(X, fitting=True))
        return self

    def transform(self, X: Any) -> Any:
        X = self._checked(X)
        return impute(self.model_, X, self.seed_)
