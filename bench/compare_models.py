"""Sets Weft beside ONNX Runtime on the models that export_models.py wrote. It needs Linux.

    go build ./cmd/weft
    python bench/compare_models.py ./weft models 'minilm|resnet18/1'

Each figure comes from a process of its own, and is the best of the rounds:

    run     the median of warm runs. Weft's is given twice: compiled for the inputs' sizes, and for any size
    first   from the start of the process to the first result, with the files in the page cache
    memory  the peak resident size of that process

ONNX Runtime is not charged for Python: its time and its memory count from after NumPy is imported.
"""

import argparse
import json
import os
import re
import statistics
import subprocess
import sys
import time
from pathlib import Path

THREADS = len(os.sched_getaffinity(0))


def resident_mib(field):
    return int(re.search(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def peer_process(case, seconds):
    """Imports only here, because a child process inherits its parent's peak memory."""
    import numpy as np

    start, floor = time.perf_counter(), resident_mib("VmRSS")
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = THREADS
    session, inputs = onnxruntime.InferenceSession(case.parent / "model.onnx", options), dict(np.load(case / "inputs.npz"))
    session.run(None, inputs)
    figures = {"first": (time.perf_counter() - start) * 1e3, "memory": resident_mib("VmHWM") - floor}
    times, stop = [], time.perf_counter() + seconds
    while (start := time.perf_counter()) < stop or len(times) < 3:
        session.run(None, inputs)
        times.append(time.perf_counter() - start)
    print(json.dumps(figures | {"run": statistics.median(times) * 1e3}))


def measure_peer(case, args):
    return json.loads(subprocess.check_output([sys.executable, __file__, args.weft, case, "--time", str(args.time), "--peer"]))


def measure_weft(case, args):
    model = [case.parent / "model.onnx", "--inputs", case / "inputs.npz", "--threads", str(THREADS)]
    start = time.perf_counter()
    process = subprocess.Popen([args.weft, "run", *model], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    figures = {"first": (time.perf_counter() - start) * 1e3, "memory": usage.ru_maxrss / 1024}
    if status:
        raise subprocess.CalledProcessError(os.waitstatus_to_exitcode(status), process.args)
    for name, flags in ("run", []), ("any size", ["--symbolic"]):
        timing = subprocess.check_output([args.weft, "bench", *model, *flags, "--time", f"{args.time}s", "--json"])
        figures[name] = json.loads(timing)["median_us"] / 1e3
    return figures


def best(rounds):
    return {name: min(figures[name] for figures in rounds) for name in rounds[0]}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("weft", type=os.path.abspath, help="the weft command")
    parser.add_argument("folder", type=Path, help="that export_models.py wrote")
    parser.add_argument("only", nargs="?", default="", help="a regular expression on model/size")
    parser.add_argument("--time", type=float, default=1, help="seconds of warm runs for each figure")
    parser.add_argument("--rounds", type=int, default=1)
    parser.add_argument("--peer", action="store_true", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.peer:
        return peer_process(args.folder, args.time)

    cases = {f"{p.parent.parent.name}/{p.parent.name}": p.parent for p in sorted(args.folder.glob("*/*/inputs.npz"))}
    cases = {name: case for name, case in cases.items() if re.search(args.only, name)}
    if not cases:
        parser.error(f"{args.folder} has no case that matches {args.only!r}")
    print(f"{f'{THREADS} threads':20}{'run, ms':^45}{'first, ms':^18}{'memory, MiB':^18}")
    print(f"{'':20}" + "".join(f"{title:>9}" for title in ["ort", "weft", "speed", "any size", "speed", "ort", "weft", "ort", "weft"]))
    speeds = {"run": [], "any size": []}
    for name, case in cases.items():
        peer, weft = map(best, zip(*[(measure_peer(case, args), measure_weft(case, args)) for _ in range(args.rounds)]))
        row = f"{name:20}{peer['run']:9.2f}"
        for kind, ratios in speeds.items():
            ratios.append(peer["run"] / weft[kind])
            row += f"{weft[kind]:9.2f}{ratios[-1]:8.2f}x"
        print(row + "".join(f"{side[figure]:9.0f}" for figure in ("first", "memory") for side in (peer, weft)), flush=True)
    print("Weft's speed over ONNX Runtime's, as a geometric mean: {:.2f}x, and {:.2f}x for any size".format(
        *map(statistics.geometric_mean, speeds.values())))


if __name__ == "__main__":
    main()
