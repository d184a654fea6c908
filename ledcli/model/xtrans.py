"""The UNet for X-Trans sensors: the Bayer one, between two turns of the colour carriers."""

from typing import Self

import torch
from torch import Tensor

from ledcli.model import carriers
from ledcli.model.carriers import Origin, carriers_like
from ledcli.model.unet import UNet
from ledcli.raw.xtrans import X_TRANS

CARRIER_INPUT = 0.25  # as strong as the noise


class XTransUNet(UNet):
    """Colour edges are too sharp to turn whole. So it also sees the carriers, and may correct along them."""

    architecture = "unet-xtrans"
    layout, reach = X_TRANS, carriers.REACH + X_TRANS.repeat
    inputs, outputs = 3 * X_TRANS.planes, 4 * X_TRANS.planes

    @classmethod
    def from_bayer(cls, bayer: UNet) -> Self:
        """One that does to the turned mosaic just what `bayer` does, until it is trained."""
        network = cls(bayer.widths)
        for block in network.blocks() if bayer.cameras else ():
            block.reset_csa(bayer.cameras)
        own = network.state_dict()
        for name, value in bayer.state_dict().items():
            own[name].fill_(name.endswith("csa_scale"))[tuple(map(slice, value.shape))] = value
        return network

    def as_bayer(self, values: Tensor, origin: Origin) -> Tensor:
        return carriers.to_bayer(values, origin)

    def extend(self, x: Tensor, origin: Origin) -> Tensor:
        told = CARRIER_INPUT * carriers_like(x, origin).flatten(0, 1)
        return torch.cat([x, told.expand(len(x), -1, -1, -1)], 1)

    def finish(self, output: Tensor, origin: Origin) -> Tensor:
        turned, plain, green, red = output.chunk(4, 1)
        green_carrier, red_carrier = carriers_like(output, origin)
        return carriers.from_bayer(turned, origin) + plain + green * green_carrier + red * red_carrier
