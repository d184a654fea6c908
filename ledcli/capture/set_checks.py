"""Judging the files of a shoot against each other."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from ledcli.capture.dial import stops_between
from ledcli.capture.findings import Finding
from ledcli.capture.plan import DISTINCT_ISO_STOPS
from ledcli.capture.report import Pair
from ledcli.capture.summary import FrameSummary


def find_strangers(summaries: Sequence[FrameSummary]) -> Iterator[Finding]:
    """Files from another camera, body or frame size than most. A tie goes to the brightest frame."""
    counts = Counter(summary.identity for summary in summaries)
    usual = max(summaries, key=lambda summary: (counts[summary.identity], summary.mean), default=None)
    for summary in summaries:
        if usual and summary.identity != usual.identity:
            own, rest = next(
                names for names in zip(_descriptions(summary), _descriptions(usual)) if names[0] != names[1]
            )
            problem = f"It is from {own}, but the rest are from {rest}."
            remedy = "Remove it, and reshoot it with the same camera and image size as the rest."
            yield Finding("other-camera", "error", (summary.path,), problem, remedy)


def _descriptions(summary: FrameSummary) -> tuple[str, ...]:
    height, width, layout = summary.sensor
    camera, serial = summary.shot.camera, summary.shot.serial
    return (
        f"the camera {camera}" if camera else "an unnamed camera",
        f"body number {serial}" if serial else "a body without a number",
        f"a {width}x{height} {layout.kind} sensor",
        f"a {width}x{height} {layout.pattern} sensor",
    )


def find_duplicates(summaries: Sequence[FrameSummary]) -> Iterator[Finding]:
    """Copies of another file. The one with the shortest name counts as the original."""
    originals: dict[str, FrameSummary] = {}
    for summary in sorted(summaries, key=lambda summary: (len(summary.path.name), summary.path)):
        if (original := originals.setdefault(summary.digest, summary)) is not summary:
            problem = f"It has the same pixels as {original.path.name}, and is left out."
            yield Finding("duplicate", "warning", (summary.path, original.path), problem, "Remove the copy.")


def check_iso_spread(pairs: Sequence[Pair]) -> Iterator[Finding]:
    """Noise grows with ISO along a line, and a line needs two points (paper, section 6)."""
    known = [pair for pair in pairs if pair.noisy.shot.iso]
    by_ratio = defaultdict(list)
    for pair in known:
        by_ratio[pair.ratio].append(pair)
    groups = {"All noisy frames": known}
    if not _one_iso(known):
        groups = {f"The frames at ratio {ratio:g}": group for ratio, group in by_ratio.items()}
    for name, group in groups.items():
        if _one_iso(group):
            problem = f"{name} are at about ISO {group[0].noisy.shot.iso}, which shows the noise at no other."
            remedy = "Shoot each ratio once at a low ISO and once at a high one."
            yield Finding("one-iso", "warning", tuple(pair.noisy.path for pair in group), problem, remedy)


def _one_iso(pairs: Sequence[Pair]) -> bool:
    isos = [pair.noisy.shot.iso or 1 for pair in pairs]
    return len(isos) > 1 and stops_between(min(isos), max(isos)) < DISTINCT_ISO_STOPS


def missing_reference(frame: FrameSummary) -> Finding:
    problem = "No well-exposed frame of its scene goes with it."
    remedy = "Copy its reference here, or remove it and reshoot the pair. Lens-cap frames go in darks/."
    return Finding("missing-reference", "error", (frame.path,), problem, remedy)


def unused_reference(frame: FrameSummary) -> Finding:
    problem = "This reference has no noisy frame."
    return Finding(
        "unused-reference", "info", (frame.path,), problem, "Shoot one of its scene, or remove it."
    )
