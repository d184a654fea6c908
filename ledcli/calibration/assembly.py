"""Putting a profile together from what a search kept, and from what an earlier profile does better."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

from ledcli.calibration.rivals import Rivalry, compare
from ledcli.calibration.search import Candidate, Search
from ledcli.model.checkpoint import Checkpoint, load_checkpoint
from ledcli.model.networks import network_to_checkpoint
from ledcli.profiles.folder import best_profile, list_profiles, preferred_names
from ledcli.profiles.profile import DARK_PATTERN, Coverage, Profile, as_checkpoint
from ledcli.raw.shot import Shot
from ledcli.sensor.dark import DarkPattern


@dataclass(frozen=True, eq=False)
class Assembly:
    checkpoint: Checkpoint
    best: Candidate
    inherited: tuple[str, ...] = ()  # what it keeps of the profile that it replaces, in words
    outdone_by: str | None = None  # the profile that this camera's photos go on using


def assemble(
    search: Search, start: Checkpoint, base: str | None, shot: Shot, target: Path, installed: bool
) -> Assembly:
    """`base` names `start` if that is shipped. A profile that is `installed` must not make photos worse."""
    others = (
        [p for p in list_profiles()[0] if p.may_be_body(shot) and p.fits_sensor(shot)] if installed else []
    )
    best = search.best
    network = network_to_checkpoint(best.network.fold(), "profile", start.domain, start.licence)
    parts = [(iso, iso in search.with_pattern) for iso in search.shoot]
    earlier: list[tuple[Coverage, DarkPattern]] = []
    inherited: tuple[str, ...] = ()
    if replaced := next((other for other in others if target.exists() and other.path.samefile(target)), None):
        rivalry = compare(search, best, replaced, replaced.path)
        best, earlier, inherited = rivalry.combined, rivalry.patterns, _in_words(rivalry)
        parts = [(iso, kept) for iso, kept in parts if iso not in rivalry.beaten]
        if rivalry.network:
            network, base = load_checkpoint(replaced.path), replaced.base
    gains = {iso: score - search.base.scores.by_iso[iso] for iso, score in best.scores.by_iso.items()}
    coverage = [
        Coverage(
            iso.group.iso, iso.group.noise, kept, len(iso.group.pairs), len(iso.group.darks), gains.get(iso)
        )
        for iso, kept in parts
    ]
    patterns = [iso.pattern for iso, kept in parts if kept] + [pattern for _, pattern in earlier]
    profile = Profile(
        target,
        shot,
        network.network_name,
        datetime.now(UTC),
        best.scores.mean - search.base.scores.mean,
        (*coverage, *(entry for entry, _ in earlier)),
        (*([DARK_PATTERN] if patterns else []), *best.stages),
        base,
    )

    # An untuned profile serves either size, and so meets its rival in the default one.
    fast, preferred = profile.is_tuned and profile.is_fast, preferred_names()
    others = [other for other in others if other is not replaced]
    rival = best_profile(others, shot, fast, preferred)
    if rival and compare(search, best, rival, rival.network_path(fast)).is_better:
        profile = replace(profile, yields_to=rival.created)
    chosen = best_profile([*others, profile], shot, fast, preferred)
    outdone_by = chosen.name if chosen and chosen is not profile else None
    return Assembly(as_checkpoint(profile, network, patterns), best, inherited, outdone_by)


def _in_words(rivalry: Rivalry) -> tuple[str, ...]:
    patterns = (
        f"dark pattern at ISO {entry.iso}" if entry.iso else "dark pattern" for entry, _ in rivalry.patterns
    )
    return *dict.fromkeys(patterns), *(["tuned network"] if rivalry.network else [])
