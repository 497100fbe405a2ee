"""Statistics on arrays, with no knowledge of studies. An undefined figure is NaN."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
