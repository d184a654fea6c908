"""A pair that went wrong is forgiven once the same shot has been taken well."""

from collections.abc import Sequence

from ledcli.capture.dial import stops_between
from ledcli.capture.findings import Finding
from ledcli.capture.plan import DISTINCT_ISO_STOPS, SAME_RATIO_STOPS
from ledcli.capture.report import Pair
from ledcli.capture.summary import FrameSummary


def without_retaken(
    pairs: Sequence[Pair], orphans: Sequence[FrameSummary], findings: Sequence[Finding]
) -> tuple[list[Pair], list[Finding]]:
    """Leaves out each spoiled shot that has a good retake, and says so in place of its findings."""
    spoiled = {finding.files[0] for finding in findings if finding.severity == "error"}
    good = [pair for pair in pairs if spoiled.isdisjoint(frame.path for frame in pair.frames)]
    shots = [(pair.noisy, pair.stated_ratio) for pair in pairs if pair not in good]
    retakes = {}
    for frame, ratio in [*shots, *((orphan, None) for orphan in orphans)]:
        if retake := next((pair.noisy for pair in good if _repeats(pair, frame, ratio)), None):
            retakes[frame.path] = retake.path
    kept = [pair for pair in pairs if pair.noisy.path not in retakes]
    gone = {frame.path for pair in pairs for frame in pair.frames} | retakes.keys()
    gone -= {frame.path for pair in kept for frame in pair.frames}
    notes = (
        Finding(
            "retaken",
            "info",
            files,
            f"It is left out, as {files[1].name} repeats it well.",
            "You may remove it.",
        )
        for files in retakes.items()
    )
    return kept, [*(finding for finding in findings if finding.files[0] not in gone), *notes]


def _repeats(pair: Pair, frame: FrameSummary, ratio: float | None) -> bool:
    """Whether `pair` was shot after `frame`, at its ISO and its `ratio`; without one, its shutter speed."""
    first, second = frame.shot, pair.noisy.shot
    if not (first.taken and second.taken and first.iso and second.iso and first.seconds and second.seconds):
        return False
    wanted, taken = (ratio, pair.ratio) if ratio else (first.iso * first.seconds, second.iso * second.seconds)
    same_iso = stops_between(first.iso, second.iso) < DISTINCT_ISO_STOPS
    return (
        second.taken > first.taken and same_iso and stops_between(wanted, max(taken, 1e-6)) < SAME_RATIO_STOPS
    )
