"""What Boltzfield raises and warns of on purpose."""


class InputError(ValueError):
    """Input that cannot be used. The message is one line, with the cause and the remedy."""


class ReliabilityWarning(UserWarning):
    """A stochastic answer that failed its own checks."""
