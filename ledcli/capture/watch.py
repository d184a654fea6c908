"""Following a folder while it is being filled."""

import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from ledcli.capture.checker import Checker
from ledcli.capture.listing import Listing
from ledcli.capture.report import CaptureReport
from ledcli.polling import PATIENCE, POLL_SECONDS, Version, version_of


def follow(
    checker: Checker, wait: Callable[[float], None] = time.sleep
) -> Iterator[tuple[list[Path], CaptureReport]]:
    """Yield the files that have arrived and a new report, at the start and after every change."""
    unchanged_for: dict[Version, int] = {}
    reported: set[Version] | None = None
    while True:
        listing = checker.listing()
        start = PATIENCE - 2 if reported is None else 0  # what is there at the start has mostly been for long
        unchanged_for = {
            v: unchanged_for.get(v, start - 1) + 1 for v in map(version_of, listing.files + listing.darks)
        }
        settled = {
            version
            for version, polls in unchanged_for.items()
            if polls >= PATIENCE or (polls and checker.can_read(version[0]))
        }
        arrived = sorted(path for path, *_ in settled - (reported or set()))
        at_rest = len(settled) == len(unchanged_for)  # a file that is being replaced has not gone
        if settled != reported and (arrived or at_rest):
            yield arrived, checker.check(listing=_only(listing, {path for path, *_ in settled}))
            reported = settled
        wait(POLL_SECONDS)


def _only(listing: Listing, paths: set[Path]) -> Listing:
    files, darks = ([path for path in own if path in paths] for own in (listing.files, listing.darks))
    return replace(listing, files=files, darks=darks)
