"""What a second run does with the outputs of the first."""

import errno
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from rig import ROOT, noisy, read_levels, scene, write_dng

import ledcli
from ledcli.files import Claim, NameTaken

COUNTS = 512 + noisy(3000 * scene(0, (64, 64)))
PROFILE = ROOT / "tests" / "data" / "profile-v1.safetensors"


def run(source="a.dng", output=None, denoiser=None, **options):
    (outcome,) = ledcli.denoise_files(
        [source], output, denoiser=denoiser or ledcli.Denoiser(fast=True), **options
    )
    return outcome


@pytest.mark.parametrize("change", [{"strength": 0.5}, {"model": PROFILE, "fast": False}])
def test_another_recipe_redoes_an_output_and_the_same_skips_it(change):
    write_dng("a.dng", COUNTS)
    first = read_levels(run().output)
    statuses = [run(denoiser=ledcli.Denoiser(**{"fast": True} | change)).status for _ in range(2)]
    assert statuses == ["done", "skipped"]
    assert not np.array_equal(read_levels("a-led.dng"), first)


def test_a_new_profile_redoes_only_its_cameras_photos(home):
    write_dng("a.dng", COUNTS), write_dng("b.dng", COUNTS, model="R-2")
    run("a.dng"), run("b.dng")
    (home / "cameras").mkdir()
    shutil.copy(PROFILE, home / "cameras")
    assert [run(name).status for name in ("a.dng", "b.dng")] == ["done", "skipped"]


def test_another_exposure_redoes_the_pictures_and_not_the_dng():
    write_dng("a.dng", COUNTS)
    run(compare=True, exposure=1)
    dng, comparison = Path("a-led.dng").stat().st_ino, Path("a-led-compare.jpg").read_bytes()
    assert [run(compare=True, exposure=2).status for _ in range(2)] == ["done", "skipped"]
    assert Path("a-led.dng").stat().st_ino == dng
    assert Path("a-led-compare.jpg").read_bytes() != comparison
    assert [run(format="jpg", exposure=stops).status for stops in (1, 1, 2)] == ["done", "skipped", "done"]


@pytest.mark.parametrize("change", ["one pixel", "every pixel", "metadata", "sidecar"])
def test_a_source_that_changed_anywhere_is_redone(change):
    write_dng("a.dng", COUNTS)
    run()
    counts = COUNTS + (change == "every pixel")
    counts[41, 17] += change == "one pixel"
    write_dng("a.dng", counts, tags={315: ("s", "Ada")} if change == "metadata" else {})
    if change == "sidecar":
        shutil.copy(ROOT / "tests" / "data" / "lightroom.xmp", "a.xmp")
    assert [run().status for _ in range(2)] == ["done", "skipped"]


@pytest.mark.parametrize("minute", [9, 0])
def test_another_photo_in_the_same_place_does_not_replace_the_output(minute):
    write_dng("a.dng", COUNTS, iso=800, minute=0)
    first = run().output.read_bytes()
    write_dng("a.dng", COUNTS.T, iso=800, minute=minute)
    assert "another photo" in run().error.problem
    assert Path("a-led.dng").read_bytes() == first


EDITS = {
    "appended to": lambda data: data + b"<crs:Exposure/>",
    "changed in one byte": lambda data: data[:-9] + bytes([data[-9] ^ 1]) + data[-8:],
    "signed by another": lambda data: data.replace(b"led 0", b"Lr 14"),
    "from release 0.2": lambda data: b"led 0.2.0 (source 0123456789-0123456789)",
}


@pytest.mark.parametrize("edit", EDITS)
def test_an_output_that_may_hold_edits_is_named_and_left_alone(led, edit):
    output = run(write_dng("a.dng", COUNTS)).output
    output.write_bytes(edited := EDITS[edit](output.read_bytes()))
    result = led("denoise", "a.dng", "--fast", "--strength", 0.5)
    assert result.stderr.startswith("warning: a-led.dng: ")
    assert "already done" not in result.stdout
    with pytest.raises(ledcli.FileError, match="left alone"):
        ledcli.denoise("a.dng", fast=True)
    assert output.read_bytes() == edited
    assert run(overwrite=True).status == "done"
    assert read_levels(output).shape == COUNTS.shape


class Overtaken(ledcli.Denoiser):
    """While it works, another run finishes `rival` into the same folder."""

    rival = None

    def __call__(self, frame, advance):
        run(self.rival, "clean")
        return super().__call__(frame, advance)


def test_of_two_runs_at_once_only_the_first_to_finish_gets_the_name():
    write_dng("one/a.dng", COUNTS), write_dng("two/a.dng", COUNTS.T)
    slow = Overtaken(fast=True)
    slow.rival = "two/a.dng"
    assert "meanwhile" in run("one/a.dng", "clean", slow).error.problem
    assert run("two/a.dng", "clean").status == "skipped"
    shutil.rmtree("clean")
    assert run("two/a.dng", "clean", slow).status == "done"


@pytest.mark.parametrize("links", [True, False])
def test_a_claim_lapses_when_the_file_appears_or_changes(monkeypatch, links):
    def unsupported(*_):
        raise OSError(errno.EPERM, "no links here")

    if not links:
        monkeypatch.setattr(os, "link", unsupported)
    path = Path("file")
    for content in b"first", b"second":
        quick, slow = Claim(path), Claim(path)
        quick.write(content)
        with pytest.raises(NameTaken):
            slow.write(b"late")
        assert [file.read_bytes() for file in Path().iterdir()] == [content]


def test_a_photo_keeps_its_output_when_a_namesake_comes_or_goes():
    write_dng("a.dng", COUNTS)
    edited = run().output.read_bytes() + b"edit"
    Path("a-led.dng").write_bytes(edited)
    write_dng("a.NEF", COUNTS[::-1])
    assert (run().reason, run("a.NEF").output.name) == ("left-alone", "a-NEF-led.dng")
    Path("a.dng").unlink()
    assert run("a.NEF").reason == "already-done"
    assert run("a.NEF", overwrite=True).output.name == "a-NEF-led.dng"
    assert Path("a-led.dng").read_bytes() == edited


def test_an_edited_output_is_not_taken_for_that_of_another_photo():
    write_dng("a.dng", COUNTS)
    Path("a-led.dng").write_bytes(run().output.read_bytes() + b"edit")
    write_dng("a.dng", COUNTS, tags={315: ("s", "Ada")})
    assert run().reason == "left-alone"
    write_dng("a.dng", 512 + noisy(3000 * scene(1, (64, 64))))
    assert "another photo of the same name as a.dng" in run().error.problem
