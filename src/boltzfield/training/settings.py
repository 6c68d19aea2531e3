"""The settings of a training that few users need to touch."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from boltzfield import checks
from boltzfield.errors import InputError

# In the default mix, ln p(x, y) weighs this much for each output unit among the visible ones.
_JOINT_WEIGHT = 5


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Rarer settings of `train`.

    Attributes:
        objective: With outputs, what is maximised: "joint", ln p(x, y); "conditional", ln p(y | x);
            or a mix, given as the conditional's share from 0 to 1. With N inputs and K outputs,
            "mixed" leaves the joint a share of 5K/(N + K), and at most a half.
        fixed: Parameters that keep their starting values: a layer ("hidden"), a parameter of every
            layer ("theta") or of one ("hidden.gamma"), or "weights", "input_weights" or
            "output_weights".
        l1: Adds l1 · Σ|w| to the mean negative log-likelihood. In every penalty, w is a weight
            between real units scaled to unit variance over the data.
        l2: Adds l2/2 · Σw². By default it is 0; but `method="auto"` takes 2/rows, a normal prior,
            for under 500 rows or a large machine, if there is no other penalty and no row weight.
        squared_l1: Adds squared_l1/(2N) · Σ_μ (Σ_i |w_iμ|)², for N visible features. By default
            it is 0, except for an alignment.
        chains: The number of persistent chains; by default, the batch size.
        held_out: The share of rows that `method="auto"` sets aside to choose the model by. By
            default a tenth, at most 2,000, and none from fewer than 500.
        exact: Whether `method="auto"` may use exact sums where it can afford them.
        optimizer: A function from a learning rate to an Optax optimiser, such as `optax.sgd`;
            by default Adam, without momentum for plain chains.
        dtype: "float32" or "float64".
    """

    objective: str | float = "mixed"
    fixed: Sequence[str] = ()
    l1: float = 0.0
    l2: float | None = None
    squared_l1: float | None = None
    chains: int | None = None
    held_out: float | None = None
    exact: bool = True
    optimizer: Callable[[Any], Any] | None = None
    dtype: Any = "float32"

    def __post_init__(self) -> None:
        if isinstance(self.objective, str):
            checks.one_of("objective", self.objective, ("joint", "mixed", "conditional"))
        else:
            checks.real_number("objective", self.objective, 0, 1)
        vars(self)["fixed"] = (self.fixed,) if isinstance(self.fixed, str) else tuple(self.fixed)
        for name in ("l1", "l2", "squared_l1"):
            checks.real_number(name, getattr(self, name) or 0.0, minimum=0)
        if self.chains is not None:
            checks.whole_number("chains", self.chains)
        if self.held_out is not None:
            checks.real_number("held_out", self.held_out, 0, 0.5)
        if not (self.optimizer is None or callable(self.optimizer)):
            raise InputError("optimizer must be a function of the learning rate, like optax.sgd")

    def conditional_share(self, inputs: int, outputs: int) -> float:
        if not isinstance(self.objective, str):
            return float(self.objective)
        mixed = max(1 - _JOINT_WEIGHT * outputs / (inputs + outputs), 0.5)
        return {"joint": 0.0, "mixed": mixed, "conditional": 1.0}[self.objective]
