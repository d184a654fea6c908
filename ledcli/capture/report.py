"""The outcome of checking a shoot."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ledcli.capture.darks import DarkFrame
from ledcli.capture.findings import Finding
from ledcli.capture.measure import MAX_RATIO_ERROR, Measurement
from ledcli.capture.pair import LoadedPair, load_pair
from ledcli.capture.summary import FrameSummary
from ledcli.errors import LedError

RATIO_TOLERANCE = 1.25  # dials are only nominal, and some cameras' ISOs are a third of a stop off


@dataclass(frozen=True, eq=False)
class Pair:
    noisy: FrameSummary
    references: tuple[FrameSummary, ...]
    measured: Measurement

    @property
    def reference(self) -> FrameSummary:
        return self.references[0]

    @property
    def frames(self) -> tuple[FrameSummary, ...]:
        return self.noisy, *self.references

    @property
    def stated_ratio(self) -> float | None:
        """The quotient of ISO times seconds, where both files record them."""
        bright, dark = self.reference.shot.exposure, self.noisy.shot.exposure
        return bright / dark if bright and dark else None

    @property
    def is_plain(self) -> bool:
        """Whether the scene has too little contrast to measure a ratio from."""
        return self.measured.ratio_error >= MAX_RATIO_ERROR

    @property
    def true_ratio(self) -> float:
        """The best estimate of how much darker the noisy frame is."""
        return self.stated_ratio if self.is_plain and self.stated_ratio else self.measured.ratio

    @property
    def ratio(self) -> float:
        """The ratio as a person would name it."""
        return round(self.stated_ratio, 2) if self.stated_ratio else float(f"{self.measured.ratio:.2g}")

    def load(self) -> LoadedPair:
        return load_pair(self.noisy, self.references)


@dataclass(frozen=True)
class PlannedShot:
    """A noisy frame still to take. It has a shutter speed once there is a reference to work from."""

    ratio: float
    iso: int
    seconds: float | None


@dataclass(frozen=True, eq=False)
class CaptureReport:
    source: Path
    pairs: list[Pair]
    findings: list[Finding]
    reference: FrameSummary | None  # the latest one, for which the missing shots are worked out
    missing: list[PlannedShot]
    next_step: str
    darks: list[DarkFrame]  # the lens-cap frames that can be used
    dark_files: list[Path]  # all of them
    missing_darks: dict[int, int]  # how many are still to take at each ISO
    darks_only: bool  # whether this is a shoot without pairs

    @property
    def errors(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.severity == "error"]

    @property
    def ok(self) -> bool:
        """Whether a camera can be calibrated from this."""
        return bool(self.pairs or self.darks) and not self.errors

    def findings_for(self, pair: Pair) -> list[Finding]:
        own = {frame.path for frame in pair.frames}
        return [f for f in self.findings if pair.noisy.path in f.files or (f.files and own >= set(f.files))]

    def as_json(self) -> dict[str, Any]:
        return {
            "ok": self.ok,
            "pairs": [_pair_as_json(pair) for pair in self.pairs],
            "darks": [_dark_as_json(dark) for dark in self.darks],
            "findings": [finding.as_json() for finding in self.findings],
            "missing": [vars(shot) for shot in self.missing],
            "missing_darks": [{"iso": iso, "frames": frames} for iso, frames in self.missing_darks.items()],
            "next": self.next_step,
        }


class CheckFailed(LedError):
    """The shoot has errors, which `report` lists."""

    def __init__(self, report: CaptureReport) -> None:
        first = report.errors[0]
        super().__init__(f"{first.files[0]}: {first.message}")
        self.report = report


def _pair_as_json(pair: Pair) -> dict[str, Any]:
    return {
        "noisy": str(pair.noisy.path),
        "reference": str(pair.reference.path),
        "references": [str(reference.path) for reference in pair.references],
        "ratio": pair.ratio,
        "measured_ratio": round(pair.measured.ratio, 2),
        "iso": pair.noisy.shot.iso,
        "seconds": pair.noisy.shot.seconds,
        "shift": round(pair.measured.shift.distance, 2),
    }


def _dark_as_json(dark: DarkFrame) -> dict[str, Any]:
    shot = dark.summary.shot
    return {
        "file": str(dark.path),
        "iso": shot.iso,
        "seconds": shot.seconds,
        "sigma": round(dark.noise.sigma, 3),
    }
