"""Trying each step of a calibration in turn, and keeping those that help on what was held back."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, replace

import torch

from ledcli.calibration.proof import DenoiseTile, Scores, make_trials, score, tile_denoiser
from ledcli.calibration.shoot_data import IsoData
from ledcli.calibration.tuning import Tuning, run_stage
from ledcli.model.checkpoint import DomainName
from ledcli.model.device import Device
from ledcli.model.repnr import Network
from ledcli.profiles.profile import DARK_PATTERN
from ledcli.sensor.dark import DarkPattern
from ledcli.work import Progress, counted

# In dB. Tuning suits the network to its few scenes a little, and a gain that is no larger may be only that.
LEAST_PATTERN_GAIN, LEAST_TUNING_GAIN, LEAST_STAGE_GAIN = 0.05, 0.1, 0.02
EARLY_STEP = 50  # by then, CSA^T has found most of what it will
HALVINGS = 3  # of a tuning that harms something, before it is given up
STAGE_TITLES = {"CSA^T": "Adjusting to the noise (CSA^T)", "OMNR": "Learning what is unfamiliar (OMNR)"}


@dataclass(frozen=True)
class Step:
    name: str
    gain: float  # dB over the steps before it
    kept: bool
    harms: bool  # whether it gained, but lost at some ratio or on other photos
    stopped: bool = False  # early, for lack of gain


@dataclass(frozen=True, eq=False)
class Candidate:
    network: Network
    domain: DomainName
    patterns: Sequence[DarkPattern]  # measured without what is held back
    scores: Scores
    stages: tuple[str, ...] = ()


class Search:
    """`best` holds the steps that were kept so far, and `with_pattern` the ISOs whose pattern is one."""

    def __init__(
        self, network: Network, domain: DomainName, device: Device, shoot: list[IsoData], tuning: Tuning
    ) -> None:
        self._device, self._tuning, self.shoot = device, tuning, shoot
        self.trials = make_trials(shoot)
        self.base = self.best = self.tried(network, domain, [])
        self.with_pattern: list[IsoData] = []
        self.steps: list[Step] = []

    def tried(
        self,
        network: Network,
        domain: DomainName,
        patterns: Sequence[DarkPattern],
        stages: tuple[str, ...] = (),
    ) -> Candidate:
        scores = score(tile_denoiser(network, patterns, domain, self._device), self.trials)
        return Candidate(network, domain, patterns, scores, stages)

    def denoiser(self, candidate: Candidate) -> DenoiseTile:
        return tile_denoiser(candidate.network, candidate.patterns, candidate.domain, self._device)

    def run(self, seed: int, progress: Progress) -> None:
        if self._tuning.as_published:
            self.steps = self._try_stages(seed, progress)
            return
        gain = self._try_dark_patterns()
        stages = self._try_stages(seed, progress)
        if self.best.stages:  # noise that the base model could not handle may have hidden a pattern's worth
            gain += self._try_dark_patterns()
        self.steps = [Step(DARK_PATTERN, gain, bool(self.with_pattern), False), *stages]

    def _try_dark_patterns(self) -> float:
        """Each ISO's pattern stands or falls by that ISO's own frames. Returns what those that stand gain."""
        start = self.best

        def trial(isos: list[IsoData]) -> Candidate:
            return self.tried(start.network, start.domain, [iso.proved_pattern for iso in isos], start.stages)

        if self.with_pattern == self.shoot:
            return 0.0
        every = trial(self.shoot)
        gains = {iso: every.scores.by_iso[iso] - start.scores.by_iso[iso] for iso in self.shoot}
        kept = [iso for iso in self.shoot if iso in self.with_pattern or gains[iso] > LEAST_PATTERN_GAIN]
        if kept != self.with_pattern:
            self.with_pattern, self.best = kept, every if kept == self.shoot else trial(kept)
        return self.best.scores.mean - start.scores.mean

    def _try_stages(self, seed: int, progress: Progress) -> list[Step]:
        """A stage builds on the one before wherever that gained, as it may mend what that one harmed."""
        start = self.best
        gains: dict[str, float] = {}
        stopped: set[str] = set()
        tiles = [tile for iso in self.shoot for tile in iso.training]
        if self._tuning.as_published:
            tiles = [replace(tile, pattern=None) for tile in tiles]
        chain, base = [start], self.denoiser(self.base)
        for stage in self._tuning.stages:
            # OMNR pays only late in its schedule, so it runs to its end wherever CSA^T found something.
            may_stop = not self._tuning.as_published and stopped == set(gains)
            network, stages = copy.deepcopy(chain[-1].network), (*chain[-1].stages, stage.name)
            losses = run_stage(network, start.domain, tiles, self._tuning, stage, self._device, seed, base)
            for step, _ in enumerate(counted(losses, stage.steps, STAGE_TITLES[stage.name], progress), 1):
                if step == stage.steps or (may_stop and step == EARLY_STEP <= stage.steps / 2):
                    tuned = self.tried(network, start.domain, start.patterns, stages)
                    if step < stage.steps and not self._pays(tuned, start):
                        stopped.add(stage.name)
                        break
            gains[stage.name] = tuned.scores.mean - chain[-1].scores.mean
            helps = tuned.scores.overall > chain[-1].scores.overall + LEAST_STAGE_GAIN
            if self._tuning.as_published or (helps and stage.name not in stopped):
                chain.append(tuned)
        self.best = chain[-1] if self._tuning.as_published else self._best_harmless(chain)
        vetoed = set(chain[-1].stages if self._pays(chain[-1], start) else ()) - set(self.best.stages)
        return [
            Step(name, gain, name in self.best.stages, name in vetoed, name in stopped)
            for name, gain in gains.items()
        ]

    def _best_harmless(self, chain: list[Candidate]) -> Candidate:
        start, last = chain[0], chain[-1]
        chain, weaker = list(chain), last
        for _ in range(HALVINGS):
            if self._pays(weaker, start) and weaker.scores.harms(start.scores):
                weaker = self.tried(
                    _halfway(start.network, weaker.network), last.domain, last.patterns, last.stages
                )
                chain.append(weaker)
        fit = [each for each in chain if self._pays(each, start) and not each.scores.harms(start.scores)]
        return max(fit, key=lambda each: each.scores.overall, default=start)

    @staticmethod
    def _pays(tuned: Candidate, start: Candidate) -> bool:
        return tuned.scores.overall > start.scores.overall + LEAST_TUNING_GAIN


@torch.no_grad()
def _halfway(first: Network, second: Network) -> Network:
    mixed, other = (copy.deepcopy(network).fold() for network in (first, second))
    for own, theirs in zip(mixed.parameters(), other.parameters()):
        own.lerp_(theirs, 0.5)
    return mixed
