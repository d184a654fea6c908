"""Teach a RAW denoiser your own camera. docs/api.md describes these names.

Each is imported on first use, so that `import ledcli` is quick and loads torch only if it must.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ledcli.errors import FileError, LedError, LedWarning
from ledcli.version import __version__

if TYPE_CHECKING:
    from ledcli.bare.description import Sensor as Sensor
    from ledcli.calibration.calibrate import calibrate as calibrate
    from ledcli.capture.check import check_captures as check_captures
    from ledcli.capture.check import watch_captures as watch_captures
    from ledcli.capture.report import CheckFailed as CheckFailed
    from ledcli.config import load_config as load_config
    from ledcli.config import set_config as set_config
    from ledcli.demo import simulate_shoot as simulate_shoot
    from ledcli.denoising.arrays import denoise_array as denoise_array
    from ledcli.denoising.batch import denoise as denoise
    from ledcli.denoising.batch import denoise_files as denoise_files
    from ledcli.denoising.denoiser import Denoiser as Denoiser
    from ledcli.doctor import diagnose as diagnose
    from ledcli.evaluation import evaluate as evaluate
    from ledcli.exporting.deployed import load_network as load_network
    from ledcli.exporting.export import export as export
    from ledcli.inputs import read_raw as read_raw
    from ledcli.inputs import read_shot as read_shot
    from ledcli.measuring.report import measure_noise as measure_noise
    from ledcli.model.import_model import import_model as import_model
    from ledcli.plugins.darktable import install_darktable_plugin as install_darktable_plugin
    from ledcli.pretraining.pretrain import pretrain as pretrain
    from ledcli.previewing.preview import preview as preview
    from ledcli.profiles.folder import list_profiles as list_profiles
    from ledcli.profiles.folder import open_profile as open_profile
    from ledcli.profiles.folder import prefer_profile as prefer_profile
    from ledcli.profiles.folder import remove_profile as remove_profile

_HOMES = {
    "CheckFailed": "capture.report",
    "Denoiser": "denoising.denoiser",
    "Sensor": "bare.description",
    "calibrate": "calibration.calibrate",
    "check_captures": "capture.check",
    "denoise": "denoising.batch",
    "denoise_array": "denoising.arrays",
    "denoise_files": "denoising.batch",
    "diagnose": "doctor",
    "evaluate": "evaluation",
    "export": "exporting.export",
    "import_model": "model.import_model",
    "install_darktable_plugin": "plugins.darktable",
    "list_profiles": "profiles.folder",
    "load_config": "config",
    "load_network": "exporting.deployed",
    "measure_noise": "measuring.report",
    "open_profile": "profiles.folder",
    "prefer_profile": "profiles.folder",
    "pretrain": "pretraining.pretrain",
    "preview": "previewing.preview",
    "read_raw": "inputs",
    "read_shot": "inputs",
    "remove_profile": "profiles.folder",
    "set_config": "config",
    "simulate_shoot": "demo",
    "watch_captures": "capture.check",
}
__all__ = ["FileError", "LedError", "LedWarning", "__version__"]
__all__ += _HOMES


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'ledcli' has no attribute '{name}'")
    return getattr(import_module(f"ledcli.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
