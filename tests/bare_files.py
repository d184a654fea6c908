"""Writers and readers of bare sensor data that share no code with ledcli."""

import json
from pathlib import Path

import cv2
import numpy as np
import tifffile
from astropy.io import fits


def describe(path="sensor.toml", **keys):
    keys = {"name": "imx", "pattern": "GRBG", "black": 240, "white": 4095} | keys
    Path(path).write_text("".join(f"{k} = {json.dumps(v)}\n" for k, v in keys.items() if v is not None))
    return path


def packed(samples, packing, padding=b""):
    """Row by row, as the MIPI CSI-2 specification draws it."""
    rows = []
    for row in np.asarray(samples, int):
        if packing == "mipi12":
            a, b = row.reshape(-1, 2).T
            row = np.stack([a >> 4, b >> 4, a % 16 + b % 16 * 16], 1)
        elif packing == "mipi10":
            groups = np.pad(row, (0, -len(row) % 4)).reshape(-1, 4)
            row = np.column_stack([groups >> 2, groups % 4 @ [1, 4, 16, 64]])
        rows.append(row.astype("<u2" if packing == "u16" else "u1").tobytes() + padding)
    return b"".join(rows)


def write(path, samples, **header):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".npy":
        np.save(path, samples)
    elif path.suffix in (".fits", ".fit"):
        fits.writeto(path, samples, fits.Header(header), overwrite=True)
    elif path.suffix.startswith(".tif"):
        tifffile.imwrite(path, samples, metadata=None, **header)
    elif path.suffix in (".raw", ".bin"):
        path.write_bytes(packed(samples, **{"packing": "u16"} | header))
    else:
        cv2.imwrite(str(path), samples)
    return path


def read(path):
    path = Path(path)
    if path.suffix in (".fits", ".fit"):
        return fits.getdata(path, memmap=False)
    if path.suffix.startswith(".tif"):
        return tifffile.imread(path)
    return np.load(path) if path.suffix == ".npy" else cv2.imread(str(path), cv2.IMREAD_UNCHANGED)
