"""Names for the NumPy arrays that signatures pass around."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Complexes = NDArray[np.complexfloating[Any, Any]]
Integers = NDArray[np.integer[Any]]
Booleans = NDArray[np.bool_]
Pixels = NDArray[np.uint8]
