"""A 3x3 convolution in half the multiplications: Winograd's F(4, 3) down the rows.

Six 1x3 convolutions of mixed rows give four rows of output, where the plain way takes twelve
(Lavin and Gray 2016). The mixing magnifies rounding errors, so this is for float32 only.
"""

import torch
import torch.nn.functional as F
from torch import Tensor

from ledcli.model.domain import channels_last

GROUP = 4  # rows of output

MIX_INPUT = torch.tensor(
    [
        [4.0, 0, -5, 0, 1, 0],
        [0, -4, -4, 1, 1, 0],
        [0, 4, -4, -1, 1, 0],
        [0, -2, -1, 2, 1, 0],
        [0, 2, -1, -2, 1, 0],
        [0, 4, 0, -5, 0, 1],
    ]
)
MIX_KERNEL = torch.tensor([[6.0, 0, 0], [-4, -4, -4], [-4, 4, -4], [1, 2, 4], [1, -2, 4], [0, 0, 24]]) / 24


class RowWinograd:
    def __init__(self, weight: Tensor, bias: Tensor) -> None:
        mixed = torch.einsum("kr,oirc->koic", MIX_KERNEL, weight)
        self._kernels = [channels_last(kernel[:, :, None]) for kernel in mixed]
        self._biases = [None, bias, None, None, None, None]  # the second enters every output row once

    def __call__(self, rows: Tensor) -> Tensor:
        """(1, C, 4n + 2, W) to (1, C', 4n, W), padded at the sides only."""
        _, channels, height, width = rows.shape
        groups, flat = height // GROUP, rows[0].permute(1, 2, 0).reshape(height, -1)
        mixed = flat.new_empty(6, groups, flat.shape[1])
        for group in range(groups):
            torch.mm(MIX_INPUT, flat[GROUP * group :][:6], out=mixed[:, group])
        inputs = mixed.view(6, 1, groups, width, channels).permute(0, 1, 4, 2, 3)
        m0, m1, m2, m3, m4, m5 = (
            F.conv2d(x, kernel, bias, padding=(0, 1))[0].permute(1, 2, 0)
            for x, kernel, bias in zip(inputs, self._kernels, self._biases)
        )
        near_sum, near_difference, far_sum, far_difference = m1 + m2, m1.sub_(m2), m3 + m4, m3.sub_(m4)
        result = m0.new_empty(groups, GROUP, *m0.shape[1:])
        torch.add(m0.add_(near_sum), far_sum, out=result[:, 0])
        torch.add(near_difference, far_difference, alpha=2, out=result[:, 1])
        torch.add(near_sum, far_sum, alpha=4, out=result[:, 2])
        torch.add(m5.add_(near_difference), far_difference, alpha=8, out=result[:, 3])
        return result.flatten(0, 1)[None].permute(0, 3, 1, 2)
