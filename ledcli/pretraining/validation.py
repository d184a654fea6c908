"""Scoring a network while it is pre-trained, on photos that it is not trained on."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from statistics import fmean

import torch

from ledcli.model.device import Device
from ledcli.model.domain import predict
from ledcli.model.repnr import Network
from ledcli.pretraining.awkward import SUBJECTS, Subject
from ledcli.pretraining.budget import Budget
from ledcli.pretraining.exposures import expose_freely
from ledcli.pretraining.recipes import Recipe
from ledcli.training.losses import Batch, viewed_error
from ledcli.training.randomness import BatchRandom
from ledcli.training.scenes import Scenes

BATCHES, BATCH, MAX_CROP = 4, 8, 128
EVERY_SHARE, EVERY_SECONDS = 0.1, 30  # between two scores, at least
DECIBELS = 20 / math.log(10)  # in one unit of `viewed_error`


@dataclass(frozen=True)
class Validation:
    step: int
    gains: dict[str, float]  # dB over the noisy input, on ordinary photos and on each awkward subject


class Validator:
    """Holds one set of simulated exposures, which is the same in every run with these photos and crop."""

    def __init__(
        self, scenes: Scenes, recipe: Recipe, device: Device, report: Callable[[Validation], None]
    ) -> None:
        def batch(number: int, subjects: list[Subject]) -> Batch:
            random = BatchRandom((number,), BATCH)
            scene, camera = scenes.sample(min(recipe.crop, MAX_CROP), random), recipe.space(random.uniform)
            if recipe.domain == "linear":
                return recipe.expose(scene, scenes.layout, camera, random)
            return expose_freely(scene, scenes.layout, camera, random, faulty=True, subjects=subjects)

        kinds: dict[str, list[Subject]] = {"photos": []}
        if recipe.domain == "stabilized":
            kinds |= {name: [subject._replace(share=1)] for name, subject in SUBJECTS.items()}
        self._device, self._report = device, report
        self._scored: Budget | None = None  # as it stood at the last score
        self.history: list[Validation] = []
        self._sets = {
            name: [batch(number, subjects).to(device.place) for number in range(BATCHES)]
            for name, subjects in kinds.items()
        }

    def score_if_due(self, network: Network, budget: Budget) -> None:
        """At the start, at the end, and now and then between."""
        last = self._scored
        if (
            not last
            or budget.used == 1
            or (budget.used > last.used + EVERY_SHARE and budget.seconds > last.seconds + EVERY_SECONDS)
        ):
            self._scored = replace(budget)
            self.history.append(self._score(network, budget.steps))
            self._report(self.history[-1])

    @torch.no_grad()
    def _score(self, network: Network, step: int) -> Validation:
        def gain(batch: Batch) -> float:
            with self._device.training_precision():
                predicted = predict(network, batch.domain, batch.noisy)
            before = viewed_error(batch.domain.encode(batch.noisy), batch)
            return DECIBELS * float(before - viewed_error(predicted, batch))

        network.select_camera(None)
        return Validation(step, {name: fmean(map(gain, batches)) for name, batches in self._sets.items()})
