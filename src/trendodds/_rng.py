"""Reproducible random streams."""

from hashlib import sha256

import numpy as np

from trendodds._arguments import check_integer


def make_rng(seed: int, *labels: str) -> np.random.Generator:
    """Create a stream that depends only on the seed and the labels, and not on the order of computations.

    Changing a label changes published numbers.
    """
    label_digest = int.from_bytes(sha256(repr(labels).encode()).digest())
    return np.random.default_rng([check_integer("seed", seed, 0), label_digest])
