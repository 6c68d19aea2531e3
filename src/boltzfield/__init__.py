"""Restricted Boltzmann machines: learn them, retrieve from them, predict when retrieval works.

Names load on first use, so the theory and `boltzfield --help` never wait for JAX.
"""

import lazy_loader

# The names and their modules stand in __init__.pyi, where type checkers read them too.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
