"""Judging one pair."""

import math
from collections.abc import Iterator, Sequence

from ledcli.capture.dial import APERTURES, nearest, shutter_text, stops_between
from ledcli.capture.findings import Finding, Severity, place_of
from ledcli.capture.measure import Measurement
from ledcli.capture.pairing import SAME_SCENE
from ledcli.capture.report import RATIO_TOLERANCE, Pair
from ledcli.capture.summary import DARK_HIGHLIGHTS, MUCH_BLOWN, FrameSummary, similarity

SHIFT_WARNING, SHIFT_ERROR = 0.35, 0.7  # sensor pixels
MOVED_ERROR = 0.015  # share of the frame
LIGHT_ERROR, COLOUR_CHANGE = 1.45, 0.2
FLICKER_WARNING, FLICKER_ERROR = 0.03, 0.08
BLOWN_ERROR = 0.6
MIN_REFERENCE_SNR, NOISY_ISO = 14, 1600


def check_pair(pair: Pair) -> list[Finding]:
    """A mistake distorts the measurements that come after it, so only the first error is reported."""
    warnings = []
    for check in (_roles, _scene, _aperture, _tripod, _contrast, _flicker, _subject, _light):
        if (finding := check(pair)) and finding.severity == "error":
            return [finding]
        warnings += [finding] if finding else []
    return warnings or list(_reference_noise(pair))


def check_reference(references: Sequence[FrameSummary]) -> Iterator[Finding]:
    """What shows in a reference before any noisy frame is shot."""
    first, files = references[0], tuple(reference.path for reference in references)
    if first.blown > MUCH_BLOWN:
        severity: Severity = "error" if first.blown > BLOWN_ERROR else "warning"
        problem = f"{first.blown:.0%} of the reference is blown, and is left out."
        yield Finding("blown-reference", severity, files, problem, "Replace it with a shorter exposure.")
    elif first.highlights < DARK_HIGHLIGHTS:
        stops = math.log2(0.5 / max(first.highlights, 1e-3))
        problem = f"The reference is dark: its highlights reach {first.highlights:.1%} of white."
        remedy = f"Replace it with one exposed about {stops:.0f} stops longer."
        yield Finding("dark-reference", "warning", files, problem, remedy)
    if first.shot.iso and first.shot.iso / len(references) >= NOISY_ISO:
        problem = f"The reference was shot at ISO {first.shot.iso}, so it is noisy itself."
        yield Finding("noisy-reference", "warning", files, problem, "Replace it with one at the lowest ISO.")


def has_shifted(measured: Measurement) -> bool:
    return measured.shift.distance > max(SHIFT_WARNING, 2 * measured.shift.error)


def _finding(pair: Pair, code: str, is_error: bool, problem: str, remedy: str) -> Finding:
    return Finding(
        code, "error" if is_error else "warning", (pair.noisy.path, pair.reference.path), problem, remedy
    )


def _roles(pair: Pair) -> Finding | None:
    measured, name = pair.measured, pair.reference.path.name
    if pair.true_ratio < 0.6:
        problem = f"The noisy frame is {1 / pair.true_ratio:.3g} times brighter than its reference {name}."
    elif pair.true_ratio < 1.5 and measured.roughness > 1.25:
        problem = f"The noisy frame is {measured.roughness:.1f} times cleaner than its reference {name}."
    else:
        return None
    return _finding(pair, "swapped-roles", True, problem, "Exchange the two.")


def _scene(pair: Pair) -> Finding | None:
    first = pair.reference
    for reference in pair.references:
        if similarity(reference, pair.noisy) < SAME_SCENE / 2:
            problem = f"No scene can be made out that this frame shares with {reference.path.name}."
        elif not math.isclose(reference.mean, first.mean, rel_tol=0.1):
            problem = f"Its references {first.path.name} and {reference.path.name} differ in exposure."
        else:
            continue
        return _finding(pair, "other-scene", True, problem, "Check that they belong together.")
    return None


def _contrast(pair: Pair) -> Finding | None:
    if not pair.is_plain:
        return None
    problem = "The scene shows too faintly to measure the ratio or the alignment."
    return _finding(pair, "plain-scene", True, problem, "Replace both frames, with a scene of more contrast.")


def _aperture(pair: Pair) -> Finding | None:
    noisy, reference = pair.noisy.shot.aperture, pair.reference.shot.aperture
    if not (noisy and reference) or 2 * stops_between(noisy, reference) < 0.15:
        return None
    noisy, reference = nearest(APERTURES, noisy), nearest(APERTURES, reference)
    problem = (
        f"Shot at f/{noisy:.3g}, but {pair.reference.path.name} at f/{reference:.3g}, so the blur differs."
    )
    return _finding(
        pair, "aperture-changed", True, problem, f"Replace it with one at f/{reference:.3g}, in manual mode."
    )


def _tripod(pair: Pair) -> Finding | None:
    if not has_shifted(pair.measured):
        return None
    shift = pair.measured.shift
    sideways = math.hypot(shift.x, shift.y) > 0.7 * shift.distance
    how = f"{shift.x:+.1f} across, {shift.y:+.1f} down" if sideways else "turned, zoomed or refocused"
    problem = f"The picture moved {shift.distance:.1f} pixels ({how}) from {pair.reference.path.name}."
    remedy = "Replace both frames, shot with a remote, fixed focus and stabilisation off."
    return _finding(pair, "tripod-moved", shift.distance > SHIFT_ERROR, problem, remedy)


def _flicker(pair: Pair) -> Finding | None:
    if (depth := pair.measured.flicker) < FLICKER_WARNING:
        return None
    problem = f"Horizontal bands change the light by {depth:.0%}: a lamp flickers."
    remedy = "Replace both frames, shot under daylight or a flicker-free lamp."
    return _finding(pair, "flicker", depth > FLICKER_ERROR, problem, remedy)


def _subject(pair: Pair) -> Finding | None:
    moved = pair.measured.moved
    if not moved.any():
        return None
    where = place_of(moved)
    problem = f"{moved.mean():.1%} of the scene, around the {where}, differs from {pair.reference.path.name}."
    remedy = "Replace both frames, shot with nothing moving and no changing shadows."
    return _finding(pair, "subject-moved", moved.mean() > MOVED_ERROR, problem, remedy)


def _light(pair: Pair) -> Finding | None:
    measured, stated, shot = pair.measured, pair.stated_ratio, pair.noisy.shot
    remedy = "Replace both frames, shot under steady light."
    if stated and shot.seconds:
        change = max(measured.ratio / stated, stated / measured.ratio) / (1 + 2 * measured.ratio_error)
        if change > RATIO_TOLERANCE:
            problem = (
                f"At ISO {shot.iso}, {shutter_text(shot.seconds)} it should be {stated:.0f} times darker "
                f"than {pair.reference.path.name}, but it is {measured.ratio:.0f} times: the light changed."
            )
            return _finding(pair, "light-changed", change > LIGHT_ERROR, problem, remedy)
    if measured.colour_change > COLOUR_CHANGE:
        problem = (
            f"The light's colour differs by {measured.colour_change:.0%} from {pair.reference.path.name}."
        )
        return _finding(pair, "light-changed", False, problem, remedy)
    return None


def _reference_noise(pair: Pair) -> Iterator[Finding]:
    if (snr := pair.measured.reference_snr) < MIN_REFERENCE_SNR:
        problem = f"The reference is noisy itself: its signal is only {snr:.0f} times its noise."
        remedy = "Shoot it brighter at the lowest ISO, or several times over: repeats are averaged."
        yield Finding("noisy-reference", "warning", tuple(r.path for r in pair.references), problem, remedy)
