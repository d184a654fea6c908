"""Scoring on what was held back from the calibration, denoised as a user's photo is."""

import copy
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import cycle, islice, product
from statistics import fmean

import numpy as np

from ledcli.calibration.shoot_data import IsoData
from ledcli.calibration.studio import Studio, any_gain, dark_share, unlit, with_foreign_pattern
from ledcli.calibration.tiles import FrameFacts, Tile
from ledcli.capture.plan import DEFAULT_RATIOS
from ledcli.denoising.network import LoadedNetwork
from ledcli.denoising.pipeline import denoise_planes
from ledcli.metrics import as_viewed, psnr
from ledcli.model.checkpoint import DomainName
from ledcli.model.device import Device
from ledcli.model.repnr import Network
from ledcli.sensor.dark import DarkPattern
from ledcli.training.randomness import BatchRandom
from ledcli.work import in_threads

MOST_LOSS, LOSS_PER_GAIN = (0.05, 0.1), 0.1  # dB anywhere: the more, the more there is to gain
OTHER_PHOTOS = {"well exposed": 1, "10 times darker": 10, "100 times darker": 100}  # and their ratios
OTHER_BODY, HARD_EDGES = "another body", "hard edges"
TILES_OF_EACH = 6
OUTLIERS = 0.001  # share of the pixels

DenoiseTile = Callable[[Tile], np.ndarray]


@dataclass(frozen=True, eq=False)
class Trial:
    tile: Tile
    iso: IsoData
    unlike: str | None = None  # how it differs from the shoot, if it does


@dataclass(frozen=True)
class Scores:
    """PSNR in dB, after brightening and gamma."""

    by_ratio: dict[float, float]
    by_iso: dict[IsoData, float]  # of the same tiles
    unlike: dict[str, float]  # on other photos, simulated on the held-back noise

    @property
    def mean(self) -> float:
        return fmean(self.by_ratio.values())

    @property
    def overall(self) -> float:
        return (self.mean + fmean(self.unlike.values())) / 2

    def harms(self, base: Scores) -> bool:
        before, after = ([*s.by_ratio.values(), *s.by_iso.values(), *s.unlike.values()] for s in (base, self))
        allowed = np.clip(LOSS_PER_GAIN * (self.mean - base.mean), *MOST_LOSS)
        return not all(a > b - allowed for a, b in zip(after, before))


def make_trials(shoot: Sequence[IsoData]) -> list[Trial]:
    """The pairs' held-back tiles as they are, and held-back noise under a scene that tuning never sees."""
    photo, drawing = Studio.for_proof(shoot[0].held_back[0].frame.conditions.layout.aligned)
    random = BatchRandom((0,))
    trials: list[Trial] = []
    gains = cycle((0.3, 0.5, 0.1, 0.7))

    def lit(tile: Tile, ratio: float, studio: Studio = photo) -> Tile:
        gain = any_gain(tile, next(gains)) if tile.frame.is_dark else tile.frame.noise.gain
        return studio.lit(tile, ratio, gain, random)

    for iso in shoot:
        if iso.group.pairs:
            trials += (Trial(tile, iso) for tile in iso.held_back)
        else:
            trials += (
                Trial(lit(tile, ratio), iso)
                for tile, ratio in zip(_repeated(iso.held_back, 6), cycle(DEFAULT_RATIOS))
            )
    each = -(-TILES_OF_EACH // len(shoot))
    for iso, (name, ratio) in product(shoot, [*OTHER_PHOTOS.items(), (OTHER_BODY, 30), (HARD_EDGES, 1)]):
        for tile in _repeated(sorted(iso.held_back, key=dark_share, reverse=True), each):
            noise = with_foreign_pattern(unlit(tile), random.numpy) if name == OTHER_BODY else unlit(tile)
            trials.append(Trial(lit(noise, ratio, drawing if name == HARD_EDGES else photo), iso, name))
    return trials


def _repeated(tiles: Sequence[Tile], count: int) -> Iterator[Tile]:
    return islice(cycle(tiles), count)


def tile_denoiser(
    network: Network, patterns: Sequence[DarkPattern], domain: DomainName, device: Device
) -> DenoiseTile:
    """What a profile that holds `network`, as it is now, and `patterns` makes of a tile."""
    loaded = LoadedNetwork(copy.deepcopy(network).cpu(), domain, device)

    def denoise(tile: Tile) -> np.ndarray:
        conditions = replace(tile.frame.conditions, ratio=max(1, tile.frame.ratio))
        own = patterns if tile.pattern else []
        return denoise_planes(tile.noisy.copy(), conditions, loaded, own, window=tile.window).planes

    return denoise


def score(denoise: DenoiseTile, trials: Sequence[Trial]) -> Scores:
    shown: dict[FrameFacts, list[np.ndarray]] = defaultdict(list)
    for trial, result in zip(trials, in_threads(denoise, (trial.tile for trial in trials))):
        frame = trial.tile.frame
        shown[frame].append(as_viewed(np.stack([result, trial.tile.clean]), frame.highlights))
    of_frames = {trial.tile.frame: trial for trial in trials}.values()
    scores = {t: _psnr(np.concatenate(shown[t.tile.frame], axis=1), bool(t.unlike)) for t in of_frames}

    def means[Key](among: Sequence[Trial], key: Callable[[Trial], Key]) -> dict[Key, float]:
        return {own: fmean(scores[t] for t in among if key(t) == own) for own in map(key, among)}

    like = sorted((trial for trial in scores if not trial.unlike), key=lambda t: t.tile.frame.named_ratio)
    return Scores(
        means(like, lambda trial: trial.tile.frame.named_ratio),
        means(like, lambda trial: trial.iso),
        means([trial for trial in scores if trial.unlike], lambda trial: str(trial.unlike)),
    )


def _psnr(shown: np.ndarray, tolerant: bool) -> float:
    """If `tolerant`, the worst errors are capped: in a small tile, one glint could outweigh all the rest."""
    picture, truth = shown
    errors = np.abs(picture - truth)
    return psnr(errors.clip(max=np.nanquantile(errors, 1 - OUTLIERS)) if tolerant else errors, 0 * truth)
