"""Scoring a network on the parts of the pairs that it was not trained on."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch

from ledcli.calibration.samples import Sample, as_shot, brightened, to_batch, with_foreign_pattern
from ledcli.calibration.tiles import PairFacts, Tile
from ledcli.metrics import as_viewed, psnr
from ledcli.model.checkpoint import DomainName
from ledcli.model.device import Device
from ledcli.model.domain import predict
from ledcli.model.repnr import Network
from ledcli.sensor.shadows import calm_shadows
from ledcli.training.randomness import BatchRandom

LEAST_GAIN, MOST_LOSS = 0.02, 0.05  # dB


@dataclass(frozen=True)
class Scores:
    """PSNR in dB, after brightening and gamma."""

    by_ratio: dict[float, float]
    unlike: dict[str, float]  # on photos that differ from the pairs, simulated from them

    @property
    def mean(self) -> float:
        return float(np.mean(list(self.by_ratio.values())))

    def improves(self, best: "Scores") -> bool:
        return self.mean > best.mean + LEAST_GAIN

    def harms(self, base: "Scores") -> bool:
        before = [*base.by_ratio.values(), *base.unlike.values()]
        after = [*self.by_ratio.values(), *self.unlike.values()]
        return not all(a > b - MOST_LOSS for a, b in zip(after, before))


@dataclass(frozen=True)
class Judge:
    domain: DomainName
    device: Device

    @torch.no_grad()
    def denoise(self, network: Network, sample: Sample) -> np.ndarray:
        batch = to_batch([sample], self.domain).to(self.device.place)
        with self.device.training_precision():
            values = predict(network, batch.domain, batch.noisy)
        clean = batch.domain.decode(values)[0].contiguous().cpu().numpy()
        if self.domain == "stabilized":
            calm_shadows(clean, sample.tile.exposure.estimate)
        return clean

    def by_ratio(self, network: Network | None, samples: Sequence[Sample]) -> dict[float, float]:
        """The mean score of each ratio's pairs; without a network, of the noisy frames themselves."""
        shown: dict[PairFacts, list[np.ndarray]] = defaultdict(list)
        for sample in samples:
            white = sample.tile.exposure.highlights * sample.brightening
            result = self.denoise(network, sample) if network else sample.tile.noisy
            shown[sample.tile.exposure].append(as_viewed(np.stack([result, sample.clean]), white))
        scores = defaultdict(list)
        for exposure, pictures in shown.items():
            scores[exposure.named_ratio].append(psnr(*np.concatenate(pictures, axis=1)))
        return {ratio: float(np.mean(scores[ratio])) for ratio in sorted(scores)}

    def scores(self, network: Network, held: Sequence[Tile]) -> Scores:
        random = BatchRandom((0,))
        samples = [as_shot(tile) for tile in held]
        few = samples[:: max(1, len(samples) // 12)]
        unlike = {
            "brighter": [brightened(sample, 0.5, random) for sample in few],
            "well exposed": [brightened(sample, 1.0, random) for sample in few],
            "other body": [with_foreign_pattern(sample, random.numpy) for sample in few],
        }
        means = {name: float(np.mean([*self.by_ratio(network, s).values()])) for name, s in unlike.items()}
        return Scores(self.by_ratio(network, samples), means)
