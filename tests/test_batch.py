import errno
import json
import os
import shlex
import shutil
import sys
import time
from pathlib import Path, PureWindowsPath

import pytest
from rig import noisy, read_levels, scene, write_dng

import ledcli
from ledcli.denoising.output_names import distinguishing_parts
from ledcli.shell import command


def shot(path, seed=0):
    return write_dng(path, 512 + noisy(3000 * scene(seed, (64, 64)), seed=seed))


def listing(folder):
    return sorted(path.relative_to(folder).as_posix() for path in Path(folder).rglob("*") if path.is_file())


def test_one_photo_is_written_beside_itself_and_left_unchanged(led, photo):
    before = photo.read_bytes()
    assert "base model" in led("denoise", photo.name).output
    assert listing(".") == ["photo-led.dng", "photo.DNG"]
    assert photo.read_bytes() == before


def test_a_card_is_denoised_past_its_clutter_and_a_bad_file(led):
    for name in ("a.DNG", "deep/b.dng", ".hidden.dng", ".trash/c.dng"):
        shot(Path("card", name))
    ledcli.denoise(shot("old.dng"), "card", fast=True)
    for name in ("a.JPG", "a.xmp", "._a.DNG", "0broken.nef"):
        Path("card", name).write_text("clutter")
    result = led("denoise", "card", "-r", "-o", "clean", "--fast", status=1)
    assert listing("clean") == ["a-led.dng", "deep/b-led.dng"]
    assert "0broken.nef" in result.stderr
    assert "Denoised 2 photos" in result.output
    report = json.loads(led("denoise", "card", "-o", "clean", "--fast", "--json", status=1).stdout)
    assert (report["ok"], report["done"], report["skipped"], report["failed"]) == (False, 0, 1, 1)
    assert report["files"][1]["output"] == str(Path("clean/a-led.dng"))


def test_what_a_shell_star_sweeps_in_is_passed_over(led):
    ledcli.denoise(shot("a.DNG"), fast=True)
    shot("b.DNG")
    for name in ("a.JPG", "b.DNG.xmp"):
        Path(name).write_text("clutter")
    led("denoise", *listing("."), "--fast", "--overwrite")
    assert listing(".") == ["a-led.dng", "a.DNG", "a.JPG", "b-led.dng", "b.DNG", "b.DNG.xmp"]


def test_namesakes_get_the_same_outputs_together_or_apart(led):
    shot("card/a.ARW", 1), shot("card/a.DNG", 2)
    led("denoise", "card", "-o", "together", "--fast")
    for name in ("a.DNG", "a.ARW"):
        led("denoise", f"card/{name}", "-o", "apart", "--fast")
    assert listing("together") == listing("apart") == ["a-ARW-led.dng", "a-DNG-led.dng"]


def test_namesakes_from_two_cards_never_replace_or_hide_each_other(led, refused):
    shot("one/a.dng", 1), shot("two/a.dng", 2)
    led("denoise", "one", "two", "one/a.dng", "-o", "both", "--fast")
    assert listing("both") == ["one/a-led.dng", "two/a-led.dng"]
    led("denoise", "one", "-o", "later", "--fast")
    assert "another photo of the same name" in refused("denoise", "two", "-o", "later", "--fast")


NAMES = ["with space.Dng", "[bold]x [1].DNG", 'it\'s "q", 1.dng', "夜景 ночь :smile:.dng", "a.b.c.dng"]


@pytest.mark.parametrize("name", NAMES + ([os.fsdecode(b"caf\xe9.dng")] if sys.platform == "linux" else []))
def test_any_name_works_and_is_shown_as_it_is(led, name):
    shot(Path("in [x]", name))
    output = led("denoise", "in [x]", "--fast", "--compare").output
    assert Path("in [x]", name[:-4] + "-led.dng").exists()
    assert name.encode(errors="backslashreplace").decode() in output


@pytest.mark.parametrize(
    ("code", "remedy"), [(errno.ENOSPC, "Free some space"), (errno.EROFS, "another place")]
)
def test_a_failed_write_keeps_the_old_output_and_leaves_nothing(refused, photo, monkeypatch, code, remedy):
    def fail(_):
        raise OSError(code, os.strerror(code))

    Path("photo-led.dng").write_text("old")
    monkeypatch.setattr(os, "fsync", fail)
    line = refused("denoise", photo, "--fast", "--overwrite")
    assert os.strerror(code) in line
    assert remedy in line
    assert listing(".") == ["photo-led.dng", "photo.DNG"]
    assert Path("photo-led.dng").read_text() == "old"


@pytest.mark.skipif(sys.platform != "linux", reason="needs a folder that not even root can write to")
def test_a_read_only_folder_is_named(refused, photo):
    assert "/proc/photo-led.dng: cannot be written" in refused("denoise", photo, "-o", "/proc")


def test_an_interrupt_during_a_write_leaves_no_partial_file(led, photo, monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    monkeypatch.setattr(os, "fsync", interrupt)
    led("denoise", photo, "--fast", status=130)
    assert listing(".") == ["photo.DNG"]


class StallingDenoiser(ledcli.Denoiser):
    """Finishes 00.dng, and works on any other file until it is told to give up."""

    def __call__(self, frame, advance):
        deadline = time.monotonic() + 20
        while frame.path.name != "00.dng" and time.monotonic() < deadline:
            advance(0)
            time.sleep(0.01)
        return super().__call__(frame, advance)


def test_an_interrupt_abandons_the_files_in_flight():
    shot("card/00.dng"), shot("card/01.dng")
    outcomes = ledcli.denoise_files(["card"], "clean", denoiser=StallingDenoiser(fast=True))
    next(outcomes)
    with pytest.raises(KeyboardInterrupt):
        outcomes.throw(KeyboardInterrupt)
    assert listing("clean") == ["00-led.dng"]


def test_neither_a_closed_folder_nor_a_long_name_stops_the_rest(led, monkeypatch):
    for name in ("a.dng", "lost+found/b.dng", "x" * 250 + ".dng"):
        shot(Path("card", name))
    iterdir = Path.iterdir

    def guarded(folder):
        if folder.name == "lost+found":
            raise PermissionError(errno.EACCES, "Permission denied")
        return iterdir(folder)

    monkeypatch.setattr(Path, "iterdir", guarded)
    assert len(led("denoise", "card", "-r", "-o", "clean", "--fast", status=1).stderr.splitlines()) == 2
    assert listing("clean") == ["a-led.dng"]


def test_stopping_early_leaves_whole_files_and_resumes(photo):
    Path("card").mkdir()
    for n in range(12):
        shutil.copy(photo, f"card/{n:02}.dng")
    outcomes = ledcli.denoise_files(["card"], "clean", denoiser=StallingDenoiser(fast=True))
    next(outcomes)
    outcomes.close()
    assert listing("clean") == ["00-led.dng"]
    assert read_levels("clean/00-led.dng").shape == (96, 128)
    statuses = [
        outcome.status
        for outcome in ledcli.denoise_files(["card"], "clean", denoiser=ledcli.Denoiser(fast=True))
    ]
    assert statuses == ["skipped"] + 11 * ["done"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--model", "photo.DNG"], "photo.DNG: is not a led model"),
        (["--model", "gone.safetensors"], "no such file"),
        (["--camera", "nobody"], "no camera named 'nobody'"),
        (["--strength", "2"], "from 0 to 1"),
        (["--exposure", "2"], "A DNG keeps its exposure"),
        (["--ratio", "100"], "needs no ratio"),
        (["--device", "abacus"], "not available"),
        (["-o", "photo.DNG"], "is a file, not a folder"),
    ],
)
def test_a_bad_option_gets_one_line(refused, photo, options, cause):
    assert cause in refused("denoise", photo, *options)


def test_a_folder_with_photos_only_deeper_down_suggests_r(refused):
    shot("card/DCIM/a.dng")
    assert "Add -r" in refused("denoise", "card")


def test_a_name_that_a_namesake_takes_is_left_to_it(led):
    for seed, name in enumerate(("b.DNG", "b.NEF", "b-NEF.dng")):
        shot(Path("card", name), seed)
    led("denoise", "card", "-o", "clean", "--fast", "--overwrite")
    assert listing("clean") == ["b-DNG-led.dng", "b-NEF-dng-led.dng", "b-NEF-led.dng"]


@pytest.mark.skipif(sys.platform == "win32", reason="needs symbolic links")
def test_each_link_that_is_not_followed_gets_a_line(led):
    shot("card/a.dng"), shot("elsewhere/b.dng")
    Path("card/linked").symlink_to("../elsewhere")
    Path("card/loop.dng").symlink_to("loop.dng")
    Path("circle").symlink_to("circle")
    lines = led(
        "denoise", "card", "circle/c.dng", "-r", "-o", "clean", "--fast", status=1
    ).stderr.splitlines()
    assert [line.split(": ")[1] for line in lines] == ["card/linked", "card/loop.dng", "circle/c.dng"]
    assert listing("clean") == ["a-led.dng"]
    assert "linked" in led("capture-check", "card", status=1).output


def test_namesakes_on_two_drives_are_told_apart_by_the_drive():
    folders = [PureWindowsPath(name) for name in ("D:/DCIM/100", "E:/DCIM/100", "//nas/photos/100")]
    assert distinguishing_parts(folders) == [
        ["D", "DCIM", "100"],
        ["E", "DCIM", "100"],
        ["nas", "photos", "100"],
    ]
    assert distinguishing_parts([folders[0], folders[0].with_name("101")]) == [["100"], ["101"]]


def test_suggested_commands_are_quoted_for_the_systems_shell():
    words = "led", r"C:\pairs", r"D:\Tom's a&b", "E:\\my pairs\\"
    assert command(*words, windows=True) == r'led C:\pairs "D:\Tom' + r"'s a&b" + r'" "E:\my pairs\\"'
    assert shlex.split(command(*words, windows=False)) == list(words)
