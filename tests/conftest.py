import gc
import os
import shutil

import pytest
from hypothesis import settings
from rig import Camera, noisy, scene, write_dng
from typer.testing import CliRunner

from ledcli.cli import RARE_COLLECTIONS, app

gc.set_threshold(*RARE_COLLECTIONS)

settings.register_profile("seeded", derandomize=True, max_examples=20, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_xdist_setupnodes():
    """Each worker has one core."""
    os.environ.setdefault("OMP_NUM_THREADS", "1")


@pytest.fixture(autouse=True)
def home(tmp_path_factory, tmp_path, monkeypatch):
    """Each test works in an empty folder, with an empty profile folder."""
    monkeypatch.setenv("LED_HOME", str(folder := tmp_path_factory.mktemp("home")))
    monkeypatch.chdir(tmp_path)
    return folder


@pytest.fixture
def led():
    def run(*words, status=0):
        result = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return run


@pytest.fixture
def refused(led):
    """Runs a command that must fail with one line, and returns that line."""

    def run(*words):
        (line,) = led(*words, status=1).output.splitlines()
        return line

    return run


@pytest.fixture
def photo(tmp_path):
    return write_dng(tmp_path / "photo.DNG", 512 + noisy(3000 * scene(0, (96, 128))), iso=3200)


@pytest.fixture(scope="session")
def shoot(tmp_path_factory):
    """Six good pairs, which no test may change."""
    return Camera().pairs(tmp_path_factory.mktemp("shoot"))


@pytest.fixture(scope="session")
def small_shoot(tmp_path_factory):
    """One small pair, for tests of anything but quality."""
    return Camera(shape=(192, 256)).pairs(tmp_path_factory.mktemp("small"), [(60, 3200)])


@pytest.fixture
def pairs(shoot, tmp_path):
    return shutil.copytree(shoot, tmp_path / "pairs")
