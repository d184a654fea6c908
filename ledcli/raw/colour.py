"""How a camera's red, green and blue relate to real colours."""

from dataclasses import dataclass

import numpy as np
import rawpy

from ledcli.raw.known_cameras import is_borrowed
from ledcli.raw.shot import Shot

XYZ_TO_SRGB = np.array([[3.2405, -1.5371, -0.4985], [-0.9693, 1.8760, 0.0416], [0.0556, -0.2040, 1.0572]])


@dataclass(frozen=True, eq=False)
class Colour:
    neutral: np.ndarray  # the camera's R, G and B for grey under the scene's light; green is 1
    xyz_to_camera: np.ndarray | None  # 3x3, under daylight; None where nobody has measured it

    @property
    def matrix(self) -> np.ndarray:
        """`xyz_to_camera`, or where that is unknown sRGB's, as readers assume of a DNG without one."""
        return XYZ_TO_SRGB if self.xyz_to_camera is None else self.xyz_to_camera

    @property
    def balanced_to_srgb(self) -> np.ndarray:
        """The matrix from white-balanced camera values to linear sRGB."""
        srgb_to_camera = self.matrix @ np.linalg.inv(XYZ_TO_SRGB)
        return np.linalg.pinv(srgb_to_camera / srgb_to_camera.sum(1, keepdims=True))


COLOURLESS = Colour(np.ones(3), None)


def _is_gain(values: np.ndarray) -> bool:
    return bool(np.isfinite(values).all() and 0 < values.max() < 1000 * values.min())


def read_colour(raw: rawpy.RawPy, means: np.ndarray, shot: Shot) -> Colour:
    """LibRaw's view of a file's colour. The `means` of R, G and B stand in for an automatic white balance."""
    as_shot, daylight = np.array(raw.camera_whitebalance[:3]), np.array(raw.daylight_whitebalance[:3])
    daylight = daylight if _is_gain(daylight) else np.ones(3)
    if _is_gain(as_shot):
        neutral = 1 / as_shot
    elif as_shot[0] < 0 and (means > 0).all():
        neutral = means
    else:
        neutral = 1 / daylight
    matrix = None
    if raw.rgb_xyz_matrix[:3].any() and not is_borrowed(raw.rgb_xyz_matrix[:3], shot):
        matrix = raw.rgb_xyz_matrix[:3].astype(float)
    elif raw.color_matrix.any() and np.isfinite(raw.color_matrix).all():
        # From the file itself, this one takes white-balanced camera values to sRGB.
        matrix = np.linalg.pinv(raw.color_matrix[:, :3]) @ XYZ_TO_SRGB / daylight[:, None]
    plausible = matrix is not None and (matrix @ np.linalg.inv(XYZ_TO_SRGB).sum(1) > 1e-3).all()
    return Colour(neutral / neutral[1], matrix if plausible else None)
