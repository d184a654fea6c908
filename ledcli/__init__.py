"""Teach a RAW denoiser your own camera. docs/api.md describes these names.

Each is imported on first use, so that `import ledcli` is quick and loads torch only if it must.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ledcli.errors import FileError, LedError
from ledcli.version import __version__

if TYPE_CHECKING:
    from ledcli.capture.report import CheckFailed as CheckFailed
    from ledcli.jobs.batch import denoise as denoise
    from ledcli.jobs.batch import denoise_files as denoise_files
    from ledcli.jobs.calibrate import calibrate as calibrate
    from ledcli.jobs.check import check_captures as check_captures
    from ledcli.jobs.check import watch_captures as watch_captures
    from ledcli.jobs.demo import simulate_shoot as simulate_shoot
    from ledcli.jobs.denoiser import Denoiser as Denoiser
    from ledcli.jobs.evaluate import evaluate as evaluate
    from ledcli.jobs.import_model import import_model as import_model
    from ledcli.jobs.pretrain import pretrain as pretrain
    from ledcli.jobs.profiles import list_profiles as list_profiles
    from ledcli.raw.read import read_raw as read_raw
    from ledcli.raw.read import read_shot as read_shot

_HOMES = {
    "CheckFailed": "capture.report",
    "Denoiser": "jobs.denoiser",
    "calibrate": "jobs.calibrate",
    "check_captures": "jobs.check",
    "denoise": "jobs.batch",
    "denoise_files": "jobs.batch",
    "evaluate": "jobs.evaluate",
    "import_model": "jobs.import_model",
    "list_profiles": "jobs.profiles",
    "pretrain": "jobs.pretrain",
    "read_raw": "raw.read",
    "read_shot": "raw.read",
    "simulate_shoot": "jobs.demo",
    "watch_captures": "jobs.check",
}
__all__ = ["FileError", "LedError", "__version__"]
__all__ += _HOMES


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'ledcli' has no attribute '{name}'")
    return getattr(import_module(f"ledcli.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
