"""What a camera profile holds, and how that is stored in a model file."""

from dataclasses import asdict, dataclass, replace
from datetime import datetime
from pathlib import Path

from ledcli.errors import FileError, ModelError
from ledcli.model.checkpoint import (
    DAMAGED,
    FORMAT_VERSION,
    NOT_A_MODEL,
    Checkpoint,
    base_model_path,
    is_fast,
    is_x_trans,
    load_checkpoint,
)
from ledcli.profiles.migration import migrated
from ledcli.raw.shot import Shot
from ledcli.sensor.dark import DarkPattern
from ledcli.sensor.noise import Noise
from ledcli.version import __version__

DARK_PATTERN = "Dark pattern"  # the step of a calibration that leaves the network as it is
PATTERN_ARRAYS = "offset", "shading", "columns", "hot_sites", "hot_counts"


@dataclass(frozen=True)
class Coverage:
    """What a profile knows of one ISO. A profile of format 1 did not record the last three."""

    iso: int | None
    noise: Noise  # with a gain of about 0 if only lens-cap frames were seen
    has_pattern: bool
    pairs: int | None = None
    darks: int | None = None
    gain: float | None = None  # dB over the base model


@dataclass(frozen=True)
class Profile:
    """What a profile's header says."""

    path: Path
    body: Shot  # make, model and serial number
    network: str
    created: datetime
    gain: float  # dB over the base model, on the held-back parts of its shoot
    coverage: tuple[Coverage, ...] = ()
    kept: tuple[str, ...] = ()  # the steps of its calibration
    base: str | None = None  # the shipped network that it started from, if any
    lineage: str = ""  # of that network's weights at the time
    yields_to: datetime | None = None  # when a better profile of this camera was made

    @property
    def name(self) -> str:
        return self.path.stem

    @property
    def isos(self) -> tuple[int, ...]:
        return tuple(sorted({covered.iso for covered in self.coverage if covered.iso}))

    @property
    def is_tuned(self) -> bool:
        return any(step != DARK_PATTERN for step in self.kept)

    @property
    def is_fast(self) -> bool:
        return is_fast(self.network)

    @property
    def advice(self) -> FileError | None:
        """Given if it was tuned from a base model that this release has improved on."""
        if not (self.is_tuned and self.base):
            return None
        if self.lineage == load_checkpoint(self._base_path(self.is_fast), header_only=True).lineage:
            return None
        return FileError(self.path, "was tuned from an older base model. Calibrating again would pay.")

    def network_path(self, fast: bool) -> Path:
        """An untuned profile follows the base model. So does a large one where speed is wanted."""
        follows = (self.base and not self.is_tuned) or (fast and not self.is_fast)
        return self._base_path(fast) if follows else self.path

    def _base_path(self, fast: bool) -> Path:
        return base_model_path(fast, is_x_trans(self.network))

    def fits_sensor(self, shot: Shot) -> bool:
        return is_x_trans(self.network) == shot.x_trans

    def fits_model(self, shot: Shot) -> bool:
        return shot.camera is not None and shot.camera.casefold() == (self.body.camera or "").casefold()

    def may_be_body(self, shot: Shot) -> bool:
        """False only if the photo says that another body took it."""
        other_model = shot.camera and self.body.camera and not self.fits_model(shot)
        serials = {serial.lstrip("0") for serial in (shot.serial, self.body.serial) if serial}
        return not other_model and len(serials) < 2


def describe_profile(checkpoint: Checkpoint) -> Profile:
    if checkpoint.kind != "profile":
        raise ModelError(checkpoint.path, "is a base model, not a camera profile. Use it with --model.")
    try:
        facts = migrated(checkpoint).facts
        return Profile(
            checkpoint.path,
            Shot(**facts["camera"]),
            checkpoint.network_name,
            datetime.fromisoformat(facts["created"]),
            float(facts["gain"]),
            tuple(Coverage(**entry | {"noise": Noise(**entry["noise"])}) for entry in facts["coverage"]),
            tuple(facts["kept"]),
            facts["base"],
            checkpoint.lineage,
            facts["yields_to"] and datetime.fromisoformat(facts["yields_to"]),
        )
    except (KeyError, TypeError, ValueError) as error:
        raise ModelError(checkpoint.path, NOT_A_MODEL) from error


def dark_patterns(checkpoint: Checkpoint) -> list[DarkPattern]:
    """Of a checkpoint that was read whole."""
    try:
        patterns = [
            DarkPattern(
                facts["iso"],
                facts["seconds"],
                Noise(**facts["noise"]),
                (facts["shape"][0], facts["shape"][1]),
                **{part: checkpoint.extras[f"dark.{n}.{part}"] for part in PATTERN_ARRAYS},
                span=facts["span"],
                margin=facts["margin"],
                setting=facts.get("setting"),
                unit=facts.get("unit", 1.0),
            )
            for n, facts in enumerate(migrated(checkpoint).facts["dark_patterns"])
        ]
    except (LookupError, TypeError) as error:
        raise ModelError(checkpoint.path, NOT_A_MODEL) from error
    if not all(pattern.is_sound for pattern in patterns):
        raise ModelError(checkpoint.path, DAMAGED)
    return patterns


def as_checkpoint(profile: Profile, network: Checkpoint, patterns: list[DarkPattern]) -> Checkpoint:
    body = profile.body
    facts = {
        "camera": {"make": body.make, "model": body.model, "serial": body.serial},
        "created": profile.created.isoformat(),
        "led": __version__,
        "gain": round(profile.gain, 3),
        "coverage": [asdict(covered) for covered in profile.coverage],
        "kept": profile.kept,
        "base": profile.base,
        "yields_to": profile.yields_to and profile.yields_to.isoformat(),
        "dark_patterns": [
            {
                name: getattr(p, name)
                for name in ("iso", "seconds", "shape", "span", "margin", "setting", "unit")
            }
            | {"noise": asdict(p.noise)}
            for p in patterns
        ],
    }
    arrays = {f"dark.{n}.{part}": getattr(p, part) for n, p in enumerate(patterns) for part in PATTERN_ARRAYS}
    return replace(
        network, kind="profile", facts=network.licence | facts, extras=arrays, version=FORMAT_VERSION
    )
