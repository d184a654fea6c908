"""From a sensor's dump to a clean frame, with numpy and onnxruntime alone.

led export -o net.onnx --camera imx462
led noise frame.raw --sensor imx462.toml
python onnx_from_dumps.py net.onnx imx462.toml frame.raw GAIN SIGMA clean.npy
"""

import sys
import tomllib
from pathlib import Path

import numpy as np
import onnxruntime


def read_dump(path: str, sensor: dict) -> np.ndarray:
    rows, width = np.fromfile(path, np.uint8).reshape(sensor["height"], -1), sensor["width"]
    if sensor["packing"] in ("u8", "u16"):
        size = 1 if sensor["packing"] == "u8" else 2
        return rows[:, : size * width].copy().view(f"<u{size}")
    # MIPI: a byte for each sample's high bits, then one for the low bits of all that group.
    group, low = (4, 2) if sensor["packing"] == "mipi10" else (2, 4)
    groups = rows[:, : -(-width // group) * (group + 1)].reshape(len(rows), -1, group + 1).astype(int)
    samples = groups[..., :-1] << low | groups[..., -1:] >> low * np.arange(group) & 2**low - 1
    return samples.reshape(len(rows), -1)[:, :width]


graph, description, dump, gain, sigma, output = sys.argv[1:]
sensor = tomllib.loads(Path(description).read_text("utf-8-sig"))
mosaic = read_dump(dump, sensor).astype(np.float32) - sensor["black"]
height, width = mosaic.shape

# Mirror the edges so that the mosaic starts RGGB and has whole cells, and split it into planes.
top, left = divmod(max(0, sensor["pattern"].upper().find("R")), 2)
cells = np.pad(mosaic, ((top, (top + height) % 2), (left, (left + width) % 2)), "reflect")
planes = np.stack([cells[y::2, x::2] for y in (0, 1) for x in (0, 1)])

session = onnxruntime.InferenceSession(graph)
if (name := session.get_modelmeta().custom_metadata_map["dark"]) != "none":
    dark = np.load(Path(graph).with_name(name))
    mismatch = np.abs(np.log(dark["sigma"] / float(sigma)))
    if mismatch.min() < 0.3:  # a pattern holds only at the gain setting that it was measured at
        planes -= dark[f"dark_{mismatch.argmin()}"]

rows, columns = planes.shape[1:]
padded = np.pad(planes, ((0, 0), (0, -rows % 16), (0, -columns % 16)), "reflect")
noise = {"gain": np.array(gain, np.float32), "sigma": np.array(sigma, np.float32)}
(clean,) = session.run(None, {"planes": padded[None], **noise})

for number, plane in enumerate(clean[0, :, :rows, :columns]):
    cells[number // 2 :: 2, number % 2 :: 2] = plane
np.save(output, cells[top : top + height, left : left + width] + sensor["black"])
