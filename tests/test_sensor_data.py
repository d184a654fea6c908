"""Files whose samples need more than decoding: floats, listed defects, several frames, unfinished copies."""

import struct
from pathlib import Path

import numpy as np
import pytest
import tifftools
from editors import EDITORS, developed
from rig import ROOT, Camera, noisy, opcodes, psnr, read_floats, read_levels, scene, write_dng

import ledcli

LIGHT = scene(0, (96, 128))
COUNTS = 512 + noisy(3000 * LIGHT)


def rms(values):
    return np.sqrt(np.mean(np.square(values)))


@pytest.mark.parametrize(
    ("dtype", "black", "white", "order"),
    [("f4", 0, 1, "<"), ("f4", 512, 16383, ">"), ("f2", 0, 1000, "<")],
)
def test_float_samples_keep_their_shadows_highlights_and_exposure(dtype, black, white, order):
    light = scene(0, (96, 320))
    light[:, 64:] /= 4096
    light[8:24, 8:24] = 8
    before = noisy(light * 2**21, 1, 3) / 2**21
    values = black + before * (white - black)
    source = write_dng("a.dng", values, black=black, white=white, dtype=dtype, order=order)
    after = read_floats(ledcli.denoise(source, fast=True))
    assert rms((after - light)[:, 128:]) < 0.5 * rms((before - light)[:, 128:])
    assert after[32:, :48].mean() == pytest.approx(light[32:, :48].mean(), rel=0.005)
    np.testing.assert_allclose(after[10:22, 10:22], light[8, 8], rtol=0.01)


@pytest.mark.parametrize(("ratio", "iso", "floats"), [(300, 400, True), (1, 100, False), (8, 3200, False)])
def test_only_a_very_dark_frame_is_written_as_floats_and_none_loses_by_being_written(ratio, iso, floats):
    camera = Camera(shape=(128, 160), flaws=0)
    source = camera.short(Path("a.dng"), camera.scene(0), ratio, iso)
    output, truth = ledcli.denoise(source, fast=True), camera.scene(0) / ratio
    assert (read_floats(output) is not None) == floats
    in_memory = ledcli.Denoiser(fast=True)(ledcli.read_raw(source)).mosaic
    assert psnr(read_levels(output), truth) == pytest.approx(psnr(in_memory, truth), abs=0.02)
    again = ledcli.read_raw(output)
    np.testing.assert_allclose(again.planes() / again.span, again.layout.pack(in_memory), atol=2e-5)


@pytest.mark.parametrize("editor", EDITORS)
def test_editors_show_a_float_output_at_the_originals_exposure(editor):
    source = write_dng("a.dng", 512 + noisy(300 * scene(0, (256, 320)), 0.3, 1), order=">")
    output = ledcli.denoise(source, fast=True)
    assert read_floats(output) is not None
    before, after = (developed(editor, path).mean((0, 1)) for path in (source, output))
    assert before.min() > 3
    np.testing.assert_allclose(after, before, rtol=0.04)


def test_listed_defects_are_repaired_wherever_the_active_area_starts():
    light, bad = 2000 + 2000 * LIGHT, np.zeros(LIGHT.shape, bool)
    bad[20, 31] = bad[:, 77] = bad[50:52] = True
    counts = np.where(bad, 0.6 * light, light)
    counts[70:74, 10:14], bad[70:74, 10:14] = 777 - 512, True
    listing = struct.pack(">13I", 0, 1, 2, 22, 35, 0, 81, 98, 82, 52, 0, 54, 132)
    tags = {51008: opcodes((5, listing), (4, struct.pack(">2I", 777, 0))), 50829: ("I", (2, 4, 98, 132))}
    frame = ledcli.read_raw(write_dng("a.dng", np.pad(512 + counts, ((2, 0), (4, 0))), tags=tags))
    error = np.abs(frame.mosaic - 512.0 - light)
    assert error[~bad].max() <= 0.5
    assert (error[bad] < 0.1 * light[bad]).mean() > 0.98


def test_a_step_that_cannot_be_taken_is_refused_unless_it_is_optional(refused):
    assert "opcode 7" in refused("denoise", write_dng("a.dng", COUNTS, tags={51008: opcodes((7, b""))}))
    assert ledcli.read_raw(write_dng("a.dng", COUNTS, tags={51008: opcodes((7, b"", 3, 1))})).white == 16383


@pytest.mark.parametrize("nested", [False, True])
def test_every_frame_of_a_file_is_written(led, nested):
    lights, blacks = [scene(n, (64, 64)) * 3000 for n in range(3)], (512, 100, 900)
    frames = [
        tifftools.read_tiff(write_dng(f"{black}.tif", black + noisy(light), black=black))["ifds"][0]
        for light, black in zip(lights, blacks)
    ]
    if nested:
        frames[0]["tags"][330] = {"datatype": 13, "ifds": [[frame] for frame in frames[1:]]}
    tifftools.write_tiff(frames[:1] if nested else frames, "a.dng")
    led("denoise", "a.dng", "--fast")
    for name, light in zip(("a", "a-frame2", "a-frame3"), lights):
        assert rms(read_levels(f"{name}-led.dng") * 15871 - light) < 0.7 * rms(noisy(light) - light)
    Path("a-frame3-led.dng").unlink()
    assert [o.status for o in ledcli.denoise_files(["."], denoiser=ledcli.Denoiser(fast=True))] == [
        *("skipped", "skipped", "done")
    ]


def with_zero_tail(source, share):
    data = Path(source).read_bytes()
    copy = Path("copy" + Path(source).suffix)
    copy.write_bytes(data[: round(len(data) * (1 - share))].ljust(len(data), b"\0"))
    return copy


@pytest.mark.parametrize("share", [0.02, 0.5])
@pytest.mark.parametrize(
    "kind", ["plain", "no black", "compressed", "nikon-d2h-iso200.nef", "panasonic-lx7-iso80.rw2"]
)
def test_an_unfinished_copy_is_refused(kind, share):
    source = ROOT / "tests" / "data" / kind
    if not source.exists():
        source = (
            write_dng("a.dng", noisy(9 * LIGHT), black=0)
            if kind == "no black"
            else write_dng("a.dng", COUNTS)
        )
    if kind == "compressed":
        source = ledcli.denoise(source, fast=True)
    with pytest.raises(ledcli.FileError, match="unfinished copy"):
        ledcli.read_raw(with_zero_tail(source, share))


def test_zeros_that_are_padding_margins_or_picture_are_no_unfinished_copy():
    padded = Path("a.nef")
    padded.write_bytes((ROOT / "tests" / "data" / "nikon-d2h-iso200.nef").read_bytes() + bytes(9000))
    margins = write_dng("b.dng", np.pad(COUNTS, ((0, 8), (0, 0))), tags={50829: ("I", (0, 0, 96, 128))})
    bars = write_dng("c.dng", COUNTS * (np.arange(96)[:, None] % 16 < 8), black=0)
    assert [ledcli.read_raw(path).mosaic.shape[0] for path in (padded, margins, bars)] == [1648, 96, 96]
