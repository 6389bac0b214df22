"""Writes this folder's files with NumPy. Run it here."""
import numpy as np

counting = np.arange(24).reshape(2, 3, 4)
arrays = {"scalar": np.float32(2.5), "empty": np.zeros((0, 3), np.float32), "vector": np.arange(3, dtype=np.int64)}
for dtype in "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 float32 float64".split():
    a = counting.astype(dtype)
    arrays[dtype] = a
    arrays[dtype + "/fortran-big-endian"] = np.asfortranarray(a.astype(a.dtype.newbyteorder(">")))
np.savez("plain.npz", **arrays)
np.savez_compressed("compressed.npz", **arrays)
np.savez("nothing.npz")

for version in 1, 2, 3:
    with open(f"version{version}.npy", "wb") as file:
        np.lib.format.write_array(file, counting.astype(np.float32), (version, 0))

np.savez_compressed(
    "unsupported.npz",
    objects=np.array([{}]),
    complex=np.zeros(1, np.complex64),
    strings=np.array(["a"]),
    dates=np.zeros(1, "datetime64[s]"),
    structured=np.zeros(1, [("shape", "f4")]),
)
