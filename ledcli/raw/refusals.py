"""Naming the files that cannot be denoised. Each function returns the problem, or None."""

import rawpy

from ledcli.raw.containers import Container
from ledcli.raw.tags import Tag, Tags, number, numbers

MAX_MEGAPIXELS = 250
MIN_SIDE = 22  # LibRaw's limit

COPY_AGAIN = "Copy it from the card again."
USE_ORIGINAL = "Use the camera's original RAW file."
BAYER_ONLY = "and led denoises only Bayer and monochrome sensors. Use another denoiser for this camera."
TRUNCATED = f"is truncated or damaged. {COPY_AGAIN}"
LINEAR = f"is already demosaiced (a linear DNG, or a small or pixel-shift RAW). {USE_ORIGINAL}"
X_TRANS = f"is from an X-Trans sensor, {BAYER_ONLY}"

PICTURES = {b"\xff\xd8\xff": "JPEG", b"\x89PNG": "PNG"}
COMPRESSIONS = {52546: "JPEG XL", 34892: "lossy JPEG", 8: "deflate", 9: "VC-5"}
RW2_DATA_OFFSET, RW2_FORMAT, RW2_WIDTH, RW2_HEIGHT = 0x118, 0x2D, 2, 3


def problem_in_header(data: bytes, container: Container, tags: Tags) -> str | None:
    """What can be told before LibRaw allocates anything."""
    if not data:
        return f"is empty. {COPY_AGAIN}"
    for magic, kind in PICTURES.items():
        if data.startswith(magic):
            return f"is a {kind} picture, not a RAW file. {USE_ORIGINAL}"
    if problem := problem_in_size(number(tags.raw, Tag.ImageLength), number(tags.raw, Tag.ImageWidth)):
        return problem
    if number(tags.raw, Tag.SamplesPerPixel) > 2:
        return LINEAR
    if numbers(tags.raw, Tag.CFARepeatPatternDim) == [6, 6]:
        return X_TRANS
    if (expected := max(container.declared_size, _end_of_pixels(tags))) > len(data):
        return f"is truncated: it has {len(data):,} of {expected:,} bytes. {COPY_AGAIN}"
    return None


def problem_in_size(height: float, width: float) -> str | None:
    if (megapixels := height * width / 1e6) > MAX_MEGAPIXELS:
        return f"has {megapixels:.0f} MP, above the limit of {MAX_MEGAPIXELS} MP. Use a smaller frame."
    if 0 < min(height, width) < MIN_SIDE:
        return f"is {width}x{height}, below the limit of {MIN_SIDE} pixels a side. Use a larger frame."
    return None


def problem_in_sensor(raw: rawpy.RawPy) -> str | None:
    """What shows once the file is unpacked."""
    if raw.raw_type != rawpy.RawType.Flat:
        return None if raw.num_colors == 1 else LINEAR
    if raw.num_colors == 1:
        return None
    if raw.color_desc != b"RGBG":
        filters = raw.color_desc.decode()
        return f"is from a {'CMYG' if set(filters) == set('CMYG') else filters} sensor, {BAYER_ONLY}"
    if raw.sizes.height > raw.sizes.raw_height:
        return f"is from a diagonal Super CCD sensor, {BAYER_ONLY}"
    if raw.raw_pattern is not None and raw.raw_pattern.shape == (6, 6):
        return X_TRANS
    return None


def explain_failure(error: rawpy.LibRawError, container: Container, tags: Tags) -> str:
    """Word LibRaw's refusal."""
    if isinstance(error, rawpy.LibRawTooBigError | rawpy.LibRawUnsufficientMemoryError):
        return "is too large to decode. Close other programs, or use a smaller frame."
    if container == Container():
        return f"is not a RAW file. {USE_ORIGINAL}"
    if not isinstance(error, rawpy.LibRawFileUnsupportedError) or not tags.main:
        return TRUNCATED
    if (code := int(number(tags.raw, Tag.Compression))) > 1:
        return (
            f"uses a compression that LibRaw cannot decode ({COMPRESSIONS.get(code, f'type {code}')}). "
            "Shoot lossless RAW, or convert it to a lossless DNG with Adobe DNG Converter."
        )
    return "is damaged, or not a RAW file that LibRaw knows. Copy it again, or convert it to DNG."


def _end_of_pixels(tags: Tags) -> int:
    """LibRaw decodes some truncated files without complaint, so the header's word is checked."""
    if 4 <= number(tags.main, RW2_FORMAT) <= 7:  # these pack at most 14 pixels into 16 bytes
        pixels = number(tags.main, RW2_WIDTH) * number(tags.main, RW2_HEIGHT)
        return int(number(tags.main, RW2_DATA_OFFSET) + pixels * 16 // 14)
    chunks = (Tag.StripOffsets, Tag.StripByteCounts), (Tag.TileOffsets, Tag.TileByteCounts)
    ends = [
        offset + size
        for offsets, sizes in chunks
        for offset, size in zip(numbers(tags.raw, offsets), numbers(tags.raw, sizes))
    ]
    return int(max(ends, default=0))
