"""Sorting a shoot's files into those worth checking and those that are not."""

from collections.abc import Sequence
from pathlib import Path

from ledcli.capture import set_checks
from ledcli.capture.findings import Finding, Severity
from ledcli.capture.pairing import Pairing
from ledcli.capture.summary import FrameSummary
from ledcli.errors import FileError
from ledcli.raw.discover import LinkedFolder


def screen(
    read: Sequence[FrameSummary | FileError], by_content: bool
) -> tuple[list[FrameSummary], list[Finding]]:
    """The files worth pairing, and why the others are not."""
    summaries = [summary for summary in read if isinstance(summary, FrameSummary)]
    findings = [unreadable(error) for error in read if isinstance(error, FileError)]
    findings += set_checks.find_strangers(summaries)
    if by_content:  # in subfolders, copying a reference is the way to share it
        findings += set_checks.find_duplicates(summaries)
    excluded = {finding.files[0] for finding in findings}
    return [summary for summary in summaries if summary.path not in excluded], findings


def unreadable(error: FileError) -> Finding:
    cause, _, remedy = error.problem.partition(". ")
    subject = "There is" if cause.startswith("no ") else "It"
    severity: Severity = "warning" if isinstance(error, LinkedFolder) else "error"
    return Finding("unreadable", severity, (error.path,), f"{subject} {cause}.", remedy)


def as_stated(stated: dict[Path, list[Path]], summaries: Sequence[FrameSummary]) -> Pairing:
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


def copies_as_pairs(pairing: Pairing) -> list[Finding]:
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
