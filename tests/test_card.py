"""Choosing photos, naming outputs, and the hot folder."""

import json
import os
import signal
import subprocess
import sys
from itertools import islice
from pathlib import Path

import numpy as np
import pytest
import tifffile
from rig import blob, noisy, scene, write_dng

import ledcli
from ledcli.denoising import hot_folder
from ledcli.raw.read import RawFile

XMP = """<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<rdf:Description xmlns:xmp="http://ns.adobe.com/xap/1.0/" xmp:Rating="{}"/></rdf:RDF></x:xmpmeta>"""


def shot(path, seed=0, shape=(64, 64), **options):
    return write_dng(path, 512 + noisy(3000 * scene(seed, shape), seed=seed), **options)


def names(folder="."):
    return sorted(path.name for path in Path(folder).iterdir())


@pytest.fixture
def card():
    shot("card/low.dng", iso=100, tags={0x4746: ("H", (5,))})
    shot("card/plain.dng", iso=3200)
    shot("card/starred.dng", iso=3200, tags={0x4746: ("H", (3,))})
    shot("card/inside.dng", iso=800, tags={700: blob(XMP.format(4).encode())})
    shot("card/rejected.dng", iso=3200, tags={0x4746: ("H", (5,))})
    shot("card/no-iso.dng")
    Path("card/rejected.dng.xmp").write_text(XMP.format(-1))
    Path("card/no-iso.xmp").write_text(XMP.format(3))
    return Path("card")


def test_photos_are_chosen_by_iso_and_stars_and_the_rest_counted(led, card):
    output = led("denoise", card, "-o", "out", "--fast", "--min-iso", 800, "--min-rating", 3).output
    assert names("out") == ["inside-led.dng", "no-iso-led.dng", "starred-led.dng"]
    assert "skipped 1 with too low an ISO; skipped 2 with too few stars" in output
    output = led("denoise", card, "-o", "out", "--fast", "--min-rating", 0).output
    assert "skipped 3 already done; skipped 1 with too few stars" in output


def test_a_dry_run_decodes_and_writes_nothing(led, card, monkeypatch):
    monkeypatch.setattr(RawFile, "frame", None)
    Path("card/cut.dng").write_bytes(Path("card/plain.dng").read_bytes()[:-100])
    result = led("denoise", card, "-o", "out", "--dry-run", "--min-iso", 800, status=1)
    assert f"{Path('out/plain-led.dng')} (Rig R-1, base model, about" in result.output
    assert "Would denoise 5 photos" in result.output
    assert "cut.dng: is truncated" in result.output
    assert names() == ["card"]


@pytest.mark.parametrize("look", [{}, {"luminance": 0.5}])
@pytest.mark.parametrize("format", ["dng", "tiff"])
def test_a_dry_run_tells_about_the_size(format, look):
    photo = Path(__file__).parent / "data" / "nikon-d2h-iso200.nef"
    options = {"denoiser": ledcli.Denoiser(fast=True, **look), "format": format}
    (plan,), (done,) = (ledcli.denoise_files([photo], ".", dry_run=dry, **options) for dry in (True, False))
    assert plan.written == done.written
    assert plan.size == pytest.approx(done.output.stat().st_size, rel=0.3)


@pytest.mark.parametrize("suffix", ["_clean", "", " (1)", ".x"])
def test_an_output_is_never_denoised_again_whatever_its_name(led, suffix):
    shot("a.NEF")
    for _ in range(2):
        led("denoise", ".", "--fast", f"--suffix={suffix}")
    assert names() == sorted(["a.NEF", f"a{suffix}.dng"])
    Path(f"a{suffix}.dng").rename("holiday.DNG")
    led("denoise", ".", "--fast")
    assert names() == ["a-led.dng", "a.NEF", "holiday.DNG"]
    assert "was denoised by led already" in led("denoise", "holiday.DNG", "--overwrite").output


def test_a_photo_is_denoised_even_if_its_name_ends_like_an_outputs(led):
    led("denoise", shot("card/red-led.dng").parent, "--fast")
    assert names("card") == ["red-led-led.dng", "red-led.dng"]


@pytest.mark.parametrize(
    ("mine", "words"),
    [
        ("a.dng", ["--suffix", ""]),
        ("a2.dng", ["--suffix", "2"]),
        ("a-led.dng", []),
        ("a.jpg", ["--suffix", "", "--format", "jpg"]),
        ("other/a.dng", ["--suffix", "", "-o", "other"]),
    ],
)
def test_no_suffix_or_folder_writes_over_a_file_that_led_did_not_make(refused, mine, words):
    shot("a.dng")
    before = shot(mine, 1).read_bytes()
    assert "was not made by led" in refused("denoise", "a.dng", "--fast", "--overwrite", *words)
    assert Path(mine).read_bytes() == before


def test_a_suffix_cannot_leave_the_folder(refused, photo):
    assert "a file's name" in refused("denoise", photo, "--suffix", "/../photo")


def test_a_plain_tiff_is_called_what_it_is(refused):
    tifffile.imwrite("scan.tif", np.zeros((64, 64, 3), np.uint16), extratags=[(272, "s", 0, "R-1", True)])
    assert "is a TIFF picture" in refused("denoise", "scan.tif")


def watched(monkeypatch, events, count, **options):
    """The first outcomes, with one of the `events` at each poll."""
    polls = iter([*events, *[None] * 40])
    monkeypatch.setattr(hot_folder.time, "sleep", lambda seconds: (next(polls) or int)())
    Path("hot").mkdir(exist_ok=True)
    outcomes = ledcli.denoise_files(["hot"], denoiser=ledcli.Denoiser(fast=True), watch=True, **options)
    return [(outcome.source.name, outcome.reason or outcome.status) for outcome in islice(outcomes, count)]


def test_a_hot_folder_waits_for_a_stalled_copy_and_tells_of_a_broken_file_once(monkeypatch):
    whole = shot("whole.dng").read_bytes()
    events = [
        lambda: Path("hot/broken.dng").write_bytes(whole[:2000]),
        lambda: Path("hot/a.dng").write_bytes(whole[:3000]),
        *[None] * 8,
        lambda: Path("hot/a.dng").write_bytes(whole),
        *[None] * 25,
        lambda: shot("hot/b.dng", 1),
    ]
    assert watched(monkeypatch, events, 3) == [("a.dng", "done"), ("broken.dng", "failed"), ("b.dng", "done")]
    assert names("hot") == ["a-led.dng", "a.dng", "b-led.dng", "b.dng", "broken.dng"]


@pytest.mark.skipif(os.name == "nt", reason="needs links")
def test_a_hot_folder_names_a_linked_folder(monkeypatch):
    shot("hot/a.dng"), shot("elsewhere/b.dng")
    Path("hot/link").symlink_to("../elsewhere")
    assert watched(monkeypatch, [], 2, recursive=True) == [("link", "left-alone"), ("a.dng", "done")]


def test_a_hot_folder_takes_a_photo_once_it_gets_its_stars(monkeypatch):
    shot("hot/a.dng")
    events = [*[None] * 5, lambda: Path("hot/a.xmp").write_text(XMP.format(2))]
    assert watched(monkeypatch, events, 2, min_rating=1) == [("a.dng", "low-rating"), ("a.dng", "done")]


@pytest.mark.skipif(os.name == "nt", reason="needs signals")
def test_ctrl_c_ends_a_watch_cleanly():
    shot("hot/a.dng")
    words = [sys.executable, "-m", "ledcli", "denoise", "hot", "--watch", "--fast", "--json"]
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        first = json.loads(process.stdout.readline())
        process.send_signal(signal.SIGTERM)
        assert process.communicate() == (b"", b"")
    assert (first["status"], process.returncode) == ("done", 0)


def test_only_a_folder_can_be_watched(refused, photo):
    assert "Give --watch the folder" in refused("denoise", photo, "--watch")
    assert "no such file" in refused("denoise", "nowhere", "--watch")
