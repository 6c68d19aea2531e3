"""What the estimators share: their parameters, their checks of data, and the call to `train`."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from boltzfield.data import frames
from boltzfield.training.settings import Settings
from boltzfield.training.train import train


class RBMEstimator(BaseEstimator):
    """`n_components` counts hidden units. The other parameters are as for `boltzfield.train`.

    A table that holds text, or any table if `types` is given, gets a unit type for each column.
    Plain numbers get one type throughout, so no fold of a cross-validation meets an unseen value.
    """

    def __init__(
        self,
        n_components: int = 100,
        *,
        hidden_type: str = "binary",
        visible_type: Any = None,
        types: dict[str, str] | None = None,
        method: str = "auto",
        updates: int | None = None,
        batch_size: int | None = None,
        learning_rate: float | None = None,
        settings: Settings | None = None,
        random_state: Any = None,
    ) -> None:
        self.n_components = n_components
        self.hidden_type = hidden_type
        self.visible_type = visible_type
        self.types = types
        self.method = method
        self.updates = updates
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.settings = settings
        self.random_state = random_state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags

    def _checked(self, X: Any, fitting: bool = False) -> Any:
        if fitting:
            worded = frames.column_names(X) and any(dtype.kind not in "iufb" for dtype in X.dtypes)
            self._by_column = bool(worded or self.types)
        else:
            check_is_fitted(self, "model_")
        if self._by_column:
            return validate_data(self, X, reset=fitting, skip_check_array=True)
        options = {"accept_sparse": "csr", "ensure_all_finite": "allow-nan"}
        return validate_data(self, X, reset=fitting, **options)

    def _train(self, x: Any, y: Any = None, **options: Any) -> None:
        # Kept, so that a fitted estimator gives the same answers on every call.
        self.seed_ = int(check_random_state(self.random_state).randint(np.iinfo(np.int32).max))
        shared = ("hidden_type", "visible_type", "types", "method", "updates", "batch_size")
        options = {
            name: getattr(self, name) for name in (*shared, "learning_rate", "settings")
        } | options
        options.setdefault("seed", self.seed_)
        self.model_ = train(x, y, self.n_components, **options).model
