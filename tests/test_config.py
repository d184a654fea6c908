import json
from pathlib import Path

import pytest
from rig import noisy, scene, write_dng

import ledcli


def planned(led, *words):
    return json.loads(led("denoise", *words, "--dry-run", "--json").stdout)["files"][0]


def test_a_cameras_defaults_beat_the_general_ones_and_options_beat_both(led, photo):
    other = write_dng("other.dng", 512 + noisy(3000 * scene(0, (64, 64))), model="R-2")
    led("config", "set", "color", 0.9)
    led("config", "set", "suffix", "-clean")
    led("config", "set", "luminance", 0.6, "--camera", "rig r-1")
    led("config", "set", "fast", "true", "--camera", "Rig R-1")
    own = planned(led, photo)
    assert (own["look"], own["model"]) == ({"luminance": 0.6, "colour": 0.9}, "fast base model")
    assert own["output"].endswith("photo-clean.dng")
    assert planned(led, other)["look"] == {"luminance": 1, "colour": 0.9}
    given = planned(led, photo, "--strength", 1, "--no-fast")
    assert (given["look"], given["model"]) == ({"luminance": 1, "colour": 1}, "base model")
    assert "luminance 0.6, colour 0.9" in led("denoise", photo).output
    assert "rig r-1" in led("config").output
    led("config", "unset", "luminance", "--camera", "RIG R-1")
    assert json.loads(led("config", "--json").stdout)["cameras"] == {"rig r-1": {"fast": True}}


def test_a_profiles_name_names_its_camera(led, small_shoot, photo):
    ledcli.calibrate(small_shoot, camera="r1", fast=True, steps=0)
    assert "No profile" not in led("config", "set", "strength", 0.5, "--camera", "r1").output
    assert planned(led, photo)["look"] == {"luminance": 0.5, "colour": 0.5}
    assert "No profile is named r2" in led("config", "set", "strength", 0.5, "--camera", "r2").output


def test_python_follows_the_defaults_only_when_given_them(photo):
    ledcli.set_config("format", "jpg")
    assert ledcli.denoise(photo, fast=True).suffix == ".dng"
    denoiser = ledcli.Denoiser(fast=True, config=ledcli.load_config())
    assert next(ledcli.denoise_files([photo], denoiser=denoiser)).output.suffix == ".jpg"


def test_a_file_from_an_editor_keeps_its_comments(led, home):
    path = home / "config.toml"
    path.write_bytes('\ufeff# für Porträts\r\nmin_iso = 800\r\n[camera."R-1"]\r\ncolor = 0.5\r\n'.encode())
    led("config", "set", "luminance", 0.7)
    led("config", "set", "strength", 0.8, "--camera", "R-1")
    assert "# für Porträts" in path.read_text("utf-8")
    config = ledcli.load_config()
    assert (config.general, config.cameras) == (
        {"min-iso": 800, "luminance": 0.7},
        {"R-1": {"strength": 0.8}},
    )


def test_a_setting_changes_in_its_own_line_and_inline_tables_grow(home):
    (path := home / "config.toml").write_text("min-iso = 1600 # night\ncamera = {X = {luminance = 0.5}}\n")
    ledcli.set_config("min-iso", 800)
    assert ledcli.set_config("colour", 0.7, "Y").cameras == {"X": {"luminance": 0.5}, "Y": {"colour": 0.7}}
    assert path.read_text().startswith("min-iso = 800 # night\n")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("luminance = 7", "from 0 to 1"),
        ("luminance = nan", "from 0 to 1"),
        ("luminanse = 1", "no setting 'luminanse'"),
        ("luminance", "is not TOML"),
        ('fast = "yes"', "true or false"),
        ('suffix = "../x"', "a file's name"),
        ("camera = 3", "under a line such as"),
        ('[camera.x]\nformat = "jpg"', "for a whole run"),
    ],
)
def test_a_mistake_in_the_file_is_named(refused, home, photo, text, words):
    (home / "config.toml").write_text(text)
    line = refused("denoise", photo)
    assert "config.toml" in line
    assert words in line
    assert not Path("photo-led.dng").exists()


def test_an_impossible_value_is_not_set(refused, home):
    assert "from 0 to 1" in refused("config", "set", "colour", "lots")
    assert "Choose from auto, dng" in refused("config", "set", "format", "gif")
    assert not list(home.iterdir())
