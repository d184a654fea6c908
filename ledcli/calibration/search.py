"""Trying each step of a calibration in turn, and keeping those that help on the held-back tiles."""

import copy
from dataclasses import dataclass, replace

from ledcli.calibration.pair_data import PairData
from ledcli.calibration.proof import Scores, score, tile_denoiser
from ledcli.calibration.tuning import Tuning, run_stage
from ledcli.model.checkpoint import DomainName
from ledcli.model.device import Device
from ledcli.model.repnr import Network
from ledcli.work import Progress, counted

DARK_PATTERN = "Dark pattern"


@dataclass(frozen=True)
class Step:
    name: str
    gain: float  # dB over the steps kept before it
    kept: bool
    harms: bool  # whether it gained, but lost to the base model at some ratio or on other photos


class Search:
    """`network`, `denoise`, `data` and `best` are those of the steps kept so far."""

    def __init__(
        self, network: Network, domain: DomainName, device: Device, data: PairData, tuning: Tuning
    ) -> None:
        self._domain, self._device, self._tuning, self._with_patterns = domain, device, tuning, data
        self.network, self.data = network, data.without_patterns()
        self.base_denoise = self.denoise = tile_denoiser(network, domain, device)
        self.base = self.best = self._guard = score(self.denoise, self.data.held_back)
        self.steps: list[Step] = []

    def try_dark_pattern(self) -> None:
        if self._tuning.as_published:
            return
        scores = score(self.denoise, self._with_patterns.held_back)
        # The simulated photos now hold this pattern too, so later steps are compared on these.
        guard = replace(self.base, unlike=scores.unlike)
        if self._keep(DARK_PATTERN, scores, guard):
            self.data, self._guard = self._with_patterns, guard

    def try_stages(self, seed: int, progress: Progress) -> None:
        for stage in self._tuning.stages:
            network = copy.deepcopy(self.network)
            losses = run_stage(
                network, self._domain, self.data.training, self._tuning, stage, self._device, seed
            )
            for _ in counted(losses, stage.steps, f"Tuning {stage.name}", progress):
                pass
            denoise = tile_denoiser(network, self._domain, self._device)
            if self._keep(stage.name, score(denoise, self.data.held_back), self._guard):
                self.network, self.denoise = network, denoise

    def _keep(self, name: str, scores: Scores, guard: Scores) -> bool:
        helps = scores.improves(self.best)
        harms = helps and scores.harms(guard)
        kept = self._tuning.as_published or (helps and not harms)
        self.steps.append(Step(name, scores.mean - self.best.mean, kept, harms))
        if kept:
            self.best = scores
        return kept
