"""Which shots a calibration still needs, and the one thing to do next."""

from collections import Counter
from collections.abc import Sequence

from ledcli.capture.darks import DarkFrame
from ledcli.capture.dial import ISOS, LOWEST_USUAL_ISO, SHUTTER_SPEEDS, nearest, shutter_text, stops_between
from ledcli.capture.findings import Finding
from ledcli.capture.report import Pair, PlannedShot
from ledcli.capture.summary import FrameSummary

DEFAULT_RATIOS = (100.0, 200.0, 300.0)
LOW_ISO, HIGH_ISO = 400, 3200
SAME_RATIO_STOPS = 0.3  # a dial's thirds miss a ratio by up to a sixth of a stop
DISTINCT_ISO_STOPS = 0.9
SAME_ISO_STOPS = 0.2
DARKS_PER_ISO = 2  # one to learn from, and one to prove it on


def missing_shots(
    pairs: Sequence[Pair], reference: FrameSummary | None, ratios: Sequence[float], isos: Sequence[int] = ()
) -> list[PlannedShot]:
    """Each ratio needs a pair at each of `isos`, or else at a low ISO and at a high one."""
    low, high = _iso_settings([pair for pair in pairs if _planned_ratio(pair, ratios)])
    missing = []
    for ratio in ratios:
        taken = [pair.noisy.shot.iso for pair in pairs if _planned_ratio(pair, ratios) == ratio]
        known = [iso for iso in taken if iso]
        if not known:
            wanted = [*(isos or (low, high))][len(taken) :]
        elif isos:
            wanted = [
                iso for iso in isos if all(stops_between(iso, other) > SAME_ISO_STOPS for other in known)
            ]
        elif stops_between(min(known), max(known)) < DISTINCT_ISO_STOPS:
            wanted = [max(low, high, key=lambda iso: stops_between(iso, known[0]))]
        else:
            wanted = []
        missing += [_settings(ratio, iso, reference, exactly=bool(isos)) for iso in wanted]
    return missing


def missing_darks(darks: Sequence[DarkFrame], isos: Sequence[int]) -> dict[int, int]:
    """How many lens-cap frames each of `isos` lacks, or else each ISO that has been begun."""
    taken = Counter(dark.summary.shot.iso for dark in darks)
    wanted = isos or (sorted(iso for iso in taken if iso) if taken else (LOW_ISO, HIGH_ISO))
    return {iso: DARKS_PER_ISO - taken[iso] for iso in wanted if taken[iso] < DARKS_PER_ISO}


def next_dark_step(findings: Sequence[Finding], missing: dict[int, int], calibrate: str) -> str:
    """One instruction, for a shoot without pairs."""
    for finding in findings:
        if finding.severity == "error" or finding.code == "clipped-dark":
            return f"{finding.files[0].name}: {finding.remedy}"
    for iso, frames in missing.items():
        return (
            f"With the lens cap on, shoot {frames} {'frames' if frames > 1 else 'more'} at ISO {iso}, 1/60 s."
        )
    return f"Run: {calibrate}"


def next_step(
    findings: Sequence[Finding],
    missing: Sequence[PlannedShot],
    reference: FrameSummary | None,
    calibrate: str,
) -> str:
    """One instruction. `calibrate` is the command to run when all is done."""
    for finding in findings:
        if finding.severity == "error":
            return f"{finding.files[0].name}: {finding.remedy}"
    if reference is None:
        return "Shoot a reference at ISO 100, exposed well with a shutter of 2 s or longer, and copy it here."
    if not missing:
        return f"Run: {calibrate}"
    shot, name = missing[0], reference.path.name
    if shot.seconds:
        return (
            f"Without moving the camera after {name}, shoot at ISO {shot.iso}, {shutter_text(shot.seconds)}."
        )
    if reference.shot.exposure:
        return f"{name} is too short. Dim the light or stop down, and shoot a reference of 2 s or more."
    return f"These files record no exposure, so no more shots can be planned. Run: {calibrate}"


def _planned_ratio(pair: Pair, ratios: Sequence[float]) -> float | None:
    ratio = nearest(ratios, max(pair.ratio, 1e-6))
    return ratio if stops_between(ratio, max(pair.ratio, 1e-6)) < SAME_RATIO_STOPS else None


def _iso_settings(pairs: Sequence[Pair]) -> tuple[int, int]:
    """The photographer's own two ISOs, as far as the pairs show them, and as a dial has them."""
    isos = sorted({round(nearest(ISOS, pair.noisy.shot.iso)) for pair in pairs if pair.noisy.shot.iso})
    if not isos:
        return LOW_ISO, HIGH_ISO
    if stops_between(isos[0], isos[-1]) >= DISTINCT_ISO_STOPS:
        return isos[0], isos[-1]
    return (isos[0], HIGH_ISO) if isos[0] < HIGH_ISO / 2 else (LOW_ISO, isos[-1])


def _settings(ratio: float, iso: int, reference: FrameSummary | None, exactly: bool) -> PlannedShot:
    exposure = reference.shot.exposure if reference else None
    if exposure:
        # Where the shutter is not quick enough, an ISO up to a stop lower is as good.
        lowest = iso if exactly else max(iso / 2, LOWEST_USUAL_ISO)
        for choice in [iso, *(lower for lower in reversed(ISOS) if lowest <= lower < iso)]:
            ideal = exposure / ratio / choice
            if stops_between(seconds := nearest(SHUTTER_SPEEDS, ideal), ideal) < 0.22:
                return PlannedShot(ratio, choice, seconds)
    return PlannedShot(ratio, iso, None)
