"""Denoising a mosaic that is in no file."""

from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from ledcli.bare.contents import check_shape
from ledcli.bare.description import Sensor, layout_of
from ledcli.bare.mosaic import describe_mosaic
from ledcli.denoising.denoiser import Denoiser
from ledcli.errors import LedError
from ledcli.raw.shot import Shot
from ledcli.raw.tags import Tags

NAME = Path("The array")


def denoise_array(
    mosaic: ArrayLike,
    pattern: str,
    black: float,
    white: float,
    camera: str | None = None,
    *,
    fast: bool = False,
    denoiser: Denoiser | None = None,
) -> np.ndarray:
    """Float32 counts of `mosaic`'s shape and scale, black included. `camera` names a profile.

    For many frames, or another look, give one `denoiser` instead of `camera` and `fast`.
    """
    if denoiser and (camera is not None or fast):
        raise LedError("A denoiser has its own camera and network. Give those to it instead.")
    samples, sensor = np.asarray(mosaic), Sensor(pattern=pattern, black=black, white=white)
    shot = Shot(x_trans=layout_of(pattern).repeat > 1)
    try:
        check_shape(samples.shape)
        described = describe_mosaic(NAME, np.squeeze(samples), sensor, shot, Tags())
    except LedError as error:
        raise LedError(f"{NAME} {error}") from None
    result = (denoiser or Denoiser(camera=camera, fast=fast))(described.frame)
    return described.counts(result.planes).reshape(samples.shape)
