"""Other people's programs, as judges of what led writes."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import cv2
import pytest


def needs(program):
    """CI installs the editors, so there a missing one is a failure."""
    return pytest.mark.skipif(not shutil.which(program) and not os.environ.get("CI"), reason=f"no {program}")


def exiftool(path, *options):
    return json.loads(subprocess.check_output(["exiftool", "-j", "-n", *options, path]))[0]


def darktable(source, target):
    core = ["--configdir", "dt", "--cachedir", "dt", "--library", ":memory:", "--disable-opencl"]
    options = ["--apply-custom-presets", "false", "--core", *core, "--conf", "write_sidecar_files=never"]
    return ["darktable-cli", source, target, *options]


def rawtherapee(source, target):
    return ["rawtherapee-cli", "-o", target, "-q", "-t", "-b8", "-Y", "-c", source]


EDITORS = [
    pytest.param(darktable, marks=needs("darktable-cli")),
    pytest.param(rawtherapee, marks=needs("rawtherapee-cli")),
]


def developed(editor, source):
    target = Path(source).with_suffix(".tif")
    environment = os.environ | {"HOME": str(Path.cwd())}
    subprocess.run(editor(source, target), check=True, capture_output=True, env=environment)
    return cv2.imread(str(target)).astype(float)
