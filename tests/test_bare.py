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
        ("a.png", COUNTS << 4 | COUNTS >> 8, {}, "Set black = 3840 and white = 65535"),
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


def test_fits_without_a_pattern_is_monochrome_or_asks_for_one(led, refused):
    write("a.fits", COUNTS)
    assert "is in colour, but does not give its pattern" in refused("denoise", "a.fits")
    assert ledcli.read_raw(write("mono.fits", COUNTS[::2, ::2])).pattern == "MONO"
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


def starry(sky, peak, seed=0):
    """Counts above black at a gain of 1, with a star of this `peak` every 24 pixels; and the stars alone."""
    points = np.zeros((384, 384))
    points[12::24, 12::24] = peak * 2 * np.pi * 1.5**2
    stars = cv2.GaussianBlur(points, (0, 0), 1.5)
    return noisy(sky + stars, 1, 3, seed), stars


@pytest.mark.parametrize("sky", [10, 600])
def test_a_guessed_black_keeps_faint_stars_as_the_true_one_does(sky):
    counts, stars = starry(sky, 6 * (sky + 9) ** 0.5)
    path = write("a.fits", np.rint(500 + counts).astype("u2"), BAYERPAT="RGGB")
    guessed, known = (
        np.sum((read(ledcli.denoise(path, fast=True, sensor=sensor)) - 500.0 - sky) * stars)
        / np.sum(stars**2)
        for sensor in (None, ledcli.Sensor(black=500))
    )
    assert guessed > known - 0.05 > 0.7


@pytest.mark.parametrize("dtype", ["u2", "f4"])
def test_saturated_stars_keep_their_counts(dtype):
    counts = np.minimum(500 + starry(600, 40_000)[0], 16383).astype(dtype)
    assert read(ledcli.denoise(write("a.fits", counts, BAYERPAT="RGGB"), fast=True)).max() == 16383


@pytest.mark.parametrize(("scale", "offset"), [(1e-5, 0), (1e-9, 0), (1e-5, -0.1), (0.01, 900)])
def test_floats_are_denoised_at_any_scale_and_beside_an_overshoot(scale, offset):
    counts, stars = starry(600, 100)
    samples = (counts * scale + offset).astype("f4")
    samples[0, 0] += 2.5
    result = read(ledcli.denoise(write("a.fits", samples, BAYERPAT="RGGB"), fast=True))
    assert np.std(((result - offset) / scale - stars)[8:]) < 0.3 * np.std(counts - stars)


def test_an_amplifiers_glow_is_calibrated_away_under_a_sky(led):
    rng, (y, x) = np.random.default_rng(0), np.indices((384, 384))
    dark = (
        500 + 40 * np.exp(-np.hypot(y, x) / 60) + (rng.random(y.shape) < 1e-3) * rng.uniform(0, 2e4, y.shape)
    )
    header = {"BAYERPAT": "RGGB", "INSTRUME": "cam", "GAIN": 120, "EXPTIME": 60}
    for n in range(3):
        write(f"darks/{n}.fits", np.rint(dark + rng.normal(0, 3, y.shape)).astype("u2"), **header)
    led("calibrate", "--darks", "darks", "--camera", "cam", "--fast", "--steps", 0)
    counts, stars = starry(600, 100)
    error = (
        read(ledcli.denoise(write("a.fits", np.rint(dark + counts).astype("u2"), **header), fast=True))
        - stars
    )
    assert abs(error[:60, :60].mean() - error[200:, 200:].mean()) < 3


@pytest.mark.parametrize(
    "light",
    [
        np.linspace(100, 3000, 200)[:, None] * np.ones(300),
        np.tile([[0, 0], [0, 1.0]], (100, 150)),
        np.tile([[3000, 0], [0, 3000.0]], (100, 150)),
        np.tile([[2000, 900], [900, 2040.0]], (100, 150)),
    ],
)
def test_sound_but_unusual_dumps_are_taken(light):
    write("a.raw", np.rint(240 + noisy(light, 0.1, 1.5)))
    assert (
        ledcli.read_raw("a.raw", describe(width=300, height=200, packing="u16")).mosaic.shape == light.shape
    )


def test_data_that_only_looks_like_an_output_is_never_written_over(led, refused):
    write("white.tiff", COUNTS)
    before = write("white-led.tiff", COUNTS + 1).read_bytes()
    words = "--sensor", describe(), "--fast", "--overwrite"
    assert "was not made by led" in refused("denoise", "white.tiff", *words)
    led("denoise", "white-led.tiff", *words)
    assert Path("white-led.tiff").read_bytes() == before
    made = ledcli.denoise(write("m.fits", COUNTS, BAYERPAT="GRBG"), fast=True)
    fits.writeto("m-stack.fits", read(made) // 2, fits.getheader(made))
    assert "was not made by led" in refused("denoise", "m.fits", *words, "--suffix", "-stack")


def test_a_blank_frame_is_done_once_and_stays_a_frame(led):
    words = "denoise", write("in/a.npy", np.full(SHAPE, 4095, "u2")).parent, "--sensor", describe(), "--fast"
    led(*words)
    assert "skipped 1 already done" in led(*words).output


def test_a_tab_in_a_fits_header_does_no_harm():
    path = write("a.fits", COUNTS, BAYERPAT="GRBG", OBJECT="M_42")
    path.write_bytes(path.read_bytes().replace(b"M_42", b"M\t42"))
    assert fits.getheader(ledcli.denoise(path, fast=True))["OBJECT"] == "M 42"
