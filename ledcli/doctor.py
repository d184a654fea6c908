"""Which device will be used and why, and what would put a GPU to use."""

import platform
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

import torch

from ledcli.model.device_choice import weigh_devices
from ledcli.shell import command
from ledcli.work import cores

WHEELS = "https://download.pytorch.org/whl/"
USUAL_CUDA, OLDEST_CUDA = "cu130", "cu126"  # the second still has kernels for the GTX 10 series and the V100


@dataclass(frozen=True)
class Diagnosis:
    device: str  # as --device names it
    name: str
    why: str
    precision: str
    why_precision: str
    torch: str
    advice: str | None


def diagnose(device: str = "auto") -> Diagnosis:
    choice = weigh_devices(device)
    place = choice.device.place
    if place.type == "cpu":
        name = f"{cores()} cores, {torch.backends.cpu.get_cpu_capability()}"
        why = choice.refusal or ("torch sees no GPU" if device == "auto" else "it was asked for")
    else:
        name = torch.cuda.get_device_name(place) if place.type == "cuda" else "Apple GPU"
        why = "it denoised a test tile as the CPU does"
    advice = _advice() if place.type == "cpu" and device != "cpu" else None
    return Diagnosis(str(place), name, why, choice.device.precision, choice.why, torch.__version__, advice)


def _advice() -> str | None:
    if sys.platform == "darwin":
        if platform.machine() != "arm64":
            return "On a Mac with Apple silicon, install a Python for arm64 to use its GPU."
        return "Update macOS and torch to use this Mac's GPU."
    if torch.version.cuda and torch.cuda.is_available():
        return f"Update the NVIDIA driver. For a GTX 10-series card or a V100, run: {_install(OLDEST_CUDA)}"
    if shutil.which("nvidia-smi"):
        if not torch.version.cuda:
            return f"There is an NVIDIA card, but this torch has no CUDA. Run: {_install(USUAL_CUDA)}"
        return (
            f"There is an NVIDIA card that CUDA {torch.version.cuda} does not see. "
            "Update its driver, and check that CUDA_VISIBLE_DEVICES does not hide it."
        )
    if Path("/dev/kfd").exists() and not torch.version.hip:
        return "There is an AMD GPU. If ROCm supports it, install torch's ROCm build from pytorch.org."
    return None


def _install(build: str) -> str:
    words = "-m", "pip", "install", "--force-reinstall", "torch", "--index-url"
    return command(sys.executable, *words, WHEELS + build)
