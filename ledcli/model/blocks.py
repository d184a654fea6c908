"""What NAFNet and Restormer have in common."""

import torch.nn.functional as F
from torch import Tensor, nn

from ledcli.model.repnr import Network


class UShaped(Network):
    """Stages on the way down and up, with each skip merged in by `merge`."""

    adds_input = True
    stem: nn.Module
    encoder: nn.ModuleList
    down: nn.ModuleList
    middle: nn.Module
    up: nn.ModuleList
    decoder: nn.ModuleList

    def forward(self, x: Tensor) -> Tensor:
        x, skips = self.stem(x), []
        for stage, down in zip(self.encoder, self.down):
            skips.append(stage(x))
            x = down(skips[-1])
        x = self.middle(x)
        for up, stage in zip(self.up, self.decoder):
            x = stage(self.merge(up(x), skips.pop()))
        return self.head(x)

    def merge(self, rising: Tensor, skip: Tensor) -> Tensor:
        raise NotImplementedError


class ChannelNorm(nn.LayerNorm):
    """Layer normalisation over the channels of each pixel."""

    def forward(self, x: Tensor) -> Tensor:
        last = F.layer_norm(x.permute(0, 2, 3, 1), self.normalized_shape, self.weight, self.bias, self.eps)
        return last.permute(0, 3, 1, 2)


def depthwise(channels: int) -> nn.Conv2d:
    return nn.Conv2d(channels, channels, 3, padding=1, groups=channels)
