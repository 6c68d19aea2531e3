"""Pictures. They hold no mathematics of their own."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(
    __name__,
    submod_attrs={
        "diagnostics": ["data_against_samples", "training_curve", "weights"],
        "families": ["contact_map", "logos", "mutation_map"],
    },
)
