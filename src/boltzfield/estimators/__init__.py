"""scikit-learn estimators: thin adapters over `train`, `predict` and `impute`."""

from boltzfield.estimators.classifier import RBMClassifier
from boltzfield.estimators.imputer import RBMImputer
from boltzfield.estimators.transformer import RBMTransformer

__all__ = ["RBMClassifier", "RBMImputer", "RBMTransformer"]
