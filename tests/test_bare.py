"""Dumps, one-channel pictures, arrays and FITS. All data is simulated."""

import json
from pathlib import Path

import cv2
import numpy as np
import pytest
import tifffile
from astropy.io import fits
from bare_files import describe, packed, read, write
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, PngImagePlugin
from rig import X_TRANS, Camera, field, noisy, opened, psnr, read_levels, scene, write_dng

import ledcli
from ledcli.bare.packing import PACKINGS

SHAPE = 96, 160
LIGHT = 600 * scene(0, SHAPE, "GRBG")
COUNTS = np.rint(240 + noisy(LIGHT)).astype(np.uint16)
SIZE = {"width": 160, "height": 96}
SENSOR = "--sensor", "sensor.toml"


@pytest.fixture(scope="module")
def clean():
    return ledcli.denoise_array(COUNTS, pattern="GRBG", black=240, white=4095, fast=True)


def test_an_array_is_denoised_as_a_dng_of_it_is(clean):
    frame = ledcli.read_raw(write_dng("a.dng", COUNTS, "GRBG", 240, 4095))
    assert clean.dtype == np.float32
    np.testing.assert_allclose(clean, 240 + 3855 * ledcli.Denoiser(fast=True)(frame).mosaic, atol=1e-2)
    assert psnr(clean - 240, LIGHT) > psnr(COUNTS - 240.0, LIGHT) + 8


@pytest.mark.parametrize("pattern", ["bggr", "mono", X_TRANS])
@pytest.mark.parametrize("unit", [1, 1 / 4095])
def test_an_array_of_any_pattern_and_scale_keeps_both_and_its_blanks(pattern, unit):
    light = 600 * (
        scene(0, (190, 318))[::2, ::2] if pattern == "mono" else scene(0, (95, 159), pattern.upper())
    )
    counts = (240 + noisy(light)) * unit
    counts[5, 7] = np.nan
    before = counts.copy()
    result = ledcli.denoise_array(counts, pattern, 240 * unit, 4095 * unit, fast=True)
    np.testing.assert_array_equal(counts, before)
    np.testing.assert_array_equal(np.isnan(result), np.isnan(counts))
    assert np.nanstd(result / unit - 240 - light) < 0.55 * np.nanstd(counts / unit - 240 - light)
    assert abs(np.nanmean(result / unit - 240 - light)) < 2


@given(st.sampled_from(list(PACKINGS)), st.integers(1, 9), st.integers(0, 99))
def test_packings_follow_the_specification_both_ways(name, pairs, seed):
    packing = PACKINGS[name]
    samples = np.random.default_rng(seed).integers(2**packing.bits, size=(3, 2 * pairs), dtype=np.uint16)
    rows = np.frombuffer(packed(samples, name), np.uint8).reshape(3, -1)
    np.testing.assert_array_equal(packing.unpack(rows, 2 * pairs), samples)
    np.testing.assert_array_equal(packing.pack(samples), rows)


@pytest.mark.parametrize("packing", ["u16", "mipi12"])
def test_a_dump_comes_back_as_a_dump_with_its_padding(led, clean, packing):
    write("a.raw", COUNTS, packing=packing, padding=b"pad!")
    describe(packing=packing, stride=Path("a.raw").stat().st_size // 96, **SIZE)
    led("denoise", "a.raw", *SENSOR, "--fast")
    assert Path("a-led.raw").read_bytes() == packed(np.rint(clean), packing, b"pad!")


@pytest.mark.parametrize("suffix", ["png", "pgm", "tif", "tiff", "npy", "fits"])
def test_each_format_comes_back_as_itself_once(led, clean, suffix):
    write(f"in/a.{suffix}", COUNTS)
    words = "denoise", "in", "--sensor", describe(), "--fast", "--suffix", "_x"
    led(*words)
    result = read(f"in/a_x.{suffix}")
    assert result.dtype == np.uint16
    np.testing.assert_array_equal(result, np.rint(clean))
    assert "Denoised 0 photos" in led(*words).output
    describe(black=239)
    assert "Denoised 1 photo" in led(*words).output
    assert len(list(Path("in").iterdir())) == 2


def test_an_output_whose_record_is_lost_is_neither_denoised_nor_written_over(led, refused, monkeypatch):
    words = "denoise", write("in/a.npy", COUNTS).parent, "--sensor", describe(), "--fast"
    led(*words)
    monkeypatch.setenv("LED_HOME", "elsewhere")
    assert "a-led.npy: was not made by led" in refused(*words, "--overwrite")


def test_headers_go_along(led, clean):
    notes = PngImagePlugin.PngInfo()
    notes.add_text("exposure", "30 ms")
    Image.fromarray(COUNTS).save("a.png", pnginfo=notes)
    write("b.tif", COUNTS.astype("f4"), description="run 7", byteorder=">", compression="zlib", tile=(32, 32))
    Path("c.pgm").write_bytes(b"P5\n# run 7\n160 96\n4095\n" + COUNTS.astype(">u2").tobytes())
    led("denoise", ".", "--sensor", describe(), "--fast")
    with Image.open("a-led.png") as png, tifffile.TiffFile("b-led.tif") as tiff:
        assert (png.text["exposure"], tiff.pages[0].description) == ("30 ms", "run 7")
        np.testing.assert_allclose(tiff.asarray(), clean, atol=1e-3)
    assert Path("c-led.pgm").read_bytes().startswith(b"P5\n# run 7\n160 96\n4095\n")


def test_bare_data_gives_a_dng_a_jpeg_and_a_preview(led, clean):
    words = write("a.npy", COUNTS), "--sensor", describe(), "--fast"
    led("denoise", *words, "--format", "dng", "--compare")
    led("preview", *words)
    np.testing.assert_allclose(240 + 3855 * read_levels("a-led.dng"), clean, atol=0.1)
    with opened("a-led.dng") as raw:
        assert raw.raw_pattern.tolist() == [[1, 0], [2, 3]] or raw.raw_pattern.tolist() == [[3, 0], [2, 1]]
    assert ledcli.read_shot("a-led.dng").camera == "imx"
    assert "Denoised 1 photo" in led("denoise", ".", *words[1:], "--format", "jpg").output


@pytest.mark.parametrize(
    ("name", "samples", "keys", "cause"),
    [
        ("a.raw", COUNTS, {"packing": "mipi12"}, 'the packing is "u16"'),
        ("a.raw", np.pad(COUNTS, ((0, 0), (0, 8))), {}, "set stride = 336"),
        ("a.raw", np.tile(COUNTS, (3, 1)), {}, "holds 3 frames"),
        ("a.raw", COUNTS[:-1], {}, "the height is 95"),
        ("a.raw", COUNTS, {"width": 96, "height": 160}, "Swap the width and the height"),
        ("a.raw", COUNTS, {"width": None}, "Give its width"),
        ("a.raw", COUNTS.byteswap(), {}, "bytes are swapped"),
        ("a.png", COUNTS << 4, {}, "12 bits in the top of 16. Set black = 3840 and white = 65520"),
        ("a.png", (COUNTS % 8 + 236) << 4, {}, "12 bits in the top of 16"),
        ("a.png", COUNTS * 9, {}, "above the white of 4095"),
        ("a.png", COUNTS, {"black": 3840, "white": 65535}, "far below the black"),
        ("a.png", COUNTS, {"black": None}, "does not give its black"),
        ("a.png", COUNTS, {"width": 150}, "is 160x96, but the sensor file"),
        ("a.png", np.dstack([COUNTS] * 3), {}, "several channels"),
        ("a.npy", np.stack([COUNTS] * 9), {}, "other than one frame"),
        ("a.npy", COUNTS[:9], {}, "below the limit"),
        ("a.npy", COUNTS.astype(complex), {}, "Give integers or floats"),
        ("a.npy", 240 + noisy(2000 * field((0.2, 0.5, 0.9), SHAPE, "RGGB")), {}, "as in RGGB or BGGR"),
    ],
)
def test_data_that_contradicts_its_description_is_refused_with_the_cause(refused, name, samples, keys, cause):
    dump = {"packing": "u16", **SIZE} if name.endswith("raw") else {}
    line = refused("denoise", write(name, samples), "--sensor", describe(**dump | keys), "--fast")
    assert line.startswith(f"error: {name}: ")
    assert cause in line


@pytest.mark.parametrize("suffix", ["png", "pgm", "tif", "npy", "fits"])
@pytest.mark.parametrize("length", [0, 20, 3000])
def test_a_file_that_is_cut_short_gets_one_line(refused, suffix, length):
    path = write(f"a.{suffix}", COUNTS)
    path.write_bytes(path.read_bytes()[:length])
    assert "cut short" in refused("denoise", path, "--sensor", describe())


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"blak": 3}, "no key 'blak'"),
        ({"pattern": "RGB"}, "no pattern 'RGB'"),
        ({"white": "4095"}, "Give one number"),
        ({"white": 100}, "not above black"),
        ({"width": -3}, "whole number"),
        ({"packing": "u12"}, "Choose from u8"),
    ],
)
def test_a_mistake_in_the_sensor_file_is_named(refused, keys, cause):
    line = refused("denoise", write("a.npy", COUNTS), "--sensor", describe(**keys))
    assert line.startswith("error: sensor.toml: ")
    assert cause in line


def test_bare_data_without_a_description_points_at_the_option(refused):
    for name in "in/a.png", "in/a.bin", "in/a.raw", "in/a.tif", "in/a.npy":
        assert "--sensor" in refused("denoise", write(name, COUNTS))
    Path("in/a.raw").unlink()
    assert "--sensor" in refused("denoise", "in")


@pytest.mark.parametrize(
    ("header", "rows"),
    [
        ({"BAYERPAT": "GRBG"}, 1),
        ({"BAYERPAT": "RGGB", "XBAYROFF": 1, "ROWORDER": "TOP-DOWN"}, 1),
        ({"BAYERPAT": "GBRG", "XBAYROFF": 1, "YBAYROFF": 1}, 1),
        ({"BAYERPAT": "GRBG", "ROWORDER": "BOTTOM-UP"}, -1),
    ],
)
def test_fits_describes_itself_and_keeps_its_header(led, header, rows):
    header |= {"INSTRUME": "ZWO ASI462MC", "EXPTIME": 30.0, "GAIN": 120, "OBJECT": "M 42"}
    counts = COUNTS << 4
    frame = ledcli.read_raw(write("in/a.fit", counts[::rows], **header))
    np.testing.assert_array_equal(frame.mosaic, counts)
    assert (frame.pattern, frame.shot.camera, frame.shot.seconds, frame.shot.gain) == (
        "GRBG",
        "ZWO ASI462MC",
        30,
        120,
    )
    led("denoise", "in", "--fast")
    kept = fits.getheader("in/a-led.fit")
    assert [kept[key] for key in (*header, "BZERO", "BITPIX")] == [*header.values(), 32768, 16]
    assert psnr(read("in/a-led.fit")[::rows] / 16 - 240, LIGHT) > psnr(COUNTS - 240.0, LIGHT) + 8


def test_fits_of_floats_or_in_an_extension_comes_back_so(led):
    write("a.fits", (COUNTS / 4095).astype("f4"), BAYERPAT="GRBG")
    primary = fits.PrimaryHDU(header=fits.Header({"BAYERPAT": "GRBG"}))
    fits.HDUList([primary, fits.ImageHDU(COUNTS.astype("i2"))]).writeto("b.fits", checksum=True)
    fits.HDUList([primary, fits.CompImageHDU(COUNTS)]).writeto("c.fits")
    led("denoise", ".", "--fast")
    for name, scale in ("a", 4095), ("b", 1), ("c", 1):
        assert read(f"{name}-led.fits").dtype == read(f"{name}.fits").dtype
        assert psnr(read(f"{name}-led.fits") * scale - 240.0, LIGHT) > psnr(COUNTS - 240.0, LIGHT) + 8
    with fits.open("b-led.fits") as units:
        assert [unit.verify_checksum() for unit in units] == [1, 1]


def test_fits_without_a_pattern_asks_for_one(led, refused):
    write("a.fits", COUNTS)
    assert 'pattern = "mono"' in refused("denoise", "a.fits")
    led("denoise", "a.fits", "--fast", "--sensor", describe(black=None, white=None))


@pytest.mark.parametrize("suffix", ["raw", "fits"])
def test_a_sensor_is_calibrated_without_any_exif(led, suffix):
    camera, words = Camera(), ()
    header = {"BAYERPAT": camera.pattern, "INSTRUME": "imx"} if suffix == "fits" else {}
    if suffix == "raw":
        words = "--sensor", describe(pattern=camera.pattern, black=256, width=512, height=384, packing="u16")

    def shoot(name, light, iso, seed):
        counts = np.rint(camera.counts(light, iso, seed)).clip(0).astype(np.uint16)
        return write(f"{name}.{suffix}", counts << 4 if header else counts, **header)

    for n in range(3):
        shoot(f"pairs/{n}a", camera.scene(n), 100, n)
        shoot(f"pairs/{n}b", camera.scene(n) / 100, 3200, 10 + n)
    shoot("pairs/darks/0", 0 * camera.scene(0), 3200, 20)
    report = json.loads(led("capture-check", *words, "--json", "--sheet", "sheet.png").stdout)
    assert [pair["measured_ratio"] for pair in report["pairs"]] == pytest.approx([100] * 3, rel=0.1)
    assert (len(report["darks"]), "--sensor" in report["next"]) == (1, bool(words))
    led("calibrate", *words, "--camera", "mine", "--fast", "--steps", 2)
    photo, truth = shoot("night", camera.scene(9) / 100, 3200, 30), camera.scene(9) / 100 * 3839
    frame = ledcli.read_raw(photo, *words[1:])
    own, base = (ledcli.Denoiser(fast=True, no_profile=without)(frame) for without in (False, True))
    assert (own.model, own.dark_pattern) == ("profile mine", True)
    shading, before = (cv2.blur(result.mosaic * 3839 - truth, (32, 32)).std() for result in (own, base))
    assert shading < 0.6 * before
    scores = json.loads(led("evaluate", "pairs", *words, "--fast", "--json").stdout)
    assert scores["psnr"] > scores["input"]["psnr"] + 10
