"""Checking a shoot, from its files to a report."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ledcli.bare.description import Sensor, SensorLike, load_sensor
from ledcli.capture import set_checks
from ledcli.capture.darks import DarkFrame, check_darks, measure_dark
from ledcli.capture.findings import Finding
from ledcli.capture.listing import DEFAULT_PAIRS, Listing, read_listing
from ledcli.capture.measure import Measurement, measure
from ledcli.capture.pair import load_pair
from ledcli.capture.pair_checks import check_pair, check_reference, has_shifted
from ledcli.capture.pairing import Pairing, Reference, pair_frames
from ledcli.capture.plan import DEFAULT_RATIOS, missing_darks, missing_shots, next_dark_step, next_step
from ledcli.capture.report import CaptureReport, Pair
from ledcli.capture.retakes import without_retaken
from ledcli.capture.screening import as_stated, copies_as_pairs, screen, unreadable
from ledcli.capture.summary import FrameSummary, summarize
from ledcli.errors import FileError, LedError
from ledcli.inputs import read_raw
from ledcli.polling import Version, version_of
from ledcli.raw.frame import Frame
from ledcli.shell import command
from ledcli.work import Progress, cores, counted, in_threads, silent

MAX_PAIRS_AT_ONCE = 3  # each takes about 0.5 GB at 24 MP
DECODED_BYTES = 600_000_000  # decoding is most of the work, so this many bytes are kept for measuring
SEVERITIES = "error", "warning", "info"


class Checker:
    """Checks a folder or pair list, and remembers its measurements for as long as the files stay the same."""

    def __init__(
        self,
        source: Path,
        ratios: Sequence[float] = DEFAULT_RATIOS,
        isos: Sequence[int] = (),
        darks: Path | None = None,
        sensor: SensorLike = None,
    ) -> None:
        if not ratios or not all(1 <= ratio <= 1e5 for ratio in ratios):
            raise LedError("Ratios must be numbers of 1 or more, such as 100,200,300.")
        if not all(25 <= iso <= 1e7 for iso in isos):
            raise LedError("ISOs must be whole numbers of 25 or more, such as 800,6400.")
        self.source, self.ratios, self.isos, self._dark_folder = (
            source,
            sorted(set(ratios)),
            sorted(set(isos)),
            darks,
        )
        self._given, self._sensor = sensor, load_sensor(sensor)
        self._darks: dict[FrameSummary, DarkFrame] = {}
        self._summaries: dict[tuple[Version, Sensor | None], FrameSummary | FileError] = {}
        self._measurements: dict[tuple[FrameSummary, ...], Measurement] = {}
        self._decoded: dict[FrameSummary, Frame] = {}

    def listing(self) -> Listing:
        return read_listing(self.source, self._dark_folder, self._sensor is not None)

    def check(self, progress: Progress = silent, listing: Listing | None = None) -> CaptureReport:
        listing = listing or self.listing()
        files, dark_files = listing.files + listing.darks, listing.darks
        summaries, findings = screen(self._read_all(files, progress), by_content=listing.stated is None)
        findings += map(unreadable, listing.problems)
        capped = [summary for summary in summaries if summary.path in dark_files]
        summaries = [summary for summary in summaries if summary.path not in dark_files]
        if listing.stated is None:
            pairing = pair_frames(summaries, self._identical)
        else:
            pairing = as_stated(listing.stated, summaries)
            findings += copies_as_pairs(pairing)
        darks_only = bool(self._dark_folder) and not listing.files
        if not pairing.references and listing.stated is None and self._are_lens_cap_frames(pairing.orphans):
            capped, dark_files, pairing, darks_only = capped + pairing.orphans, files, Pairing(), True
        darks, faults = self._sound_darks(capped)
        work = in_threads(self._best_pair, pairing.candidates.items(), min(cores(), MAX_PAIRS_AT_ONCE))
        pairs = list(counted(work, len(pairing.candidates), "Checking pairs", progress))
        self._decoded.clear()
        pairs.sort(key=lambda pair: (pair.ratio, pair.noisy.shot.iso or 0, pair.noisy.path))

        findings += [*faults, *map(set_checks.missing_reference, pairing.orphans)]
        findings += _judge(pairs, pairing.references, shooting=listing.stated is None)
        pairs, findings = without_retaken(pairs, pairing.orphans, findings)
        findings += set_checks.check_iso_spread(pairs)
        findings.sort(key=lambda finding: (SEVERITIES.index(finding.severity), finding.files))
        if darks_only:
            in_vain = any(finding.code == "clipped-dark" for finding in faults)
            wanted = {} if in_vain else missing_darks(darks, self.isos)
            step = next_dark_step(findings, wanted, self._calibrate_command(capped[0] if capped else None))
            return CaptureReport(self.source, [], findings, None, [], step, darks, dark_files, wanted, True)
        spoiled = {finding.files[0] for finding in findings if finding.severity == "error"}
        latest = next((g[-1] for g in reversed(pairing.references) if g[0].path not in spoiled), None)
        sound = [pair for pair in pairs if pair.noisy.path not in spoiled]
        missing = missing_shots(sound, latest, self.ratios, self.isos)
        step = next_step(findings, missing, latest, self._calibrate_command(latest))
        return CaptureReport(
            self.source, pairs, findings, latest, missing, step, darks, dark_files, {}, False
        )

    def _sound_darks(self, frames: Sequence[FrameSummary]) -> tuple[list[DarkFrame], list[Finding]]:
        frames = list({frame.digest: frame for frame in frames}.values())
        new = [frame for frame in frames if frame not in self._darks]
        self._darks |= zip(new, in_threads(lambda frame: measure_dark(frame, self._read(frame)), new, 2))
        findings = list(check_darks([self._darks[frame] for frame in frames]))
        faulty = {finding.files[0] for finding in findings}
        return [self._darks[frame] for frame in frames if frame.path not in faulty], findings

    def _are_lens_cap_frames(self, frames: Sequence[FrameSummary]) -> bool:
        """Whether most show no light. A noisy frame that lacks its reference shows some, however faint."""
        return 2 * len(self._sound_darks(frames)[0]) > len(frames)

    def can_read(self, path: Path) -> bool:
        return isinstance(self._summary(path, self._sensor), FrameSummary)

    def _read_all(self, files: list[Path], progress: Progress) -> list[FrameSummary | FileError]:
        """Files that give no black level must share one, and the darkest of them comes nearest to it."""

        def read(sensor: Sensor | None) -> list[FrameSummary | FileError]:
            work = in_threads(lambda path: self._summary(path, sensor), files)
            return list(counted(work, len(files), "Reading files", progress))

        summaries = read(self._sensor)
        blacks = [s.darkest for s in summaries if isinstance(s, FrameSummary) and s.darkest is not None]
        return read(replace(self._sensor or Sensor(), black=min(blacks))) if blacks else summaries

    def _summary(self, path: Path, sensor: Sensor | None) -> FrameSummary | FileError:
        if (key := (version_of(path), sensor)) not in self._summaries:
            try:
                frame = read_raw(path, sensor)
                self._summaries[key] = summary = summarize(frame, sensor)
                if frame.knows_black and (len(self._decoded) + 1) * frame.mosaic.nbytes < DECODED_BYTES:
                    self._decoded[summary] = frame
            except FileError as error:
                self._summaries[key] = FileError(path, error.problem)  # without the traceback's arrays
        return self._summaries[key]

    def _measure(self, noisy: FrameSummary, references: Reference) -> Measurement:
        if (key := (noisy, *references)) not in self._measurements:
            self._measurements[key] = measure(load_pair(noisy, references, self._read))
        return self._measurements[key]

    def _read(self, summary: FrameSummary) -> Frame:
        return self._decoded.pop(summary, None) or summary.read()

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
        darks = ("--darks", self._dark_folder) if self._dark_folder else ()
        sensor = ("--sensor", self._given) if isinstance(self._given, str | os.PathLike) else ()
        pairs = () if darks and self.source == DEFAULT_PAIRS else (self.source,)
        return command("led", "calibrate", *pairs, *darks, *sensor, "--camera", name)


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
    return list({(finding.code, finding.files): finding for finding in findings}.values())
