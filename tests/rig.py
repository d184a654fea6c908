"""A simulated camera and a DNG writer that share no code with ledcli."""

import struct
from dataclasses import dataclass
from datetime import datetime, timedelta
from fractions import Fraction
from pathlib import Path

import cv2
import numpy as np
import rawpy
import tifffile

ROOT = Path(__file__).parents[1]

PATTERNS = ["RGGB", "GRBG", "GBRG", "BGGR"]
X_TRANS = "GGRGGBGGBGGRBRGRBGGGBGGRGGRGGBRBGBRG"
NEUTRAL = np.array([0.5, 1.0, 0.625])
XYZ_TO_SRGB = np.array([[3.2405, -1.5371, -0.4985], [-0.9693, 1.8760, 0.0416], [0.0556, -0.2040, 1.0572]])
SRGB_TO_CAMERA = NEUTRAL[:, None] * [[0.7, 0.25, 0.05], [0.1, 0.75, 0.15], [0.05, 0.25, 0.7]]


def rationals(values):
    return [
        part
        for v in np.ravel(values)
        for part in Fraction(float(v)).limit_denominator(10**5).as_integer_ratio()
    ]


def write_dng(path, counts, pattern="RGGB", black=512, white=16383, model="R-1", tags=None, **shot):
    """`tags` maps a code to (type, values), or to None to leave it out.

    `shot` holds iso and so on, and perhaps the file's `order` and its samples' `dtype`.
    """
    entries = {
        271: ("s", "Rig"),
        272: ("s", model),
        50706: ("B", (1, 4, 0, 0)),
        50708: ("s", f"Rig {model}"),
        50714: ("2I", rationals(black)),
        50717: ("I", (white,)),
    }
    if np.size(black) > 1:
        entries[50713] = "H", (round(np.size(black) ** 0.5),) * 2
    if pattern:
        side = round(len(pattern) ** 0.5)
        entries |= {
            33421: ("H", (side, side)),
            33422: ("B", tuple(map("RGBCMY".index, pattern))),
            50721: ("2i", rationals(SRGB_TO_CAMERA @ XYZ_TO_SRGB)),
            50728: ("2I", rationals(NEUTRAL)),
            50778: ("H", (21,)),
        }
    if shot.get("iso"):
        taken = datetime(2026, 3, 1) + timedelta(minutes=shot.get("minute", 0))
        entries |= {
            34855: ("H", (shot["iso"],)),
            33434: ("2I", rationals(shot.get("seconds", 0.01))),
            33437: ("2I", rationals(shot.get("aperture", 5.6))),
            36867: ("s", f"{taken:%Y:%m:%d %H:%M:%S}"),
        }
    extras = [
        (code, entry[0], len(entry[1]) // len(entry[0]), entry[1], True)
        for code, entry in (entries | (tags or {})).items()
        if entry
    ]
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    counts = (
        counts.astype(shot["dtype"]) if "dtype" in shot else np.rint(counts).clip(0, 65535).astype(np.uint16)
    )
    kind = "cfa" if pattern else "minisblack"
    with path.open("wb") as file:
        tifffile.imwrite(
            file,
            counts,
            photometric=kind,
            subfiletype=0,
            metadata=None,
            extratags=extras,
            byteorder=shot.get("order", "<"),
        )
    if not pattern:  # tifffile writes LinearRaw only with three samples
        with tifffile.TiffFile(path, mode="r+b") as file:
            file.pages[0].tags[262].overwrite(34892)
    return path


def write_raf(path, counts, pattern=X_TRANS, black=1024, iso=3200):
    """An uncompressed RAF of an X-T2: a JPEG with the Exif, a list of records, and a TIFF with the pixels."""

    def directory(at, entries):
        table, values = struct.pack("<H", len(entries)), b""
        for code, kind, count, data in entries:
            where = struct.pack("<I", at + 6 + 12 * len(entries) + len(values))
            table += struct.pack("<HHI", code, kind, count) + (
                where if len(data) > 4 else data.ljust(4, b"\0")
            )
            values += data * (len(data) > 4)
        return table + bytes(4) + values

    def longs(code, *values, kind=4):
        return code, kind, len(values) // (2 if kind == 5 else 1), struct.pack(f"<{len(values)}I", *values)

    def tiff(first, second):
        return (b"II*\0\x08\0\0\0" + directory(8, first)).ljust(256, b"\0") + directory(256, second)

    names = [(271, 2, 10, b"FUJIFILM\0\0"), (272, 2, 6, b"X-T2\0\0"), longs(0x8769, 256)]
    settings = [
        longs(33434, 1, 60, kind=5),
        longs(33437, 28, 10, kind=5),
        (34855, 3, 1, struct.pack("<H", iso)),
    ]
    exif = b"Exif\0\0" + tiff(names, settings)
    jpeg = cv2.imencode(".jpg", np.zeros((16, 16, 3), np.uint8))[1].tobytes()
    jpeg = b"\xff\xd8\xff\xe1" + (len(exif) + 2).to_bytes(2) + exif + jpeg[2:]
    size, pixels = struct.pack(">2H", *counts.shape), np.rint(counts).clip(0, 16383).astype("<u2").tobytes()
    records = {0x100: size, 0x110: bytes(4), 0x111: size, 0x131: bytes(map("RGB".index, pattern[::-1]))}
    records = len(records).to_bytes(4) + b"".join(
        struct.pack(">2H", c, len(r)) + r for c, r in records.items()
    )
    sensor = [
        *(longs(0xF001, counts.shape[1]), longs(0xF002, len(counts)), longs(0xF003, 14), longs(0xF007, 2048)),
        *(longs(0xF008, len(pixels)), longs(0xF00A, *np.resize(black, 36)), longs(0xF00E, 300, 600, 480)),
    ]
    parts = jpeg, records, tiff([longs(0xF000, 256, kind=13)], sensor).ljust(2048, b"\0") + pixels
    starts = 148 + np.cumsum([0, *map(len, parts[:2])])
    header = (b"FUJIFILMCCD-RAW 0201FF129502" + b"X-T2".ljust(32, b"\0") + b"0100").ljust(84, b"\0")
    header += b"".join(struct.pack(">2I", start, len(part)) for start, part in zip(starts, parts))
    Path(path).write_bytes(header.ljust(148, b"\0") + b"".join(parts))
    return Path(path)


def opened(path):
    with Path(path).open("rb") as file:
        return rawpy.imread(file)


def read_floats(path):
    """The visible mosaic of an output that holds floats, which LibRaw would round; else None."""
    if Path(path).suffix != ".dng":
        return None
    with Path(path).open("rb") as handle, tifffile.TiffFile(handle) as file:
        page = (file.pages[0].pages or file.pages)[0]
        top, left, bottom, right = page.tags.valueof(50829, (0, 0, *page.shape))
        return page.asarray()[top:bottom, left:right].astype(float) if page.sampleformat == 3 else None


def opcodes(*steps):
    """A tag for `write_dng`: a list of (kind, parameters), each perhaps with its minor version and flags."""
    data = struct.pack(">I", len(steps))
    for kind, parameters, *more in steps:
        minor, flags = more or (3, 0)
        data += struct.pack(">I4BII", kind, 1, minor, 0, 0, flags, len(parameters)) + parameters
    return blob(data)


def blob(data):
    return "B", tuple(data)


def read_levels(path):
    """The visible mosaic: 0 at black, 1 at white."""
    if (floats := read_floats(path)) is not None:
        return floats
    with opened(path) as raw:
        black = raw.black_level_per_channel[0]
        return (raw.raw_image_visible.astype(float) - black) / (raw.white_level - black)


def render(path, **options):
    with opened(path) as raw:
        return raw.postprocess(use_camera_wb=True, no_auto_bright=True, **options).astype(float)


def to_mosaic(srgb, pattern="RGGB"):
    rgb = srgb @ SRGB_TO_CAMERA.T
    y, x = np.indices(rgb.shape[:2])
    side = round(len(pattern) ** 0.5)
    return rgb[y, x, np.array([*map("RGB".index, pattern)])[y % side * side + x % side]]


def field(colour, shape=(96, 128), pattern="RGGB"):
    return to_mosaic(np.full((*shape, 3), colour, float), pattern)


def scene(seed, shape=(384, 512), pattern="RGGB", shift=(0, 0), turn=0):
    """A heap of coloured discs and bars, as a well-exposed mosaic. `turn` is in degrees."""
    rng, (height, width) = np.random.default_rng(seed), shape
    picture = np.full((height, width, 3), 0.1, np.float32)
    for _ in range(height * width // 700):
        centre, size = rng.integers((width, height)), int(np.exp(rng.uniform(1.2, 3.8)))
        colour = (rng.uniform(0.3, 1, 3) * rng.uniform(0.1, 0.95) ** 2).tolist()
        if rng.random() < 0.6:
            cv2.circle(picture, centre.tolist(), size, colour, -1)
        else:
            cv2.line(
                picture, centre.tolist(), (centre + rng.integers(-60, 60, 2)).tolist(), colour, size // 3 + 1
            )
    warp = cv2.getRotationMatrix2D((width / 2, height / 2), turn, 1)
    warp[:, 2] += shift
    picture = cv2.GaussianBlur(picture, (0, 0), 0.9)
    picture = cv2.warpAffine(
        picture, warp, (width, height), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT
    )
    return to_mosaic(picture.clip(0), pattern)


def noisy(counts, gain=4.0, sigma=6.0, seed=0):
    """`counts` above black, with shot and read noise."""
    rng = np.random.default_rng(seed)
    return rng.poisson(np.maximum(counts, 0) / gain) * gain + rng.normal(0, sigma, np.shape(counts))


def psnr(picture, truth):
    """After brightening the truth to white, and gamma."""
    a, b = (np.clip(x / np.quantile(truth, 0.999), 0, 1) ** (1 / 2.2) for x in (picture, truth))
    return -10 * np.log10(np.mean((a - b) ** 2))


@dataclass(frozen=True)
class Camera:
    """A 12-bit body with a black error at each ISO, a glow in one corner, columns and hot pixels."""

    model: str = "R-1"
    pattern: str = "GBRG"
    body: int = 1
    shape: tuple = (384, 512)
    black: int = 256
    white: int = 4095
    flaws: float = 1.0
    ripple: float = 0.0  # read-noise deviations of a wave whose phase changes with every shot
    counts_per_step: int = 1  # 4 is the same body at 14 bits

    def noise(self, iso):
        gain = 0.09 * iso / 100
        return self.counts_per_step * gain, self.counts_per_step * np.hypot(1.6 * gain, 0.7)

    def dark(self, iso):
        rng, (height, width) = np.random.default_rng(self.body), self.shape
        y, x = np.indices(self.shape)
        corner = rng.integers(2, size=2)
        glow = 0.5 * np.exp(-np.hypot(y / height - corner[0], x / width - corner[1]) / 0.3)
        hot = (rng.random(self.shape) < 4e-4) * rng.uniform(8, 30, self.shape)
        offset = 0.3 * np.random.default_rng([self.body, iso]).choice([-1, 1])
        return self.flaws * self.noise(iso)[1] * (glow + hot + offset + rng.normal(0, 0.2, width))

    def scene(self, seed, **options):
        return scene(seed, self.shape, self.pattern, **options)

    def counts(self, light, iso, seed):
        gain, sigma = self.noise(iso)
        rows = np.random.default_rng([seed, 1]).normal(0, 0.1 * sigma, (len(light), 1))
        counts = noisy(light * (self.white - self.black), gain, sigma, seed) + self.dark(iso) + rows
        y, x = np.indices(light.shape)
        phase = np.random.default_rng([seed, 2]).random()
        counts += self.ripple * sigma * np.sin(2 * np.pi * (0.07 * y + 0.04 * x + phase))
        return np.minimum(counts + self.black, self.white)

    def shoot(self, path, light, iso, seconds, minute=0, exif=True, **options):
        shot = {"iso": iso, "seconds": seconds, "minute": minute} if exif else {}
        counts = self.counts(light, iso, seed=1000 * self.body + minute)
        return write_dng(path, counts, self.pattern, self.black, self.white, self.model, **shot | options)

    def reference(self, path, light, minute=0, **options):
        return self.shoot(path, light, 100, 8, minute, **options)

    def short(self, path, light, ratio, iso, minute=1, **options):
        return self.shoot(path, light / ratio, iso, 800 / ratio / iso, minute, **options)

    def darks(self, folder, isos=(400, 3200), each=2):
        """Lens-cap frames CAP_0, CAP_1, ..."""
        for n, iso in enumerate(np.repeat(isos, each).tolist()):
            self.shoot(folder / f"CAP_{n}.DNG", np.zeros(self.shape), iso, 1 / 800, 100 + n)
        return folder

    def pairs(self, folder, settings=None):
        """References IMG_00, IMG_10, ... and their noisy frames IMG_01, IMG_11, ..."""
        settings = settings or [(ratio, iso) for ratio in (100, 200, 300) for iso in (400, 3200)]
        for n, (ratio, iso) in enumerate(settings):
            self.reference(folder / f"IMG_{n}0.DNG", self.scene(n), 10 * n)
            self.short(folder / f"IMG_{n}1.DNG", self.scene(n), ratio, iso, 10 * n + 1)
        return folder
