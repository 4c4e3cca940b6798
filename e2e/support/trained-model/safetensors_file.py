"""Reads the weights in a safetensors file."""

import json
from pathlib import Path

import numpy as np


def read_tensors(path: Path) -> dict[str, np.ndarray]:
    """Gives the tensors of float32 or bfloat16 values as float32, and leaves out any others."""
    data = path.read_bytes()
    header_end = 8 + int.from_bytes(data[:8], "little")
    header = json.loads(data[8:header_end])
    header.pop("__metadata__", None)

    tensors = {}
    for name, entry in header.items():
        start, end = (header_end + offset for offset in entry["data_offsets"])
        if entry["dtype"] == "F32":
            tensors[name] = np.frombuffer(data[start:end], "<f4").reshape(entry["shape"])
        elif entry["dtype"] == "BF16":
            # NumPy has no type for a bfloat16, which is the upper half of a float32.
            bits = np.frombuffer(data[start:end], "<u2").astype(np.uint32) << 16
            tensors[name] = bits.view(np.float32).reshape(entry["shape"])
    return tensors
