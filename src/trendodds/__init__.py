"""Bayesian model comparison for trends, and the date at which a series crosses a threshold."""

import lazy_loader

# The public names stand in __init__.pyi. Each is imported on first use, so that `--help` is instant.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

__version__ = "0.2.0"
