"""led as it is installed and started."""

import os
import runpy
import subprocess
import sys
import zipfile
from pathlib import Path

import cv2
import pytest
from rig import ROOT, read_levels

import ledcli


def python(*words, **environment):
    return subprocess.run(
        [sys.executable, *words], capture_output=True, text=True, env=os.environ | environment
    )


def test_a_built_wheel_runs_the_demo_from_another_folder(tmp_path, home):
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True
    )
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall("site")
    site = {"PYTHONPATH": str(tmp_path / "site")}
    where = "from ledcli.model.checkpoint import base_model_path as path; print(path(), path().exists())"
    assert (
        python("-c", where, **site).stdout == f"{tmp_path / 'site/ledcli/pretrained/unet.safetensors'} True\n"
    )
    run = python("-m", "ledcli", "demo", "--steps", "2", **site)
    assert (run.returncode, run.stderr) == (0, "")
    assert "simulated" in run.stdout
    assert "warning" not in run.stdout
    before, after = (
        cv2.Laplacian(half, cv2.CV_32F).std() for half in halves("led-demo/night-led-compare.jpg")
    )
    assert before > 5 * after
    assert not list(home.iterdir())


def halves(path):
    picture = cv2.imread(path)[10:-40]
    return picture[:, : picture.shape[1] // 2], picture[:, picture.shape[1] // 2 :]


@pytest.mark.parametrize(
    ("command", "unwanted"), [("--help", "numpy"), ("cameras", "torch"), ("capture-check", "torch")]
)
def test_quick_commands_import_nothing_heavy(pairs, command, unwanted):
    run = python("-X", "importtime", "-m", "ledcli", command)
    assert run.returncode == 0
    assert f" {unwanted}\n" not in run.stderr


def test_a_failure_is_one_line_and_an_exit_status():
    Path("a.arw").write_text("no photo")
    run = python("-m", "ledcli", "denoise", "a.arw")
    assert (run.returncode, run.stdout, len(run.stderr.splitlines())) == (1, "", 1)


def test_every_public_name_exists_and_is_documented():
    manual = (ROOT / "docs" / "api.md").read_text()
    assert [name for name in ledcli.__all__ if not (getattr(ledcli, name) and name in manual)] == []


TESTED_ELSEWHERE = {"onnx_from_dumps.py"}
EXAMPLES = {
    "denoise_folder.py": (["pairs", "clean"], "clean/IMG_51-led.dng"),
    "denoise_arrays.py": (["pairs/IMG_11.DNG", "clean.npy"], "clean.npy"),
    "calibrate_camera.py": (["work", "0"], "work/night-led.dng"),
}


@pytest.mark.parametrize(
    "example", sorted({path.name for path in (ROOT / "examples").glob("*.py")} - TESTED_ELSEWHERE)
)
def test_the_examples_run(example, pairs, monkeypatch):
    arguments, result = EXAMPLES[example]
    monkeypatch.setattr(sys, "argv", [example, *arguments])
    runpy.run_path(ROOT / "examples" / example, run_name="__main__")
    assert Path(result).stat().st_size > 100_000
    assert result.endswith(".npy") or read_levels(result).mean() > 0
