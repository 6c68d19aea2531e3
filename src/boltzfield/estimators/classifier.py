"""The three-layer machine as a classifier."""

from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, validate_data

from boltzfield.estimators.base import RBMEstimator
from boltzfield.inference.predict import predict


class RBMClassifier(ClassifierMixin, RBMEstimator):
    """Predicts a class from inputs that may have gaps. The machine is `model_`."""

    def fit(self, X: Any, y: Any) -> Self:
        y = validate_data(self, y=y)
        X = self._checked(X, fitting=True)
        check_consistent_length(X, y)
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        self._train(X, codes)
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        X = self._checked(X)
        return np.asarray(predict(self.model_, X, self.seed_).probabilities)

    def predict(self, X: Any) -> np.ndarray:
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]
