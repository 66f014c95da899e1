import subprocess
import sys

PROGRAM = """
import sys
from emulator.runtime.lean_imports import defer_numpy_extras

defer_numpy_extras()
defer_numpy_extras()
import emulator.runtime.host

assert not {"numpy.f2py.rules", "numpy.ma.core", "numpy.testing._private"} & sys.modules.keys()

import numpy as np
from numpy.polynomial.chebyshev import chebval

assert chebval(2, [0, 0, 1]) == 7
assert np.ma.masked_less([1, 2, 4], 2).mean() == 3
np.testing.assert_allclose(np.fft.fft([1, 1]), [2, 0])
import sklearn.neural_network
"""


def test_a_host_loads_numpys_extras_only_when_a_protocol_uses_them():
    subprocess.run([sys.executable, "-c", PROGRAM], check=True)
