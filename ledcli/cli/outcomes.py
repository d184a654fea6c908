"""Telling what became of a batch's photos: a line for each, then a summary."""

import time
from collections import Counter
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from rich.filesize import decimal

from ledcli.cli.terminal import complain, count, say, show_json

if TYPE_CHECKING:
    from ledcli.denoising.outcome import Outcome

REASONS = {
    "already-done": "already done",
    "low-iso": "with too low an ISO",
    "low-rating": "with too few stars",
    "own-output": "denoised before",
    "left-alone": "named above",
}


class Tally:
    def __init__(self, json: bool, watch: bool, dry_run: bool) -> None:
        self._json, self._watch, self._dry_run = json, watch, dry_run
        self._began = time.monotonic()
        self._outcomes: list[Outcome] = []

    @property
    def failed(self) -> int:
        return self._count("failed")

    def add(self, outcome: Outcome) -> None:
        self._outcomes.append(outcome)
        if not self._json:
            _show(outcome)
        elif self._watch:
            show_json(_as_json(outcome), indent=None)

    def sum_up(self) -> None:
        if self._json and not self._watch:
            totals = {status: self._count(status) for status in ("done", "planned", "skipped", "failed")}
            show_json({"ok": not self.failed, **totals, "files": list(map(_as_json, self._outcomes))})
        elif not self._json and (len(self._outcomes) > 1 or not self.failed):
            done = {o.source for o in self._outcomes if o.status == "done"}  # perhaps once it had its stars
            reasons = Counter(
                str(o.reason) for o in self._outcomes if o.reason != "low-rating" or o.source not in done
            )
            skipped = (f"; skipped {reasons[why]} {words}" for why, words in REASONS.items() if reasons[why])
            say(self._headline(), *skipped, (f"; {self.failed} failed" if self.failed else "", "red"), ".")

    def _headline(self) -> str:
        if self._dry_run:
            size = decimal(sum(outcome.size for outcome in self._outcomes))
            return f"Would denoise {count(self._count('planned'), 'photo')}, into about {size}"
        took = "" if self._watch else f" in {time.monotonic() - self._began:.1f} s"
        return f"Denoised {count(self._count('done'), 'photo')}{took}"

    def _count(self, status: str) -> int:
        return sum(outcome.status == status for outcome in self._outcomes)


def _show(outcome: Outcome) -> None:
    from ledcli.denoising.grain import CLEAN

    for warning in outcome.warnings:
        complain(warning, "warning")
    if outcome.error:
        complain(outcome.error)
    elif outcome.written:
        first, *rest = outcome.written
        also = "".join(f" and {path.name}" for path in rest)
        facts = [outcome.model, outcome.look != CLEAN and outcome.look]
        if outcome.status == "planned":
            facts = [outcome.camera, *facts, f"about {decimal(outcome.size)}"]
        about = ", ".join(str(fact) for fact in facts if fact)
        say(outcome.source, " -> ", (first, "green"), also, (f" ({about})", "dim"))


def _as_json(outcome: Outcome) -> dict[str, Any]:
    return vars(outcome) | {
        "written": list(map(str, outcome.written)),
        "error": outcome.error and str(outcome.error),
        "warnings": list(map(str, outcome.warnings)),
        "look": outcome.look and asdict(outcome.look),
    }
