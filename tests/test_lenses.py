"""Shading and distortion, in finished pictures and as opcodes."""

import struct

import cv2
import numpy as np
import pytest
from rig import field, opcodes, write_dng

import ledcli
from ledcli.raw.frame import Box, Geometry
from ledcli.raw.panasonic import distortion_opcodes
from ledcli.raw.preview import preview
from ledcli.raw.render import develop
from ledcli.raw.tags import opaque

SHAPE = HEIGHT, WIDTH = 96, 128
Y, X = np.indices(SHAPE) + 0.5


def gain_map(top, left, pitch, gains):
    """Two points across, for each of the layers of `gains`."""
    area = top, left, HEIGHT, WIDTH, 0, len(gains), pitch, pitch
    points = np.transpose(gains).ravel()
    return 9, struct.pack(f">10I4dI{points.size}f", *area, 1, 2, 1, 1, 0, 0, len(gains), *points)


@pytest.mark.parametrize("kind", ["each site", "each colour", "radial"])
def test_shading_is_evened_out_in_pictures_and_previews(kind):
    right = {"R": 3, "G": 2, "B": 1.5}
    shading = 1 + X / WIDTH * (np.tile(np.reshape([right[c] for c in "GBRG"], (2, 2)), (48, 64)) - 1)
    if kind == "each site":
        tags = {51009: opcodes(*(gain_map(n // 2, n % 2, 2, [(1, right[c])]) for n, c in enumerate("GBRG")))}
    elif kind == "each colour":
        tags = {51022: opcodes(gain_map(0, 0, 1, [(1, gain) for gain in right.values()]))}
    else:
        shading = 1 + 1.5 * ((Y - 48) ** 2 + (X - 64) ** 2) / 80**2
        tags = {51022: opcodes((3, struct.pack(">7d", 1.5, 0, 0, 0, 0, 0.5, 0.5)))}
    frame = ledcli.read_raw(
        write_dng("a.dng", 512 + 15871 * field(0.18, SHAPE, "GBRG") / shading, "GBRG", tags=tags)
    )
    for picture in develop(frame, frame.planes()), preview(frame, 32):
        np.testing.assert_allclose(picture[2:-2, 2:-2], 118, atol=2.5)


def test_a_warp_puts_a_point_where_the_specification_says():
    radius = 0.6 * (1 - 0.2 * 0.6**2) * 80
    spot = np.exp(-((Y - 48) ** 2 + (X - 64 - radius) ** 2) / 12)
    warp = opcodes((1, struct.pack(">I8d", 1, 1, -0.2, 0, 0, 0, 0, 0.5, 0.5)))
    frame = ledcli.read_raw(write_dng("a.dng", 512 + 9000 * field(1, SHAPE) * spot, tags={51022: warp}))
    light = develop(frame, frame.planes())[..., 1] ** 2.2
    centre = [np.average(places, weights=light) for places in (Y, X)]
    np.testing.assert_allclose(centre, (48, 64 + 0.6 * 80), atol=0.3)


def test_panasonics_distortion_becomes_the_warp_that_undoes_it():
    lx3 = "b2dc7172 61010000 a2020000 f1000100 d20fbe00 0101f6fc e808b202 da977f95"  # at its widest
    geometry = Geometry((2754, 3724), Box(0, 0, 2750, 3668), Box(6, 8, 2736, 3648))
    (warp,) = distortion_opcodes({0x119: opaque(bytes.fromhex(lx3))}, geometry)
    _, *radial, _, _, across, down = struct.unpack(">I8d", warp.parameters)
    assert (across * 3668, down * 2750) == pytest.approx((1832, 1374))
    reach, true = np.hypot(1836, 1376), np.linspace(0, 2280, 20)
    recorded = true * np.polyval(radial[::-1], (true / reach) ** 2) / 2280
    again = recorded + 0.12360 * recorded**3 + 0.02057 * recorded**5 - 0.02374 * recorded**7
    np.testing.assert_allclose(again * 2280, true, atol=0.5)
    assert not distortion_opcodes(
        {0x119: opaque(bytes.fromhex(lx3.replace("f1000100", "f1000000")))}, geometry
    )


@pytest.mark.parametrize(("level", "kept"), [(0.25, True), (0.02, True), (2, False)])
def test_a_small_subject_keeps_its_highlights_unless_it_is_blown(led, level, kept):
    disc = np.hypot(*(np.indices((256, 384)) - 100)) < 12
    light = field(1, disc.shape) * np.where(disc, level, 1e-3)
    write_dng("a.dng", np.minimum(512 + 15871 * light, 16383))
    led("denoise", "a.dng", "--fast", "--format", "jpg")
    picture = cv2.imread("a-led.jpg")[..., 1]
    assert (200 < picture[100, 100] < 250) == kept
    assert (picture[200, 300] > 30) == (level != 0.25)  # the ground is brightened as far as that allows
