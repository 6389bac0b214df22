"""Times BenchmarkOps beside the same work in NumPy, and prints the ratios, worst first.

    go test -c -o /tmp/bench.test ./bench
    python bench/numpy_ops.py /tmp/bench.test 'sort|/float16/'

NumPy writes into an existing array wherever it can, as Weft does. PyTorch stands in for
bfloat16, and for the functions that NumPy lacks. Both are called from Python, which costs
them a few tenths of a microsecond (NumPy) or a microsecond (PyTorch) a call.
"""

import argparse
import os
import re
import statistics
import subprocess
import sys
import time

import numpy as np
import torch

SIDES = {"small": 64, "large": 1024}
TOP = 8
RNG = np.random.default_rng(0)


def concat_halves(x, out):
    half = len(x.a) // 2
    return np.concatenate((x.a[:, :half], x.b[:, half:]), 1, out=out)


def top_k(x, _):
    places = np.argpartition(x.a, -TOP, 1)[:, -TOP:]
    values = np.take_along_axis(x.a, places, 1)
    order = np.argsort(values, 1)[:, ::-1]
    return np.take_along_axis(values, order, 1), np.take_along_axis(places, order, 1)


def copy(source, out, dtype=None):
    if out is None:
        return source.astype(dtype or source.dtype, order="C")
    np.copyto(out, source, casting="unsafe")
    return out


def scatter(x, out, add):
    out = copy(x.a, out)
    if add:
        np.add.at(out, (x.column, x.places), x.b)
    else:
        np.put_along_axis(out, x.places, x.b, 1)
    return out


def pack(x, out):
    """Two 4-bit values a byte, which read as little-endian words is Weft's layout."""
    return np.bitwise_or(x.a[:, ::2] & 15, x.a[:, 1::2] << 4, out=out)


def unpack(x, out):
    packed = x.a.view(np.uint8)[:, : len(x.a) // 2]
    out = np.empty(x.a.shape, np.uint8) if out is None else out
    np.bitwise_and(packed, 15, out=out[:, ::2])
    np.right_shift(packed, 4, out=out[:, 1::2])
    return out


def unary(f):
    return lambda x, out: f(x.a, out=out)


def binary(f):
    return lambda x, out: f(x.a, x.b, out=out)


def along(f, axis):
    return lambda x, out: f(x.a, axis, out=out)


# Each family maps to its work in NumPy and in PyTorch: functions of the operands and of the last result.
FAMILIES = {
    "add": (binary(np.add), binary(torch.add)),
    "mul": (binary(np.multiply), binary(torch.mul)),
    "maximum": (binary(np.maximum), binary(torch.maximum)),
    "abs": (unary(np.abs), unary(torch.abs)),
    "div": (binary(np.divide), binary(torch.div)),
    "floordiv": (binary(np.floor_divide), binary(torch.floor_divide)),
    "mod": (binary(np.mod), binary(torch.remainder)),
    "less": (binary(np.less), binary(torch.lt)),
    "where": (lambda x, _: np.where(x.mask, x.a, x.b), lambda x, out: torch.where(x.mask, x.a, x.b, out=out)),
    "cast_to_float32": (lambda x, out: copy(x.a, out, np.float32), lambda x, out: x.a.float() if out is None else out.copy_(x.a)),
    "cast_from_float32": (lambda x, out: copy(x.single, out, x.a.dtype), lambda x, out: x.b.copy_(x.single)),
    "xor": (binary(np.bitwise_xor), None),
    "shift": (lambda x, out: np.right_shift(x.a, 3, out=out), None),
    "round": (unary(np.rint), unary(torch.round)),
    "sqrt": (unary(np.sqrt), unary(torch.sqrt)),
    "exp": (unary(np.exp), unary(torch.exp)),
    "expm1": (unary(np.expm1), unary(torch.expm1)),
    "log": (unary(np.log), unary(torch.log)),
    "log1p": (unary(np.log1p), unary(torch.log1p)),
    "sin": (unary(np.sin), unary(torch.sin)),
    "cos": (unary(np.cos), unary(torch.cos)),
    "tan": (unary(np.tan), unary(torch.tan)),
    "atan": (unary(np.arctan), unary(torch.atan)),
    "sinh": (unary(np.sinh), unary(torch.sinh)),
    "asinh": (unary(np.arcsinh), unary(torch.asinh)),
    "tanh": (unary(np.tanh), unary(torch.tanh)),
    "erf": (None, unary(torch.erf)),
    "sigmoid": (None, unary(torch.sigmoid)),
    "pow": (binary(np.power), binary(torch.pow)),
    "sum_first": (along(np.add.reduce, 0), along(torch.sum, 0)),
    "sum_last": (along(np.add.reduce, 1), along(torch.sum, 1)),
    "sum_all": (lambda x, _: np.add.reduce(x.a, None), lambda x, _: x.a.sum()),
    "max_first": (along(np.maximum.reduce, 0), along(torch.amax, 0)),
    "max_last": (along(np.maximum.reduce, 1), along(torch.amax, 1)),
    "max_all": (lambda x, _: np.maximum.reduce(x.a, None), lambda x, _: x.a.max()),
    "argmax_first": (along(np.ndarray.argmax, 0), along(torch.argmax, 0)),
    "argmax_last": (along(np.ndarray.argmax, 1), along(torch.argmax, 1)),
    "cumsum_first": (along(np.ndarray.cumsum, 0), along(torch.cumsum, 0)),
    "cumsum_last": (along(np.ndarray.cumsum, 1), along(torch.cumsum, 1)),
    "sort": (lambda x, _: np.sort(x.a, 1), lambda x, _: x.a.sort(1)),
    "argsort": (lambda x, _: np.argsort(x.a, 1, kind="stable"), lambda x, _: x.a.argsort(dim=1, stable=True)),
    "topk": (top_k, lambda x, _: x.a.topk(TOP, 1)),
    "transpose": (lambda x, out: copy(x.a.T, out), lambda x, _: x.b.copy_(x.a.T)),
    "concat": (concat_halves, None),
    "pad": (lambda x, _: np.pad(x.a, 1), None),
    "gather_rows": (lambda x, out: np.take(x.a, x.rows, 0, out=out, mode="wrap"), None),
    "gather_elements": (lambda x, _: np.take_along_axis(x.a, x.places, 1), None),
    "scatter": (lambda x, out: scatter(x, out, add=False), None),
    "scatter_add": (lambda x, out: scatter(x, out, add=True), lambda x, out: torch.scatter_add(x.a, 1, x.places, x.b, out=out)),
    "matmul": (lambda x, out: np.matmul(x.a[:16], x.b, out=out), lambda x, out: torch.matmul(x.a[:16], x.b, out=out)),
    "uniform": (lambda x, out: RNG.random(x.a.shape, x.a.dtype, out), None),
    "normal": (lambda x, out: RNG.standard_normal(x.a.shape, x.a.dtype, out), None),
    "pack": (pack, None),
    "unpack": (unpack, None),
}


class Operands:
    """Square arrays with the values that ops_test.go draws: 0.5 to 4 for floats, and 1 up to 2**20 for integers."""

    def __init__(self, dtype, side, in_torch):
        def draw(dtype):
            if dtype == "bool":
                return RNG.random((side, side)) < 0.5
            if "float" in dtype:
                return RNG.uniform(0.5, 4, (side, side)).astype(dtype.replace("bfloat16", "float32"))
            return RNG.integers(1, min(np.iinfo(dtype).max, 2**20), (side, side), dtype, endpoint=True)

        self.a, self.b, self.mask, self.single = draw(dtype), draw(dtype), draw("bool"), draw("float32")
        self.rows, self.places = RNG.integers(side, size=side), RNG.integers(side, size=(side, side))
        self.column = np.arange(side)[:, None]
        if in_torch:
            vars(self).update({name: torch.from_numpy(value) for name, value in vars(self).items()})
            self.a, self.b = self.a.to(getattr(torch, dtype)), self.b.to(getattr(torch, dtype))


def time_peer(family, dtype, size, seconds, operands):
    """Returns the peer's name and its median time in nanoseconds."""
    in_torch = dtype == "bfloat16" or FAMILIES[family][0] is None
    work, key = FAMILIES[family][in_torch], (dtype, SIDES[size], in_torch)
    if key not in operands:
        operands[key] = Operands(*key)
    x = operands[key]
    out, times = work(x, None), []
    stop = time.perf_counter_ns() + seconds * 1e9
    while (start := time.perf_counter_ns()) < stop or len(times) < 3:
        work(x, out)
        times.append(time.perf_counter_ns() - start)
    return "torch" if in_torch else "numpy", statistics.median(times)


def time_weft(binary, pattern, seconds):
    """Maps each family/dtype/size to its time in nanoseconds, and passes on what the failed ones said."""
    done = subprocess.run([binary, "-test.run=^$", "-test.bench=^BenchmarkOps$", f"-test.benchtime={seconds}s"],
                          env=os.environ | {"WEFT_OPS": pattern}, capture_output=True, text=True, check=False)
    line = re.compile(r"^BenchmarkOps/(\S+?)(?:-\d+)?\s+\d+\s+([\d.]+) ns/op.*\n", re.MULTILINE)
    if done.returncode:
        print(line.sub("", done.stdout) + done.stderr, file=sys.stderr)
    return {name: float(nanos) for name, nanos in line.findall(done.stdout)}, done.returncode == 0


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", type=os.path.abspath, help="the test binary of ./bench")
    parser.add_argument("only", nargs="?", default="", help="a regular expression on family/dtype/size")
    parser.add_argument("--time", type=float, default=0.02, help="seconds for each side of each row")
    parser.add_argument("--limit", type=float, default=1.5, help="the ratio over which the status is 1")
    args = parser.parse_args()

    ours, passed = time_weft(args.binary, args.only, args.time)
    if not ours:
        parser.error(f"no benchmark that matches {args.only!r} ran")
    np.seterr(all="ignore")
    rows, operands = [], {}
    for name, nanos in ours.items():
        peer, theirs = time_peer(*name.split("/"), args.time, operands)
        rows.append((nanos / theirs, name, nanos, theirs, peer))
    print(f"{'microseconds':36}{'weft':>11}{'peer':>11}{'ratio':>8}")
    for ratio, name, nanos, theirs, peer in sorted(rows, reverse=True):
        print(f"{name:36}{nanos / 1e3:11.2f}{theirs / 1e3:11.2f}{ratio:8.2f}  {peer}")
    slow = sum(row[0] > args.limit for row in rows)
    mean = statistics.geometric_mean(row[0] for row in rows)
    print(f"{slow} of {len(rows)} take over {args.limit} times the peer's time; the geometric mean is {mean:.2f}")
    return int(slow > 0 or not passed)


if __name__ == "__main__":
    sys.exit(main())
