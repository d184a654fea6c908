import struct

import cv2
import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from rig import PATTERNS, rationals, write_dng

import ledcli
from ledcli.raw.layout import Layout
from ledcli.raw.tags import Tag, encode_tiff, longs, shorts, text
from ledcli.raw.tags import rationals as rational_entry

GREY = np.full((48, 60), 900)


@given(st.sampled_from(PATTERNS), st.integers(2, 40), st.integers(2, 40))
def test_planes_round_trip_with_red_first(pattern, height, width):
    y, x = np.indices((height, width))
    colours = np.array([*map("RGB".index, pattern)])[y % 2 * 2 + x % 2]
    mosaic = 10_000 * colours + y * width + x
    planes = Layout(pattern).pack(mosaic)
    assert [set((plane // 10_000).flat) for plane in planes] == [{0}, {1}, {1}, {2}]
    np.testing.assert_array_equal(planes[0] % 10_000 // width, planes[1] % 10_000 // width)
    np.testing.assert_array_equal(Layout(pattern).unpack(planes, mosaic.shape), mosaic)


@pytest.mark.parametrize("pattern", PATTERNS)
def test_each_site_loses_its_own_black_level(pattern):
    black = np.array([[500, 510], [520, 530]])
    frame = ledcli.read_raw(write_dng("a.dng", np.tile(black, (20, 20)) - 7, pattern, black))
    np.testing.assert_array_equal(frame.planes(), -7)


@pytest.mark.parametrize("pattern", ["RGGB", "BGGR"])
def test_each_row_loses_its_own_black_level(pattern):
    deltas = np.arange(48) % 7 * 3
    tags = {50716: ("2i", rationals(deltas))}
    frame = ledcli.read_raw(write_dng("a.dng", GREY + deltas[:, None], pattern, tags=tags))
    np.testing.assert_allclose(frame.planes(), 900 - 512, atol=1e-3)


def test_settings_are_read_and_unknown_ones_stay_unknown():
    shot = ledcli.read_shot(write_dng("a.dng", GREY, model="R-1 ", iso=640, seconds=1 / 250, aperture=2.8))
    assert (shot.camera, shot.iso, shot.seconds, shot.aperture) == ("Rig R-1", 640, 0.004, 2.8)
    for tags in ({}, {34855: ("H", (0,)), 33434: ("2I", (0, 1)), 33437: ("2I", (0, 1))}):
        shot = ledcli.read_raw(write_dng("b.dng", GREY, tags=tags)).shot
        assert (shot.iso, shot.seconds, shot.aperture, shot.taken) == (None,) * 4


def test_an_overflowing_iso_comes_from_the_exposure_index():
    assert ledcli.read_shot(write_dng("a.dng", GREY, iso=65535, tags={34866: ("I", (102400,))})).iso == 102400


NAMES = {Tag.Make: text("Maker"), Tag.Model: text("Maker One")}
SETTINGS = {34855: shorts(800), 33434: rational_entry([0.02])}


def box(kind, payload):
    return struct.pack(">I", len(payload) + 8) + kind + payload


CONTAINERS = {
    "cr3": box(b"ftyp", b"crx \0\0\0\1")
    + box(b"moov", box(b"CMT1", encode_tiff(NAMES)) + box(b"CMT2", encode_tiff(SETTINGS))),
    "raf": b"FUJIFILMCCD-RAW ".ljust(148, b"\0")
    + b"\xff\xd8\xff\xe1\0\0Exif\0\0"
    + encode_tiff(NAMES | SETTINGS),
    "rw2": b"IIU\0" + encode_tiff(NAMES | SETTINGS)[4:],
}


@pytest.mark.parametrize("kind", CONTAINERS)
def test_settings_are_found_in_other_containers(tmp_path, kind):
    (tmp_path / f"a.{kind}").write_bytes(CONTAINERS[kind])
    shot = ledcli.read_shot(f"a.{kind}")
    assert (shot.camera, shot.iso, shot.seconds) == ("Maker One", 800, 0.02)


def header(**values):
    tags = {Tag.Photometric: shorts(32803), Tag.DNGVersion: {"datatype": 1, "data": [1, 4, 0, 0]}}
    tags |= {Tag.ImageWidth: longs(64), Tag.ImageLength: longs(64), Tag.BitsPerSample: shorts(16)}
    return encode_tiff(NAMES | tags | {getattr(Tag, k): longs(v) for k, v in values.items()}, [bytes(8192)])


def linear_dng(path):
    extras = [(50706, "B", 4, (1, 4, 0, 0), True)]
    pixels = np.zeros((48, 60, 3), np.uint16)
    tifffile.imwrite(path, pixels, photometric=34892, planarconfig="contig", extratags=extras)


BAD = {
    "no such file": lambda path: None,
    "is empty": lambda path: path.touch(),
    "is not a RAW file": lambda path: path.write_text("shopping list " * 99),
    "JPEG": lambda path: path.write_bytes(cv2.imencode(".jpg", GREY.astype(np.uint8))[1]),
    "truncated": lambda path: path.write_bytes(write_dng(path, GREY).read_bytes()[:-100]),
    "unusual pattern": lambda path: write_dng(path, GREY, "RRGGBB" * 6),
    "CMYG": lambda path: write_dng(
        path, GREY, "CMYG", tags={50710: ("B", (1, 4, 3, 5)), 50728: ("2I", rationals([1] * 4)), 50721: None}
    ),
    "linear DNG": linear_dng,
    "JPEG XL": lambda path: path.write_bytes(header(Compression=52546)),
    "Sony's newest": lambda path: path.write_bytes(header(Compression=32766)),
    "more than 16 bits": lambda path: write_dng(path, GREY, dtype="u4"),
    "Phase One": lambda path: path.write_bytes(b"II*\0\0\0\0\0IIIICwaR" + bytes(range(99))),
    "limit of 250 MP": lambda path: path.write_bytes(header(ImageWidth=20_000, ImageLength=20_000)),
    "limit of 22 pixels": lambda path: write_dng(path, GREY[:8, :8]),
    "damaged": lambda path: path.write_bytes(b"II*\0\x08\0\0\0\0\0\x08\0\0\0" + bytes(64)),  # a loop
}


@pytest.mark.parametrize("cause", BAD)
def test_a_bad_file_is_refused_by_name_in_one_line(refused, tmp_path, capfd, cause):
    BAD[cause](tmp_path / "bad [red].dng")
    line = refused("denoise", "bad [red].dng")
    assert line.startswith("error: bad [red].dng: ")
    assert cause in line
    assert capfd.readouterr().err == ""
    assert not list(tmp_path.glob("*led*"))


def test_damaged_headers_never_raise_anything_but_a_file_error(photo, capfd):
    original, rng, outcomes = photo.read_bytes(), np.random.default_rng(0), set()
    denoiser = ledcli.Denoiser(fast=True)
    for _ in range(150):
        damaged = np.frombuffer(original, np.uint8).copy()
        damaged[rng.integers(700, size=3)] = rng.integers(256, size=3)
        photo.write_bytes(damaged)
        outcomes |= {o.status for o in ledcli.denoise_files([photo], denoiser=denoiser, overwrite=True)}
    assert outcomes == {"done", "failed"}
    assert capfd.readouterr().err == ""
