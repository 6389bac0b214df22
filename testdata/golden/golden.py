"""Records what NumPy and PyTorch compute, in the form that internal/golden reads.

    pip install numpy torch jax ml_dtypes mpmath
    python ops_cases.py && python nn_cases.py

A case is named after the function that it checks, with a variant after a slash. The Go tests
hold a table with the same names.
"""

import base64
import gzip
import json
from pathlib import Path
from zlib import crc32

import mpmath
import numpy as np
from ml_dtypes import bfloat16

FLOATS = ["float32", "float64", "float16", "bfloat16"]
SIGNED = ["int8", "int16", "int32", "int64"]
UNSIGNED = ["uint8", "uint16", "uint32", "uint64"]
INTEGERS = SIGNED + UNSIGNED
NUMBERS = FLOATS + INTEGERS
ALL = [*NUMBERS, "bool"]
IN_FLOAT32 = ["float32", "float16", "bfloat16"]
CDF_BOUND = 3e-7  # of the float32 normal CDF, as docs/numerics.md states


def dtype_of(name):
    return np.dtype(bfloat16 if name == "bfloat16" else name)


def is_float(dtype):
    return dtype.name in FLOATS


def normal_cdf(x):
    """With bits to spare, because PyTorch's own is hundreds of units off in the lower tail."""
    with mpmath.workprec(200):
        return np.array([v if np.isnan(v) else float(mpmath.ncdf(min(max(v, -50), 50))) for v in x.tolist()])


def random(*shape, seed=0):
    """An operand in any dtype: multiples of 1/32 within ±2, which every float holds, or small integers."""

    def draw(dtype):
        steps = np.random.default_rng([crc32(repr(shape).encode()), seed]).integers(-64, 64, shape)
        return steps / 32 if is_float(dtype) else steps > 0 if dtype == bool else steps // 8 + 8 * (dtype.kind == "u")

    return draw


class Recorder:
    def __init__(self, path):
        self.path, self.arrays, self.cases = Path(__file__).with_name(path), {}, []

    def case(self, name, function, *operands, dtypes=FLOATS, ulps=0, scaled=False, absolute=0, signed=False, symbols=(), result=None):
        """Records function(*operands) for each dtype.

        An operand is an array, which is used as it is, or a function from the dtype to values. Floats
        reach the function as float64, and float results are rounded to the dtype, or to `result`.
        A float result may be off by `ulps` units in the last place: its own, or with `scaled` those of
        the largest result. It may be off by `absolute` more. With `signed`, 0 and -0 differ.

        `symbols` has a string for each of the first operands, with a letter for each axis that
        the first dtype also tries as a symbolic size, and a dot for the others.
        """
        for dtype in map(dtype_of, dtypes):
            with np.errstate(all="ignore"):
                inputs = [np.asarray(x(dtype)).astype(dtype) if callable(x) else np.asarray(x) for x in operands]
                outputs = function(*(x.astype(np.float64) if is_float(x.dtype) else x.copy() for x in inputs))
                outputs = map(np.asarray, outputs if isinstance(outputs, tuple) else [outputs])
                rounded = dtype_of(result) if result else dtype if is_float(dtype) else np.float64
                outputs = [y.astype(rounded) if y.dtype == np.float64 else y for y in outputs]
            self.cases.append({"name": name, "dtype": dtype.name, "ulps": ulps, "scaled": scaled, "absolute": absolute, "signed": signed,
                               "symbols": symbols if dtype.name == dtypes[0] else (),
                               "inputs": [*map(self.place, inputs)], "outputs": [*map(self.place, outputs)]})

    def place(self, array):
        return self.arrays.setdefault((array.dtype.name, array.shape, array.tobytes()), len(self.arrays))

    def save(self):
        arrays = [{"dtype": d, "shape": s, "bytes": base64.b64encode(b).decode()} for d, s, b in self.arrays]
        text = json.dumps({"arrays": arrays, "cases": self.cases}, separators=(",", ":"))
        self.path.write_bytes(gzip.compress(text.encode(), mtime=0))
        print(f"{self.path.name}: {len(self.cases)} cases, {self.path.stat().st_size} bytes")
