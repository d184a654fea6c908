"""What a profile gains on a photo of the rig's camera."""

import numpy as np
from rig import Camera, psnr, write_dng

import ledcli

CAMERA = Camera()


def gain(profile, camera=CAMERA, ratio=200, iso=3200, window=np.s_[:, :], **shot):
    """Of a profile, or with None the one in use, over the base model: in dB, on a scene of its own."""
    light = camera.scene(77) / ratio
    shot = {"iso": iso, "seconds": 800 / ratio / iso} | shot
    counts = camera.counts(light, iso, seed=77)[window]
    frame = ledcli.read_raw(write_dng("t.dng", counts, camera.pattern, camera.black, camera.white, **shot))
    base, tuned = (
        ledcli.Denoiser(**options)(frame).mosaic
        for options in ({"fast": True, "no_profile": True}, {"model": profile, "fast": True})
    )
    return psnr(tuned, light[window]) - psnr(base, light[window])
