"""Type aliases of arrays. Draws are always on the last axis."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

type FloatArray = NDArray[np.float64]
type IntArray = NDArray[np.integer]
type BoolArray = NDArray[np.bool]
type Parameters = Mapping[str, FloatArray]  # each value has shape (draw_count,), or (1,) if it is fixed
