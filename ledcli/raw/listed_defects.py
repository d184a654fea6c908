"""Repairing the bad pixels, rows and columns that a DNG lists in OpcodeList1."""

from itertools import product

import cv2
import numpy as np

from ledcli.raw.frame import Box
from ledcli.raw.layout import Layout
from ledcli.raw.opcodes import BAD_CONSTANT, BAD_LIST, LIST_1, read_opcodes
from ledcli.raw.tags import Directory, Tag, numbers

REACH = 2  # pixels of the same colour that a repair draws on


def repair_listed(mosaic: np.ndarray, active: Box, layout: Layout, tags: Directory) -> None:
    """Fill them from the sound pixels of their own colour. `mosaic` is the sensor's `active` area."""
    opcodes = [opcode for opcode in read_opcodes(tags, LIST_1) if opcode.kind in (BAD_CONSTANT, BAD_LIST)]
    if not opcodes:
        return
    bad = np.zeros(mosaic.shape, np.uint8)
    for opcode in opcodes:
        values = np.frombuffer(opcode.parameters, ">u4", len(opcode.parameters) // 4).astype(np.int64)
        if opcode.kind == BAD_LIST and len(values) >= 3:
            _mark(bad, values, active)
        elif len(values):
            # The constant is a stored value, and LibRaw has put those through the file's curve.
            curve = numbers(tags, Tag.LinearizationTable)
            bad |= mosaic == (curve[min(int(values[0]), len(curve) - 1)] if curve else values[0])
    for y, x in product(range(layout.side), repeat=2):
        plane, mask = (whole[y :: layout.side, x :: layout.side] for whole in (mosaic, bad))
        if mask.any():
            filled = cv2.inpaint(plane.astype(np.float32), mask.copy(), REACH, cv2.INPAINT_NS)
            plane[mask > 0] = np.rint(filled[mask > 0])


def _mark(bad: np.ndarray, values: np.ndarray, active: Box) -> None:
    """`values` are the Bayer phase, two counts, the points, and the rectangles, all on the whole sensor."""
    points, rectangles = np.split(values[3:], [2 * values[1]])
    origin = np.array([active.top, active.left])
    places = points[: len(points) // 2 * 2].reshape(-1, 2) - origin
    bad[tuple(places[((places >= 0) & (places < bad.shape)).all(1)].T)] = 1
    corners = rectangles[: len(rectangles) // 4 * 4].reshape(-1, 2, 2)[: values[2]] - origin
    for (top, left), (bottom, right) in corners.clip(0):
        bad[top:bottom, left:right] = 1
