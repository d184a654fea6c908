"""Panasonic's lens distortion data, as the opcode by which a DNG says the same."""

import struct

import numpy as np

from ledcli.raw.frame import Geometry
from ledcli.raw.opcodes import OPTIONAL, WARP_RECTILINEAR, Opcode
from ledcli.raw.tags import Directory, content

DISTORTION = 0x119
UNIT = 32768


def distortion_opcodes(main: Directory, geometry: Geometry) -> list[Opcode]:
    """None where the file has no such data, or its lens needs no correction."""
    data = content(main, DISTORTION)
    if len(data) != 32:
        return []
    values = struct.unpack("<16h", data)
    if values[7] & 0xF != 1 or values[12] <= 0:
        return []
    top, left, height, width = geometry.crop
    size, centre = np.array(geometry.active[2:]), np.array([top + height / 2, left + width / 2])
    corner, edge = np.hypot(height, width) / 2, min(height, width) / 2
    # The file's unit of radius is half the diagonal at full resolution, even in a binned frame.
    unit = values[12] / max(1, round(values[12] / corner))

    # From the recorded radius to the true one, in pixels (Raphael Rigo's analysis of the format).
    recorded = np.linspace(0, 1.2 * corner, 200)[1:]
    terms = np.array([values[11], values[4], values[8], UNIT]) / (UNIT + values[5] or UNIT)
    true = recorded * np.polyval(terms, (recorded / unit) ** 2)
    # Enlarged just enough that neither the corners nor the middles of the edges come from outside.
    true *= max(1, *(radius / np.interp(radius, recorded, true) for radius in (corner, edge)))

    # A DNG gives the way back, over the distance from the centre to the farthest pixel.
    inside = true <= 1.02 * corner
    reach = np.linalg.norm(np.maximum(centre, size - centre))
    powers = (true[inside, None] / reach) ** [1, 3, 5, 7]
    radial, *_ = np.linalg.lstsq(powers, recorded[inside] / reach)
    parameters = struct.pack(">I8d", 1, *radial, 0, 0, *(centre / size)[::-1])
    return [Opcode(WARP_RECTILINEAR, parameters, flags=OPTIONAL)]
