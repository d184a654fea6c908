"""Pairing files as they come off the card, by their settings and their content."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from ledcli.capture.summary import FrameSummary, similarity

SAME_SCENE, SAME_VIEW = 0.4, 0.97
LESS_LIGHT = 1.5  # a noisy frame got at least this many times less light than its reference
VIEWABLE = 0.02  # no noisy frame's highlights are as bright as this at the usual ratios
MAX_REFERENCE_ISO = 800
MAX_RETAKE_RATIO = 20
MAX_CANDIDATES = 3

Reference = list[FrameSummary]  # repeated shots, which are averaged


@dataclass
class Pairing:
    candidates: dict[FrameSummary, list[Reference]] = field(
        default_factory=dict
    )  # by noisy frame, likeliest first
    references: list[Reference] = field(default_factory=list)  # used or not
    orphans: list[FrameSummary] = field(default_factory=list)  # noisy frames without one


def pair_frames(
    summaries: Sequence[FrameSummary], identical: Callable[[FrameSummary, FrameSummary], bool]
) -> Pairing:
    """Give each frame a role. `identical` is asked whether two references line up exactly."""
    timed = all(summary.light for summary in summaries)

    def light(summary: FrameSummary) -> float:
        return (summary.light or 0) if timed else summary.highlights

    def lights(reference: FrameSummary, frame: FrameSummary) -> bool:
        if _is_retake(reference, frame):
            return False
        # Without exposure times, brightness also holds the error of the black level.
        return light(reference) > (LESS_LIGHT if timed else 2) * light(frame)

    leaders: list[Reference] = []  # the frames of each scene that got the most light
    followers: list[FrameSummary] = []
    for frame in sorted(summaries, key=lambda g: (-light(g), _taken(g), g.digest)):
        scenes = [(group, similarity(group[0], frame)) for group in leaders]
        if any(match > SAME_SCENE and lights(group[0], frame) for group, match in scenes):
            followers.append(frame)
            continue
        twins = (g for g, match in scenes if match > SAME_VIEW and g[0].shot.exposure == frame.shot.exposure)
        if twin := next((g for g in twins if frame.highlights > VIEWABLE and identical(g[0], frame)), None):
            twin.append(frame)
        else:
            leaders.append([frame])

    pairing = Pairing()
    for frame in followers:
        matches = [
            (g, similarity(g[0], frame)) for g in leaders if _can_serve(g[0], frame) and lights(g[0], frame)
        ]
        best = max((match for _, match in matches), default=0)
        if best > SAME_SCENE:
            close = [group for group, match in matches if match > 0.85 * best]
            close.sort(key=lambda group: (not group[0].is_well_exposed, min(_apart(r, frame) for r in group)))
            pairing.candidates[frame] = close[:MAX_CANDIDATES]
        else:
            pairing.orphans.append(frame)
    used = {group[0] for groups in pairing.candidates.values() for group in groups}
    usual_iso = max([MAX_REFERENCE_ISO, *(reference.shot.iso or 0 for reference in used)])
    lowest_noisy_iso = min((frame.shot.iso for frame in pairing.candidates if frame.shot.iso), default=None)
    for group in leaders:
        first, iso = group[0], group[0].shot.iso or 0
        settings_fit = iso <= usual_iso and (iso != lowest_noisy_iso or first.highlights > 10 * VIEWABLE)
        if first in used or (first.highlights > VIEWABLE and settings_fit):
            pairing.references.append(group)
        else:
            pairing.orphans += group
    pairing.references.sort(key=lambda group: (_taken(group[-1]), group[-1].path))
    return pairing


def _is_retake(brighter: FrameSummary, darker: FrameSummary) -> bool:
    """Whether the two are tries at one reference: both viewable, at one low ISO and a few stops apart."""
    first, second = brighter.shot, darker.shot
    if not (first.exposure and second.exposure and first.iso and first.iso == second.iso):
        return False
    close = first.exposure < MAX_RETAKE_RATIO * second.exposure
    return close and first.iso < MAX_REFERENCE_ISO and darker.highlights > VIEWABLE


def _can_serve(reference: FrameSummary, frame: FrameSummary) -> bool:
    """A dark frame is a bad reference only if its partner is far darker; else both are noisy frames."""
    exposures = reference.shot.exposure, frame.shot.exposure
    ratio = exposures[0] / exposures[1] if exposures[0] and exposures[1] else 0
    return reference.highlights > VIEWABLE or ratio > 30


def _taken(summary: FrameSummary) -> datetime:
    return summary.shot.taken or datetime.min


def _apart(reference: FrameSummary, frame: FrameSummary) -> float:
    """Seconds between the two, counted double where the reference came second."""
    seconds = (_taken(frame) - _taken(reference)).total_seconds()
    return max(seconds, -2 * seconds)
