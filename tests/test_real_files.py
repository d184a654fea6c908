"""Files from real cameras. Two are in tests/data; the others cannot be distributed, and may be absent."""

from pathlib import Path

import numpy as np
import pytest
from rig import ROOT, opened, read_levels, render

import ledcli

FOLDERS = ROOT.parent / "shared" / "raws", ROOT / "tests" / "data"
FILES = {path.name: path for folder in FOLDERS for path in sorted(folder.rglob("*-iso*"))}
needs_all = pytest.mark.skipif(not FOLDERS[0].is_dir(), reason="needs files that cannot be distributed")

BAYER = [
    "blackmagic-pocket-isoNA.dng",
    "canon-eos30d-iso640.cr2",
    "canon-eosd30-iso100.crw",
    "canon-kissx4-magiclantern-iso0.dng",
    "nikon-d2h-iso200.nef",
    "panasonic-lx7-iso80.rw2",
    "sony-ilce7rm3-iso3200.arw",
]
PRESENT = [name for name in BAYER if name in FILES]


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    run = ledcli.denoise_files(
        FILES.values(), tmp_path_factory.mktemp("real"), denoiser=ledcli.Denoiser(fast=True)
    )
    return {outcome.source.name: outcome for outcome in run}


@pytest.mark.parametrize("name", PRESENT)
def test_colours_match_the_originals(outcomes, name):
    before, after = (
        render(path, half_size=True, adjust_maximum_thr=0, gamma=(1, 1), output_bps=16)
        for path in (FILES[name], outcomes[name].output)
    )
    assert before.shape == after.shape
    np.testing.assert_allclose(after.mean((0, 1)), before.mean((0, 1)), atol=0.03 * before.mean())
    assert ledcli.read_shot(outcomes[name].output).iso == ledcli.read_shot(FILES[name]).iso


@needs_all
def test_the_sony_keeps_its_exposure_and_lens_corrections(outcomes):
    source, output = FILES[BAYER[-1]], outcomes[BAYER[-1]].output
    assert read_levels(output).mean() == pytest.approx(read_levels(source).mean(), rel=0.01)
    before, after = (ledcli.read_raw(path).tags.raw for path in (source, output))
    assert all(after[code]["data"] == before[code]["data"] for code in (0x7032, 0x7035, 0x7037))
    with opened(output) as raw:
        assert (raw.sizes.crop_width, raw.sizes.crop_height) == (5168, 3448)


@needs_all
def test_the_rest_are_named_with_their_causes(outcomes):
    problems = {name: outcome.error.problem for name, outcome in outcomes.items() if name not in BAYER}
    assert "CMYG" in problems.pop("canon-powershotg1-iso200.crw")
    assert all(
        ("linear DNG" if name.endswith(".dng") else "truncated") in problem
        for name, problem in problems.items()
    )


@pytest.mark.parametrize("path", FILES.values(), ids=lambda path: path.name)
def test_camera_and_iso_are_read(path):
    shot, iso = ledcli.read_shot(path), path.stem.rpartition("iso")[2]
    assert shot.camera.casefold().startswith(path.name.partition("-")[0])
    assert shot.iso == {"NA": None, "0": None, "65535": 102400}.get(iso, int(iso) if iso.isdigit() else None)
    assert (shot.seconds is None) == (shot.iso is None)


@pytest.mark.parametrize("name", PRESENT)
@pytest.mark.parametrize("share", [0.5, 0.99])
def test_a_truncated_copy_is_refused_quietly(name, share, capfd):
    data = FILES[name].read_bytes()
    Path(name).write_bytes(data[: int(len(data) * share)])
    with pytest.raises(ledcli.FileError, match="truncated"):
        ledcli.read_raw(name)
    assert capfd.readouterr().err == ""
