"""The RepNR block of the LED paper (sections 3.2-3.4), and what a network of them can do."""

from collections.abc import Iterator
from typing import ClassVar, Self

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ledcli.raw.layout import RGGB, Layout


class RepNR(nn.Module):
    """A convolution behind camera-specific alignments (CSAs), beside an optional OMNR branch.

    A CSA scales and shifts each input channel. Every call folds all parts into one kernel first,
    so the block gives what its folded form gives, at the borders too.
    """

    csa_scale: nn.Parameter | None  # (cameras, channels)
    csa_shift: nn.Parameter | None
    omnr_weight: nn.Parameter | None
    omnr_bias: nn.Parameter | None

    def __init__(self, inputs: int, outputs: int, size: int = 3) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.empty(outputs, inputs, size, size))
        self.bias = nn.Parameter(torch.zeros(outputs))
        self.mix: Tensor | None = None  # (cameras, 1): each CSA's share; None is their average
        self._drop_branches()

    def forward(self, x: Tensor) -> Tensor:
        return F.conv2d(x, *self.folded(), padding=self.weight.shape[-1] // 2)

    def folded(self) -> tuple[Tensor, Tensor]:
        """The kernel and bias of the equivalent plain convolution (equation 6)."""
        weight: Tensor = self.weight
        bias: Tensor = self.bias
        if self.csa_scale is not None and self.csa_shift is not None:
            scale, shift = self._chosen(self.csa_scale), self._chosen(self.csa_shift)
            weight, bias = weight * scale[:, None, None], bias + (weight.sum((2, 3)) * shift).sum(1)
        if self.omnr_weight is not None and self.omnr_bias is not None:
            weight, bias = weight + self.omnr_weight, bias + self.omnr_bias
        return weight, bias

    def reset_csa(self, cameras: int) -> None:
        shape, self.mix = (cameras, self.weight.shape[1]), None
        self.csa_scale = nn.Parameter(self.weight.new_ones(shape))
        self.csa_shift = nn.Parameter(self.weight.new_zeros(shape))

    def average_csa(self) -> None:
        if self.csa_scale is None or self.csa_shift is None:
            return self.reset_csa(1)
        self.mix = None
        self.csa_scale = nn.Parameter(self.csa_scale.mean(0, keepdim=True))
        self.csa_shift = nn.Parameter(self.csa_shift.mean(0, keepdim=True))

    def add_omnr(self) -> None:
        self.omnr_weight = nn.Parameter(torch.zeros_like(self.weight))
        self.omnr_bias = nn.Parameter(torch.zeros_like(self.bias))

    @torch.no_grad()
    def fold(self) -> None:
        self.weight, self.bias = map(nn.Parameter, self.folded())
        self._drop_branches()

    def _chosen(self, per_camera: Tensor) -> Tensor:
        return per_camera.mean(0) if self.mix is None else (self.mix * per_camera).sum(0)

    def _drop_branches(self) -> None:
        self.csa_scale = self.csa_shift = self.omnr_weight = self.omnr_bias = None


class Network(nn.Module):
    """Maps (N, planes, H, W) to the same shape, for sides that are multiples of 16.

    For a layout other than Bayer, `as_bayer` and `extend` come before that, and `finish` after. They are
    told the `origin` of their window in the frame's planes, and see no further than `reach`.
    """

    architecture: ClassVar[str]
    adds_input: ClassVar[bool] = False  # whether the published design adds its input to its output
    layout: ClassVar[Layout] = RGGB
    reach: ClassVar[int] = 0
    head: nn.Conv2d

    def __init__(self, widths: tuple[int, ...]) -> None:
        super().__init__()
        self.widths = widths

    @property
    def cameras(self) -> int:
        """How many CSAs each block has."""
        scale = next(self.blocks()).csa_scale
        return 0 if scale is None else len(scale)

    def as_bayer(self, values: Tensor, origin: tuple[int, int]) -> Tensor:
        return values

    def extend(self, x: Tensor, origin: tuple[int, int]) -> Tensor:
        return x

    def finish(self, output: Tensor, origin: tuple[int, int]) -> Tensor:
        return output

    def blocks(self) -> Iterator[RepNR]:
        return (module for module in self.modules() if isinstance(module, RepNR))

    def initialize(self, cameras: int) -> Self:
        """Draw weights for training from scratch, with an identity CSA for each virtual camera."""
        for block in self.blocks():
            self._draw(block.weight)
            block.reset_csa(cameras)
        return self

    def load_weights(self, weights: dict[str, Tensor]) -> None:
        """Take on `weights`, with as many CSAs as they have."""
        cameras = max(
            (len(value) for name, value in weights.items() if name.endswith("csa_scale")), default=0
        )
        for block in self.blocks() if cameras else ():
            block.reset_csa(cameras)
        self.load_state_dict(weights)

    def select_camera(self, camera: int | None) -> None:
        """Use one camera's CSAs, or with None their average. As a tensor, the choice needs no recompiling."""
        if not (cameras := self.cameras):
            return
        mix = self.head.weight.new_full((cameras, 1), 1 / cameras if camera is None else 0)
        if camera is not None:
            mix[camera].fill_(1)
        for block in self.blocks():
            block.mix = mix

    def begin_csa_stage(self, from_average: bool = True) -> list[nn.Parameter]:
        """Replace the CSAs by one for the target camera, CSA^T, and freeze everything else."""
        for block in self.blocks():
            block.average_csa() if from_average else block.reset_csa(1)
        return self._train_only("csa_")

    def begin_omnr_stage(self) -> list[nn.Parameter]:
        """Add a zeroed out-of-model noise removal branch, and freeze everything else."""
        for block in self.blocks():
            block.add_omnr()
        return self._train_only("omnr_")

    def fold(self) -> Self:
        """Become a plain network that computes the same."""
        for block in self.blocks():
            block.fold()
        return self.requires_grad_(False)

    def _draw(self, weight: Tensor) -> None:
        nn.init.kaiming_uniform_(weight, a=5**0.5)  # as torch does for any convolution

    def _train_only(self, prefix: str) -> list[nn.Parameter]:
        for name, parameter in self.named_parameters():
            parameter.requires_grad_(name.rpartition(".")[2].startswith(prefix))
        return [parameter for parameter in self.parameters() if parameter.requires_grad]
