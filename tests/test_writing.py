import io
import struct
import subprocess
from dataclasses import replace

import cv2
import numpy as np
import pytest
import rawpy
import tifffile
import tifftools
from editors import EDITORS, developed, exiftool, needs
from hypothesis import example, given
from hypothesis import strategies as st
from rig import PATTERNS, field, noisy, opened, read_levels, render, scene, write_dng

import ledcli
from ledcli.raw.dng import encode_dng
from ledcli.raw.levels import as_integers
from ledcli.raw.tags import Tags, child, longs, rationals, shorts, text


@given(st.sampled_from([*PATTERNS, None]), st.integers(22, 530), st.integers(22, 530))
@example("RGGB", 40, 512)
@example("BGGR", 300, 256)
@example(None, 40, 512)
def test_a_written_dng_reads_back_through_rawpy(tmp_path_factory, pattern, height, width):
    counts = np.random.default_rng(0).integers(0, 16384, (height, width))
    frame = ledcli.read_raw(write_dng(tmp_path_factory.getbasetemp() / "in.dng", counts, pattern))
    written = as_integers(frame, frame.planes())
    with rawpy.imread(io.BytesIO(encode_dng(written))) as raw, opened(frame.path) as original:
        np.testing.assert_array_equal(raw.raw_image_visible, written.mosaic)
        np.testing.assert_array_equal(raw.raw_pattern, original.raw_pattern)
        levels = (raw.raw_image - np.float64(raw.black_level_per_channel[0])) / (65535 - written.black[0])
    np.testing.assert_allclose(levels, (counts - 512) / 15871, atol=1.2e-5)


GAIN_MAP = struct.pack(
    ">5I8I2I4dI4f", 1, 9, 0x01030000, 1, 92, 0, 0, 256, 320, 0, 1, 1, 1, 2, 2, 1, 1, 0, 0, 1, *[1] * 4
)


@pytest.fixture
def tagged(tmp_path):
    """A turned and cropped frame with everything that must be carried over."""
    tags = {
        274: ("H", (6,)),
        315: ("s", "Ada"),
        33432: ("s", "(c) Ada"),
        50719: ("I", (8, 6)),
        50720: ("I", (300, 240)),
        50730: ("2i", (1, 2)),
        0x7032: ("h", (11, *range(16))),
    }
    write_dng("plain.dng", 512 + noisy(scene(0, (256, 320)) * 9000), iso=1600, seconds=1 / 60, tags=tags)
    info = tifftools.read_tiff("plain.dng")
    info["ifds"][0]["tags"] |= {
        51009: {"datatype": 7, "data": GAIN_MAP},
        34665: child(
            {0xA434: text("Prime 35"), 0x920A: rationals([35]), 0x9207: shorts(5), 0xA005: longs(200)}
        ),
        34853: child({1: text("N"), 2: rationals([48, 30, 0])}),
    }
    tifftools.write_tiff(info, path := tmp_path / "tagged.dng")
    return path


@needs("exiftool")
@pytest.mark.parametrize("format", ["dng", "tiff", "jpg"])
def test_exiftool_finds_the_originals_metadata(led, tagged, format):
    led("denoise", tagged, "--fast", "--format", format)
    before, after = exiftool(tagged), exiftool(f"tagged-led.{format}")
    kept = ["Make", "Model", "Artist", "Copyright", "ISO", "ExposureTime", "FNumber", "DateTimeOriginal"]
    kept += ["LensModel", "FocalLength", "MeteringMode", "GPSLatitude"]
    if format == "dng":
        kept += ["Orientation", "DefaultCropOrigin", "DefaultCropSize", "ColorMatrix1", "AsShotNeutral"]
        kept += ["BaselineExposure", "VignettingCorrParams", "OpcodeList2"]
        assert after["Compression"] == 7
        assert "PreviewImage" in after
    assert {name: after.get(name) for name in kept} == {name: before[name] for name in kept}
    problems = subprocess.check_output(
        ["exiftool", "-validate", "-warning", "-error", "-a", f"tagged-led.{format}"]
    )
    assert b"Bad " not in problems
    assert b"Error" not in problems


def test_the_gain_map_and_a_preview_are_in_the_dng(tagged):
    output = ledcli.denoise(tagged, fast=True)
    assert GAIN_MAP in output.read_bytes()
    with opened(output) as raw:
        preview = cv2.imdecode(np.frombuffer(raw.extract_thumb().data, np.uint8), cv2.IMREAD_COLOR)
    assert preview.shape == (150, 120, 3)
    assert 50 < preview.mean() < 180


@pytest.mark.parametrize("editor", EDITORS)
def test_editors_develop_the_output_as_they_do_the_original(tagged, editor):
    sources = tagged, ledcli.denoise(tagged, fast=True)
    before, after = (cv2.blur(developed(editor, source), (5, 5)) for source in sources)
    assert before.shape == after.shape
    assert len(after) > after.shape[1]
    assert before.std() > 20
    assert np.abs(before - after).mean() < 1.5


def test_a_native_file_gets_its_colours_from_libraw_or_a_refusal(photo):
    frame = replace(ledcli.read_raw(photo), tags=Tags())
    photo.with_name("native.dng").write_bytes(encode_dng(as_integers(frame, frame.planes())))
    assert np.abs(render("native.dng") - render(photo)).mean() < 0.3
    with pytest.raises(ledcli.FileError, match="colours LibRaw does not know"):
        encode_dng(replace(frame, colour=replace(frame.colour, xyz_to_camera=None)))


def test_finished_pictures_are_cropped_upright_srgb(led, tagged):
    led("denoise", tagged, "--fast", "--format", "tiff", "--exposure", "0")
    picture = tifffile.imread("tagged-led.tiff")
    assert (picture.shape, picture.dtype) == ((300, 240, 3), np.uint16)
    expected = np.rot90(render(tagged, user_flip=0, gamma=(2.4, 12.92))[6:246, 8:308], -1)
    assert np.abs(picture / 257 - expected).mean() < 3


@pytest.mark.parametrize("pattern", ["RGGB", None])
def test_a_dark_picture_is_brightened_unless_told_otherwise(led, pattern):
    light = field(0.01) if pattern else np.full((96, 128), 0.01)
    write_dng("dark.dng", 512 + noisy(light * 15871), pattern)

    def brightness(*options):
        led("denoise", "dark.dng", "--fast", "--format", "jpg", "--overwrite", *options)
        return cv2.imread("dark-led.jpg").mean((0, 1))

    np.testing.assert_allclose(brightness(), 118, atol=4)  # middle grey
    np.testing.assert_allclose(brightness("--exposure", "0"), 25.5, atol=2)
    np.testing.assert_allclose(brightness("--exposure", "2"), 56, atol=2)


def test_a_very_dark_picture_keeps_its_levels(led):
    black = np.array([[2040, 2048], [2048, 2062]])
    light = np.linspace(0, 12, 512) * field(1, (128, 512))
    write_dng("dark.dng", np.tile(black, (64, 256)) + noisy(light, 0.5, 1), black=black)
    led("denoise", "dark.dng", "--fast", "--format", "tiff")
    picture = tifffile.imread("dark-led.tiff")
    assert 25_000 < picture.mean() < 35_000
    assert len(np.unique(picture[..., 1])) > 10_000


def test_strength_blends_from_the_input_to_the_result(led, photo):
    results = []
    for strength in (0, 0.5, 1):
        led("denoise", photo, "--fast", "--strength", strength, "--overwrite")
        results.append(read_levels("photo-led.dng"))
    np.testing.assert_allclose(results[0], read_levels(photo), atol=2e-5)
    np.testing.assert_allclose(results[1], (results[0] + results[2]) / 2, atol=3e-5)
    assert np.abs(results[2] - results[0]).mean() > 1e-3


def test_compare_shows_a_noisy_and_a_clean_half(led):
    write_dng("grey.dng", 512 + noisy(field(300, (200, 200))))
    led("denoise", "grey.dng", "--fast", "--compare")
    picture = cv2.imread("grey-led-compare.jpg")
    before, after = picture[20:190, 20:190], picture[20:190, 230:400]
    assert before.std() > 4 * after.std()
    assert before.mean() == pytest.approx(after.mean(), abs=3)
