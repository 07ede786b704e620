"""Names for the array types that pass between modules."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Pixels: TypeAlias = NDArray[np.uint8]
Tensor: TypeAlias = NDArray[np.float32]
Vector: TypeAlias = NDArray[np.float64]
Transform: TypeAlias = NDArray[np.float64]  # 3x3, from a crop's pixels to the frame's
Box: TypeAlias = tuple[float, float, float, float]  # x0, y0, x1, y1
