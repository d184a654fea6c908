"""A training batch, and the losses that can be taken on it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from ledcli.metrics import GAMMA
from ledcli.model.domain import Domain, Scalar
from ledcli.training.planes import EACH_SAMPLE

TOE = 5e-3  # of white: below this the viewing curve is a straight line, so its slope stays finite


@dataclass(frozen=True, eq=False)
class Batch:
    noisy: Tensor  # (N, planes, H, W) counts
    clean: Tensor  # NaN where it is not known
    domain: Domain
    camera: int | None = None  # whose CSA it trains; None is their average
    highlights: Scalar = 1.0  # the counts that a viewer would brighten to white

    def to(self, place: torch.device) -> Batch:
        def moved(value: Scalar) -> Tensor:
            return torch.as_tensor(value).to(place)

        domain = type(self.domain)(*map(moved, vars(self.domain).values()))
        return Batch(moved(self.noisy), moved(self.clean), domain, self.camera, moved(self.highlights))

    def split(self, count: int) -> list[Batch]:
        """Equal parts of a batch that `to` has made all tensors."""

        def parts(value: Scalar) -> Sequence[Tensor]:
            return whole.chunk(count) if (whole := torch.as_tensor(value)).ndim else [whole] * count

        if count == 1:
            return [self]
        arrays = map(parts, (self.noisy, self.clean, self.highlights, *vars(self.domain).values()))
        return [
            Batch(noisy, clean, type(self.domain)(*fields), self.camera, highlights)
            for noisy, clean, highlights, *fields in zip(*arrays)
        ]


Loss = Callable[[Tensor, Batch], Tensor]  # of a prediction in the batch's domain


def l1(predicted: Tensor, batch: Batch) -> Tensor:
    return _absolute_errors(predicted, batch).mean()


def log_l1(predicted: Tensor, batch: Batch) -> Tensor:
    """The logarithm weighs easy and hard exposures alike."""
    return (_absolute_errors(predicted, batch) + 2e-3).log().mean()


def viewed_error(predicted: Tensor, batch: Batch) -> Tensor:
    """The logarithm of the squared error after brightening and gamma, in which shadows count as they look."""

    def viewed(counts: Tensor) -> Tensor:
        share = counts / batch.highlights
        above = share.clamp(min=TOE)
        return above ** (1 / GAMMA) + (share - above) * TOE ** (1 / GAMMA - 1) / GAMMA

    error = viewed(batch.domain.decode(predicted)) - viewed(batch.clean.nan_to_num())
    return (_mean_where_known(error.square(), batch) + 1e-5).log().mean() / 2


def l1_and_viewed(predicted: Tensor, batch: Batch) -> Tensor:
    """L1 alone drops what is less likely than not, such as a faint star."""
    return (log_l1(predicted, batch) + viewed_error(predicted, batch)) / 2


def _absolute_errors(predicted: Tensor, batch: Batch) -> Tensor:
    return _mean_where_known((predicted - batch.domain.encode(batch.clean.nan_to_num())).abs(), batch)


def _mean_where_known(errors: Tensor, batch: Batch) -> Tensor:
    known = ~batch.clean.isnan()
    return (errors * known).sum(EACH_SAMPLE) / known.sum(EACH_SAMPLE).clamp(min=1)
