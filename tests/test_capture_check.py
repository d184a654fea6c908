import json
import shutil
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
from rig import Camera

import ledcli
from ledcli.capture.checker import Checker
from ledcli.capture.dial import ISOS, SHUTTER_SPEEDS
from ledcli.capture.listing import read_listing
from ledcli.capture.watch import follow

CAMERA = Camera()
SCENE = CAMERA.scene(5)  # of the hardest pair: IMG_50 and IMG_51, at ratio 300 and ISO 3200


def found(report):
    return [(finding.code, finding.files[0].name) for finding in report.findings]


def paired(report):
    return {pair.noisy.path.name: [r.path.name for r in pair.references] for pair in report.pairs}


def test_good_pairs_pass_under_any_names(led, pairs):
    names = {path.name: f"{n * 7 % 12} [x].dng" for n, path in enumerate(sorted(pairs.iterdir()))}
    for old, new in names.items():
        (pairs / old).rename(pairs / new)
    for clutter in ("._0.dng", "0.JPG", "notes.txt"):
        (pairs / clutter).write_text("clutter")
    report = json.loads(led("capture-check", "--json").stdout)
    assert (report["ok"], report["findings"]) == (True, [])
    expected = [(names[f"IMG_{n}1.DNG"], names[f"IMG_{n}0.DNG"]) for n in range(6)]
    assert [(Path(p["noisy"]).name, Path(p["reference"]).name) for p in report["pairs"]] == expected
    assert [(p["ratio"], p["iso"]) for p in report["pairs"]] == [
        (r, i) for r in (100, 200, 300) for i in (400, 3200)
    ]
    assert all(p["measured_ratio"] == pytest.approx(p["ratio"], rel=0.04) for p in report["pairs"])
    assert led("capture-check").output.splitlines()[-1] == "Next: Run: led calibrate pairs --camera r-1"


def walked():
    light = SCENE.copy()
    light[100:260, 200:300] = 0.5
    return light


def noisy_frame(light=SCENE, camera=CAMERA, **options):
    return lambda pairs: camera.short(pairs / "IMG_51.DNG", light, 300, 3200, 51, **options)


def reference(factor=1, iso=100):
    return lambda pairs: CAMERA.shoot(pairs / "IMG_50.DNG", SCENE * factor, iso, 800 * factor / iso, 50)


FAULTS = [
    ("tripod-moved", "error", "IMG_51.DNG", noisy_frame(CAMERA.scene(5, shift=(1.0, 0.5)))),
    ("tripod-moved", "error", "IMG_51.DNG", noisy_frame(CAMERA.scene(5, shift=(-20, 9)))),
    ("tripod-moved", "error", "IMG_51.DNG", noisy_frame(CAMERA.scene(5, turn=0.6))),
    ("subject-moved", "error", "IMG_51.DNG", noisy_frame(walked())),
    ("light-changed", "error", "IMG_51.DNG", noisy_frame(SCENE * 1.7)),
    ("flicker", "error", "IMG_51.DNG", noisy_frame(SCENE * (1 + 0.3 * np.sin(np.arange(384) / 9))[:, None])),
    ("aperture-changed", "error", "IMG_51.DNG", noisy_frame(SCENE / 2, aperture=8)),
    ("other-camera", "error", "IMG_51.DNG", noisy_frame(camera=replace(CAMERA, model="R-2"))),
    ("other-camera", "error", "IMG_51.DNG", noisy_frame(tags={50735: ("s", "No. 2")})),
    ("missing-reference", "error", "IMG_51.DNG", lambda pairs: (pairs / "IMG_50.DNG").unlink()),
    ("unreadable", "error", "IMG_51.DNG", lambda pairs: (pairs / "IMG_51.DNG").write_text("?")),
    ("blown-reference", "warning", "IMG_50.DNG", reference(factor=5)),
    ("dark-reference", "warning", "IMG_50.DNG", reference(factor=1 / 12)),
    ("noisy-reference", "warning", "IMG_50.DNG", reference(iso=3200)),
    (
        "duplicate",
        "warning",
        "IMG_51 copy.DNG",
        lambda p: shutil.copy(p / "IMG_51.DNG", p / "IMG_51 copy.DNG"),
    ),
]


@pytest.mark.parametrize(("code", "severity", "name", "spoil"), FAULTS, ids=[fault[0] for fault in FAULTS])
def test_each_mistake_gets_its_code_on_the_right_file(led, pairs, code, severity, name, spoil):
    spoil(pairs)
    findings = json.loads(led("capture-check", "--json", status=int(severity == "error")).stdout)["findings"]
    assert {(f["code"], f["severity"], Path(f["files"][0]).name) for f in findings} == {
        (code, severity, name)
    }


@pytest.mark.parametrize("shift", [(0.3, 0), (-0.6, 0.4), (2.5, -1.25)])
def test_alignment_is_measured_to_a_fraction_of_a_pixel(shift):
    CAMERA.reference("p/a.dng", SCENE)
    CAMERA.short("p/b.dng", CAMERA.scene(5, shift=shift), 300, 400)
    measured = ledcli.check_captures("p").pairs[0].measured.shift
    assert (measured.x, measured.y) == pytest.approx(shift, abs=0.2)


def test_one_iso_is_a_warning():
    report = ledcli.check_captures(CAMERA.pairs(Path("p"), [(100, 800), (200, 800), (300, 1000)]))
    assert ([finding.code for finding in report.findings], report.ok) == (["one-iso"], True)


def test_a_reference_serves_several_frames_and_its_repeats_are_averaged():
    CAMERA.reference("p/a.dng", SCENE, 0), CAMERA.reference("p/b.dng", SCENE, 1)
    CAMERA.short("p/c.dng", SCENE, 100, 400, 2), CAMERA.short("p/d.dng", SCENE, 100, 3200, 3)
    nudged = CAMERA.scene(5, shift=(2, 0))
    CAMERA.reference("p/e.dng", nudged, 4), CAMERA.short("p/f.dng", nudged, 200, 400, 5)
    report = ledcli.check_captures("p")
    assert paired(report) == {"c.dng": ["a.dng", "b.dng"], "d.dng": ["a.dng", "b.dng"], "f.dng": ["e.dng"]}
    assert report.findings == []
    single = ledcli.read_raw("p/a.dng").planes()
    assert (report.pairs[0].load().reference - single).std() > 2


@pytest.mark.parametrize("first_try", [12, 1 / 12])
def test_a_retaken_reference_replaces_the_first_try(first_try):
    CAMERA.shoot("p/a.dng", SCENE * first_try, 100, 8 * first_try)
    CAMERA.reference("p/b.dng", SCENE, 1), CAMERA.short("p/c.dng", SCENE, 100, 400, 2)
    report = ledcli.check_captures("p")
    assert (paired(report), found(report)) == ({"c.dng": ["b.dng"]}, [("unused-reference", "a.dng")])


def test_two_noisy_frames_are_not_taken_for_a_pair():
    CAMERA.short("p/a.dng", SCENE, 100, 400), CAMERA.short("p/b.dng", SCENE, 300, 3200, 2)
    assert found(ledcli.check_captures("p")) == [
        ("missing-reference", "a.dng"),
        ("missing-reference", "b.dng"),
    ]


@pytest.fixture
def bare():
    """Two pairs that record no exposure, in subfolders."""
    for n, ratio in enumerate((50, 250)):
        CAMERA.reference(f"p/Reference/my {n}.dng", CAMERA.scene(n), n, exif=False)
        CAMERA.short(f"p/noisy/my {n}.DNG", CAMERA.scene(n), ratio, 800, 5 + n, exif=False)


LISTS = {
    "authors": "./noisy/my 0.DNG ./Reference/my 0.dng ISO800 F5.6\nnoisy/my 1.DNG Reference/my 1.dng\n",
    "windows": '\ufeff#\r\n"noisy\\my 0.DNG"\t"Reference\\my 0.dng"\r\nnoisy/my 1.DNG,Reference/my 1.dng',
}


@pytest.mark.parametrize("layout", ["folders", "loose", *LISTS])
def test_every_layout_works_without_exposure_settings(bare, layout):
    source = Path("p/list.txt" if layout in LISTS else "p")
    if layout in LISTS:
        source.write_text(LISTS[layout], "utf-8", newline="")
    if layout == "loose":
        Path("p/noisy").rename("p/100MSDCF")
    report = ledcli.check_captures(source)
    assert report.findings == []
    assert [pair.measured.ratio for pair in report.pairs] == pytest.approx([50, 250], rel=0.02)
    assert paired(report) == {"my 0.DNG": ["my 0.dng"], "my 1.DNG": ["my 1.dng"]}


@pytest.mark.parametrize(
    ("line", "code"),
    [
        ("Reference/my 0.dng noisy/my 0.DNG", "swapped-roles"),
        ("noisy/my 0.DNG Reference/my 1.dng", "other-scene"),
        ("noisy/my 0.DNG Reference/my 0.dng\nnoisy/my 0.DNG Reference/my 1.dng", "other-scene"),
        ("Reference/my 0.dng Reference/my 0.dng", "duplicate"),
        ("noisy/gone.DNG Reference/my 0.dng", "unreadable"),
    ],
)
def test_a_wrong_line_in_a_list_is_an_error(bare, line, code):
    Path("p/list.txt").write_text(line)
    assert [finding.code for finding in ledcli.check_captures("p/list.txt").errors] == [code]


def test_a_line_that_is_no_pair_is_named(refused):
    Path("list.txt").write_text("a.arw b.arw\nc.arw\n")
    assert "list.txt: line 2" in refused("capture-check", "list.txt")


def test_an_empty_folder_gets_the_guide(led):
    output = " ".join(led("capture-check", "--ratios", "50,150").output.split())
    for advice in (
        "tripod",
        "remote",
        "electronic shutter",
        "steady light",
        "colourful",
        "noise reduction",
        "Pause",
    ):
        assert advice in output
    assert all(shot in output for shot in ("50 400", "50 3200", "150 400", "150 3200"))
    assert "Next: Shoot a reference" in output


@pytest.mark.parametrize("seconds", [2, 3.2, 30])
def test_missing_shots_are_given_in_dial_values_that_complete_the_plan(seconds):
    CAMERA.shoot("p/ref.dng", SCENE, 100, seconds)
    missing = ledcli.check_captures("p").missing
    assert len(missing) == 6
    for n, shot in enumerate(missing, 1):
        assert shot.iso in ISOS
        assert shot.seconds in SHUTTER_SPEEDS
        CAMERA.shoot(
            f"p/{n}.dng", SCENE * shot.iso * shot.seconds / (100 * seconds), shot.iso, shot.seconds, n
        )
    report = ledcli.check_captures("p")
    assert (report.missing, report.findings, len(report.pairs)) == ([], [], 6)


def test_a_reference_too_short_for_the_ratio_is_explained():
    CAMERA.shoot("p/ref.dng", SCENE, 100, 1 / 125)
    assert "too short" in ledcli.check_captures("p").next_step


def test_watching_waits_for_a_file_that_is_still_being_written(tmp_path):
    whole = CAMERA.short("whole.dng", SCENE, 100, 400).read_bytes()
    actions = [lambda: CAMERA.reference("p/a.dng", SCENE), *[lambda: None] * 2]
    actions += [lambda: Path("p/b.dng").write_bytes(whole[:9000]), *[lambda: None] * 5]
    actions += [lambda: Path("p/b.dng").write_bytes(whole), *[lambda: None] * 2]
    reports = follow(Checker(Path("p")), wait=lambda _: actions.pop(0)())
    (_, empty), (first, referenced), (second, complete) = (next(reports) for _ in range(3))
    assert "Shoot a reference" in empty.next_step
    assert (first, referenced.next_step[-16:]) == ([Path("p/a.dng")], "ISO 400, 1/50 s.")
    assert (second, len(complete.pairs), complete.findings) == ([Path("p/b.dng")], 1, [])
    assert "ISO 3200, 1/400 s" in complete.next_step


def test_the_sheet_marks_a_problem_in_red(led, pairs):
    def red_frames():
        return np.count_nonzero((cv2.imread("sheet.png") == (70, 80, 255)).all(2))

    led("capture-check", "--sheet", "sheet.png")
    clean = red_frames()
    noisy_frame(walked())(pairs)
    led("capture-check", "--sheet", "sheet.png", status=1)
    assert clean < 100 < 3000 < red_frames()


@pytest.mark.parametrize(
    ("name", "text", "encoding"),
    [
        ("shoot.txt", "noisy reference\ncafé 1.DNG ref.DNG\n", "utf-8"),
        ("shoot.txt", "café 1.DNG\tref.DNG\r\n", "utf-16"),
        ("shoot.CSV", 'sep=;\r\nNoisy;Reference;ISO\r\n"café 1.DNG";ref.DNG;400\r\n', "cp1252"),
    ],
)
def test_a_list_among_the_photos_is_used_however_it_was_saved(name, text, encoding):
    Path(name).write_bytes(text.encode(encoding))
    Path("notes.txt").write_text("a.DNG and b.DNG were blurry.\nTry again on 12 May.")
    assert read_listing(Path(), None, False).stated == {Path("café 1.DNG"): [Path("ref.DNG")]}


def test_a_typo_in_a_list_among_the_photos_is_named(refused):
    Path("a.dng").touch(), Path("b.dng").touch()
    Path("shoot.txt").write_text("a.dng b.dng\nIMG_12 b.dng\n")
    assert "shoot.txt: line 2" in refused("capture-check", ".")


@pytest.mark.parametrize(
    ("minute", "ratio", "cleared"), [(61, 300, True), (61, 100, False), (46, 300, False)]
)
def test_a_good_retake_clears_its_pairs_error(pairs, minute, ratio, cleared):
    CAMERA.short(pairs / "IMG_51.DNG", walked(), 300, 3200, 51)
    CAMERA.reference(pairs / "IMG_60.DNG", CAMERA.scene(6), minute - 1)
    CAMERA.short(pairs / "IMG_61.DNG", CAMERA.scene(6), ratio, 3200, minute)
    report = ledcli.check_captures(pairs)
    assert found(report) == [("retaken" if cleared else "subject-moved", "IMG_51.DNG")]
    assert (report.ok, "IMG_51.DNG" in paired(report)) == (cleared, not cleared)


def test_the_plan_takes_the_users_isos_and_else_only_those_on_a_dial(led, refused):
    CAMERA.reference("p/a.dng", SCENE), CAMERA.short("p/b.dng", SCENE, 100, 720)
    assert {shot.iso for shot in ledcli.check_captures("p").missing} <= set(ISOS)
    report = json.loads(
        led("capture-check", "p", "--ratios", "100,200", "--isos", "720,6400,200", "--json").stdout
    )
    missing = [(shot["ratio"], shot["iso"]) for shot in report["missing"]]
    assert missing == [(100, 200), (100, 6400), (200, 200), (200, 720), (200, 6400)]
    assert "not a list of ISOs" in refused("capture-check", "--isos", "high")
