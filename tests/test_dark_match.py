"""How much of a known dark pattern is taken from a photo."""

from dataclasses import replace

import numpy as np
import pytest
from rig import noisy, scene, write_dng

import ledcli
from ledcli.raw.layout import RGGB
from ledcli.raw.shot import Shot
from ledcli.sensor.dark import DarkPattern
from ledcli.sensor.dark_match import Reading, remove_dark_pattern
from ledcli.sensor.noise import Noise

NOISE = Noise(2, 4)
RNG = np.random.default_rng(0)
SITES = np.array([np.arange(50) % 4, 5 + np.arange(50), 58 - np.arange(50)])
PARTS = np.ones(4), np.zeros((4, 2, 2)), RNG.normal(0, 0.8, (4, 256)), SITES, np.full(50, 200.0)
PATTERN = DarkPattern(800, 10, NOISE, (192, 256), *PARTS, span=16000)
READING = Reading(Shot(iso=800, seconds=10), NOISE, 16000)

NIGHT = RGGB.pack(40 * scene(0)) * (np.arange(256) > 60)  # with a part that is truly black
FOG = np.full(NIGHT.shape, 9.0)


def error_left(light, offset, pattern, reading=READING, heat=1, scale=1):
    """Of the black level, in a photo whose own is off by `offset`."""
    planes = (scale * (noisy(light, 2, 4) + PATTERN.columns[:, None]) + offset).astype(np.float32)
    planes[tuple(SITES)] += 200 * heat * scale
    assert remove_dark_pattern(planes, [pattern], reading)
    return (planes - scale * light).mean()


@pytest.mark.parametrize(("seconds", "heat", "left"), [(10, 1, 0), (0.1, 0.2, 0), (10, 0.2, -0.8)])
def test_the_offset_fades_with_the_hot_pixels_in_a_much_shorter_exposure(seconds, heat, left):
    reading = replace(READING, shot=Shot(iso=800, seconds=seconds))
    assert error_left(FOG, heat, PATTERN, reading, heat) == pytest.approx(left, abs=0.05)


@pytest.mark.parametrize(("calibrated", "actual"), [(1, 1), (-1, -1), (1, 0), (-1, 0), (1, -1)])
def test_a_black_level_that_drifted_shows_in_the_darkest_part(calibrated, actual):
    pattern = replace(PATTERN, offset=np.full(4, 2.0 * calibrated))
    assert abs(error_left(NIGHT, 2 * actual, pattern)) < 0.15


def test_light_is_added_only_in_part_where_nothing_shows_that_it_is_missing():
    assert 0 < error_left(FOG, 0, replace(PATTERN, offset=-PATTERN.offset)) < 0.4


@pytest.mark.parametrize("iso", [800, 1600])
@pytest.mark.parametrize("actual", [1, 0, -1.5])
def test_masked_margins_tell_the_black_level_of_a_photo_without_shadows(iso, actual):
    reading = Reading(Shot(iso=iso, seconds=10), NOISE, 16000, np.full(4, actual))
    assert abs(error_left(FOG, actual, replace(PATTERN, margin=[1] * 4), reading)) < 0.05


def test_margins_that_did_not_show_the_offset_are_not_believed():
    assert (
        abs(error_left(FOG, 1, replace(PATTERN, margin=[0] * 4), replace(READING, margin=np.zeros(4)))) < 0.05
    )


@pytest.mark.parametrize("span", [16000, None])
def test_the_offset_of_one_bit_depth_is_not_taken_from_another(span):
    reading = replace(READING, noise=Noise(0.5, 1), span=4000)
    assert abs(error_left(FOG, 0, replace(PATTERN, span=span), reading, scale=0.25)) < 0.05


@pytest.mark.parametrize(("top", "left", "right"), [(0, 33, 0), (25, 0, 0), (1, 1, 32)])
def test_margins_are_read_for_each_plane_unless_they_are_blank(top, left, right):
    levels = np.tile([[1.0, 2], [3, 4]], (200, 200))[top % 2 :, left % 2 :][: 256 + top, : 256 + left + right]
    counts, area = 512 + noisy(0 * levels, 1, 2) + levels, {50829: ("I", (top, left, top + 256, left + 256))}
    np.testing.assert_allclose(
        ledcli.read_raw(write_dng("a.dng", counts, tags=area)).margin, [1, 2, 3, 4], atol=0.2
    )
    blank = np.pad(counts[top:, left : left + 256], ((top, 0), (left, right)), constant_values=512)
    assert ledcli.read_raw(write_dng("a.dng", blank, tags=area)).margin is None
