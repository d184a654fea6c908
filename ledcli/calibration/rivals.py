"""Comparing a new calibration with an earlier profile of the same body, on the new held-back frames."""

from dataclasses import dataclass
from pathlib import Path

from ledcli.calibration.search import Candidate, Search
from ledcli.calibration.shoot_data import IsoData
from ledcli.model.checkpoint import load_checkpoint
from ledcli.model.networks import checkpoint_to_network
from ledcli.profiles.profile import DARK_PATTERN, Coverage, Profile, dark_patterns
from ledcli.sensor.dark import DarkPattern

# In dB. The held-back frames share their scenes and their hour with the new calibration, which flatters it.
# So a rival that rests on more frames may trail by the first. Any other must lead by the second.
BENEFIT_OF_DOUBT, CLEAR_LEAD = 0.2, 0.1
UNRECORDED_FRAMES = 3  # at each ISO of the shoot that led asks for


@dataclass(frozen=True, eq=False)
class Rivalry:
    """What an earlier profile does better."""

    profile: Profile
    patterns: list[tuple[Coverage, DarkPattern]]  # those that are better, or for which there is no new one
    beaten: list[IsoData]  # the new ISOs whose place they take
    network: bool
    combined: Candidate  # the best parts of both

    @property
    def is_better(self) -> bool:
        """Whether it wins anywhere that both have been tried."""
        return bool(self.beaten) or self.network


def compare(search: Search, best: Candidate, rival: Profile, network_path: Path) -> Rivalry:
    """`best` is the new calibration, and `network_path` the network that `rival` denoises with."""
    covered = [entry for entry in rival.coverage if entry.has_pattern]
    theirs = list(zip(covered, dark_patterns(load_checkpoint(rival.path))))
    scores = search.tried(best.network, best.domain, [pattern for _, pattern in theirs]).scores
    better, beaten = [], []
    for entry, pattern in theirs:
        if iso := next((iso for iso in search.shoot if iso.pattern.is_for_mode_of(pattern)), None):
            # It may have been measured on the very frames that are held back, so it needs more than a score.
            contested = _frames(entry) > iso.group.frames or iso not in search.with_pattern
            lead = scores.by_iso[iso] - best.scores.by_iso[iso]
            if not (contested and _wins(lead, _frames(entry), iso.group.frames)):
                continue
            beaten.append(iso)
        better.append((entry, pattern))
    own = [pattern for pattern in best.patterns if not any(pattern is iso.proved_pattern for iso in beaten)]
    patterns = own + [pattern for _, pattern in better]
    combined = search.tried(best.network, best.domain, patterns, best.stages) if better else best
    if rival.is_tuned and network_path == rival.path:
        checkpoint = load_checkpoint(rival.path)
        stages = tuple(step for step in rival.kept if step != DARK_PATTERN)
        other = search.tried(checkpoint_to_network(checkpoint), checkpoint.domain, patterns, stages)
        frames = sum(map(_frames, rival.coverage)) or 2 * UNRECORDED_FRAMES
        if _wins(
            other.scores.overall - combined.scores.overall,
            frames,
            sum(iso.group.frames for iso in search.shoot),
        ):
            return Rivalry(rival, better, beaten, True, other)
    return Rivalry(rival, better, beaten, False, combined)


def _frames(entry: Coverage) -> int:
    return UNRECORDED_FRAMES if entry.pairs is None else entry.pairs + (entry.darks or 0)


def _wins(lead: float, frames: int, new_frames: int) -> bool:
    return lead > (-BENEFIT_OF_DOUBT if frames > new_frames else CLEAR_LEAD)
