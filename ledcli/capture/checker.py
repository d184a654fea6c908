"""Checking a shoot, from its files to a report."""

import re
from collections.abc import Sequence
from pathlib import Path

from ledcli.capture import set_checks
from ledcli.capture.findings import Finding, Severity
from ledcli.capture.listing import Listing, read_listing
from ledcli.capture.measure import Measurement, measure
from ledcli.capture.pair import load_pair
from ledcli.capture.pair_checks import check_pair, check_reference, has_shifted
from ledcli.capture.pairing import Pairing, Reference, pair_frames
from ledcli.capture.plan import DEFAULT_RATIOS, missing_shots, next_step
from ledcli.capture.report import CaptureReport, Pair
from ledcli.capture.summary import FrameSummary, summarize
from ledcli.errors import FileError, LedError
from ledcli.raw.discover import LinkedFolder
from ledcli.raw.frame import Frame
from ledcli.raw.read import read_raw
from ledcli.shell import command
from ledcli.work import Progress, cores, counted, in_threads, silent

MAX_PAIRS_AT_ONCE = 3  # each takes about 0.5 GB at 24 MP
DECODED_BYTES = 600_000_000  # decoding is most of the work, so this many bytes are kept for measuring
SEVERITIES = "error", "warning", "info"

Version = tuple[Path, int, int]  # a file's path, size and time of change


def version_of(path: Path) -> Version:
    try:
        status = path.stat()
    except OSError:
        return path, -1, -1
    return path, status.st_size, status.st_mtime_ns


class Checker:
    """Checks a folder or pair list, and remembers its measurements for as long as the files stay the same."""

    def __init__(self, source: Path, ratios: Sequence[float] = DEFAULT_RATIOS) -> None:
        if not ratios or not all(1 <= ratio <= 1e5 for ratio in ratios):
            raise LedError("Ratios must be numbers of 1 or more, such as 100,200,300.")
        self.source, self.ratios = source, sorted(set(ratios))
        self._summaries: dict[Version, FrameSummary | FileError] = {}
        self._measurements: dict[tuple[FrameSummary, ...], Measurement] = {}
        self._decoded: dict[Path, Frame] = {}

    def check(self, progress: Progress = silent, listing: Listing | None = None) -> CaptureReport:
        listing = listing or read_listing(self.source)
        read = counted(
            in_threads(self._summary, listing.files), len(listing.files), "Reading files", progress
        )
        summaries, findings = _screen(list(read), by_content=listing.stated is None)
        findings += map(_unreadable, listing.problems)
        if listing.stated is None:
            pairing = pair_frames(summaries, self._identical)
        else:
            pairing = _as_stated(listing.stated, summaries)
            findings += _copies_as_pairs(pairing)
        work = in_threads(self._best_pair, pairing.candidates.items(), min(cores(), MAX_PAIRS_AT_ONCE))
        pairs = list(counted(work, len(pairing.candidates), "Checking pairs", progress))
        self._decoded.clear()
        pairs.sort(key=lambda pair: (pair.ratio, pair.noisy.shot.iso or 0, pair.noisy.path))

        findings += map(set_checks.missing_reference, pairing.orphans)
        findings += _judge(pairs, pairing.references, shooting=listing.stated is None)
        findings.sort(key=lambda finding: (SEVERITIES.index(finding.severity), finding.files))
        spoiled = {finding.files[0] for finding in findings if finding.severity == "error"}
        latest = next((g[-1] for g in reversed(pairing.references) if g[0].path not in spoiled), None)
        missing = missing_shots(
            [pair for pair in pairs if pair.noisy.path not in spoiled], latest, self.ratios
        )
        step = next_step(findings, missing, latest, self._calibrate_command(latest))
        return CaptureReport(self.source, pairs, findings, latest, missing, step)

    def can_read(self, path: Path) -> bool:
        return isinstance(self._summary(path), FrameSummary)

    def _summary(self, path: Path) -> FrameSummary | FileError:
        if (version := version_of(path)) not in self._summaries:
            try:
                frame = read_raw(path)
                self._summaries[version] = summarize(frame)
                if (len(self._decoded) + 1) * frame.mosaic.nbytes < DECODED_BYTES:
                    self._decoded[path] = frame
            except FileError as error:
                self._summaries[version] = FileError(path, error.problem)  # without the traceback's arrays
        return self._summaries[version]

    def _measure(self, noisy: FrameSummary, references: Reference) -> Measurement:
        if (key := (noisy, *references)) not in self._measurements:
            self._measurements[key] = measure(load_pair(noisy.path, [r.path for r in references], self._read))
        return self._measurements[key]

    def _read(self, path: Path) -> Frame:
        return self._decoded.pop(path, None) or read_raw(path)

    def _identical(self, first: FrameSummary, second: FrameSummary) -> bool:
        measured = self._measure(second, [first])
        return abs(measured.ratio - 1) < 0.05 and not has_shifted(measured) and not measured.moved.any()

    def _best_pair(self, item: tuple[FrameSummary, list[Reference]]) -> Pair:
        """Where a scene has several references, the first that fits; else the likeliest."""
        noisy, candidates = item
        tried = []
        for references in candidates:
            tried.append(Pair(noisy, tuple(references), self._measure(noisy, references)))
            if not check_pair(tried[-1]):
                return tried[-1]
        return tried[0]

    def _calibrate_command(self, reference: FrameSummary | None) -> str:
        model = reference.shot.model if reference else None
        name = re.sub(r"\W+", "-", model or "").strip("-").lower() or "my-camera"
        return command("led", "calibrate", self.source, "--camera", name)


def _screen(
    read: Sequence[FrameSummary | FileError], by_content: bool
) -> tuple[list[FrameSummary], list[Finding]]:
    """The files worth pairing, and why the others are not."""
    summaries = [summary for summary in read if isinstance(summary, FrameSummary)]
    findings = [_unreadable(error) for error in read if isinstance(error, FileError)]
    findings += set_checks.find_strangers(summaries)
    if by_content:  # in subfolders, copying a reference is the way to share it
        findings += set_checks.find_duplicates(summaries)
    excluded = {finding.files[0] for finding in findings}
    return [summary for summary in summaries if summary.path not in excluded], findings


def _unreadable(error: FileError) -> Finding:
    cause, _, remedy = error.problem.partition(". ")
    subject = "There is" if cause.startswith("no ") else "It"
    severity: Severity = "warning" if isinstance(error, LinkedFolder) else "error"
    return Finding("unreadable", severity, (error.path,), f"{subject} {cause}.", remedy)


def _as_stated(stated: dict[Path, list[Path]], summaries: Sequence[FrameSummary]) -> Pairing:
    by_path = {summary.path: summary for summary in summaries}
    pairing = Pairing()
    for path, names in stated.items():
        references = [by_path[name] for name in names if name in by_path]
        if path in by_path and not names:
            pairing.orphans.append(by_path[path])
        elif path in by_path and references:
            pairing.candidates[by_path[path]] = [references]
    groups = {groups[0][0]: groups[0] for groups in pairing.candidates.values()}
    pairing.references = [
        groups.get(summary, [summary])
        for summary in summaries
        if summary in groups or summary.path not in stated
    ]
    return pairing


def _copies_as_pairs(pairing: Pairing) -> list[Finding]:
    """Takes out of `pairing` the noisy frames that repeat another, or their own reference."""
    findings = list(set_checks.find_duplicates(list(pairing.candidates)))
    for noisy, (references,) in pairing.candidates.items():
        if noisy.digest == references[0].digest:
            problem = "The noisy frame and its reference have the same pixels."
            files = noisy.path, references[0].path
            findings.append(Finding("duplicate", "error", files, problem, "Replace the one that is a copy."))
    copies = {finding.files[0] for finding in findings}
    pairing.candidates = {
        noisy: rest for noisy, rest in pairing.candidates.items() if noisy.path not in copies
    }
    return findings


def _judge(pairs: Sequence[Pair], references: Sequence[Reference], shooting: bool) -> list[Finding]:
    findings = [finding for pair in pairs for finding in check_pair(pair)]
    swapped = {finding.files[1] for finding in findings if finding.code == "swapped-roles"}
    used = {reference for pair in pairs for reference in pair.references}
    for group in references:
        # The latest reference is only waiting for its noisy frames.
        if group[0] not in used and not (shooting and group is references[-1]):
            findings.append(set_checks.unused_reference(group[0]))
        elif group[0].path not in swapped:
            findings += check_reference(group)
    findings += set_checks.check_iso_spread(pairs)
    return list({(finding.code, finding.files): finding for finding in findings}.values())
