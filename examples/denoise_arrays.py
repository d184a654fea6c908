"""Denoise one photo in memory, and keep the floating-point mosaic.

python denoise_arrays.py PHOTO OUTPUT.npy
"""

import sys

import numpy as np

import ledcli

photo, output = sys.argv[1:]
frame = ledcli.read_raw(photo)
result = ledcli.Denoiser()(frame)

print(f"{frame.shot.camera}, ISO {frame.shot.iso}, {frame.pattern}, with the {result.model}")
print(f"{result.noise.gain:.2f} counts per electron; read noise {result.noise.sigma:.2f} counts")
np.save(output, result.mosaic)  # 0 at black, 1 at white
