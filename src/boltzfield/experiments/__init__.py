"""Numerical experiments: disorder averages, checks of one's own patterns, archetype recovery."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
