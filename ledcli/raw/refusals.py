"""Naming the files that cannot be denoised. Each function returns the problem, or None."""

import rawpy

from ledcli.raw.containers import Container
from ledcli.raw.float_samples import has_float_samples
from ledcli.raw.known_cameras import is_listed
from ledcli.raw.opcodes import BAD_CONSTANT, BAD_LIST, LIST_1, read_opcodes
from ledcli.raw.shot import Shot
from ledcli.raw.tags import Tag, Tags, number, numbers

MAX_MEGAPIXELS = 250
MIN_SIDE = 22  # LibRaw's limit

COPY_AGAIN = "Copy it from the card again."
USE_ORIGINAL = "Use the camera's original RAW file."
OR_DESCRIBE = "Use the camera's original RAW file, or describe a sensor's bare data with --sensor."
OTHER_SENSOR = "and led denoises only Bayer, X-Trans and monochrome ones. Use another denoiser for it."
TRUNCATED = f"is truncated or damaged. {COPY_AGAIN}"
UNRECOGNISED = "is damaged, or not a RAW file that LibRaw knows. Copy it again, or convert it to DNG."
UNFINISHED = "ends in zeros, as an unfinished copy does. Wait for the copy, or copy it from the card again."
CONVERT = "Convert it to a lossless DNG with Adobe DNG Converter, and denoise that."
PLAIN_TIFF = f"is a TIFF picture, not a RAW file. {OR_DESCRIBE}"
LINEAR = f"is already demosaiced (a linear DNG, or a small or pixel-shift RAW). {USE_ORIGINAL}"

PICTURES = {b"\xff\xd8\xff": "JPEG", b"\x89PNG": "PNG"}
SONY_LOSSY, SONY_NEWEST, SONY_IMAGE_SIZE = 32767, 32766, 0x7038
COMPRESSIONS = {52546: "JPEG XL", 34892: "lossy JPEG", 8: "deflate", 9: "VC-5", SONY_NEWEST: "Sony's newest"}
PHASE_ONE = b"IIIICwaR", b"MMMMRawC"
RW2_DATA_OFFSET, RW2_FORMAT, RW2_WIDTH, RW2_HEIGHT = 0x118, 0x2D, 2, 3


def problem_in_header(data: bytes, container: Container, tags: Tags) -> str | None:
    """What can be told before LibRaw allocates anything."""
    if not data:
        return f"is empty. {COPY_AGAIN}"
    for magic, kind in PICTURES.items():
        if data.startswith(magic):
            return f"is a {kind} picture, not a RAW file. {USE_ORIGINAL if kind == 'JPEG' else OR_DESCRIBE}"
    if _is_plain_tiff(tags) and Tag.Make not in tags.main:  # LibRaw would guess a pattern for a grey one
        return PLAIN_TIFF
    if not tags.is_dng and any(magic in data[:32] for magic in PHASE_ONE):
        return f"is a Phase One IIQ, whose black levels LibRaw does not hand over. {CONVERT}"
    if tags.is_dng and number(tags.raw, Tag.BitsPerSample) > 16 and not has_float_samples(tags.raw):
        return "holds integers of more than 16 bits, which LibRaw cannot decode. Save it with float samples."
    if _is_sonys_newest(tags):
        return _undecodable(SONY_NEWEST)
    for opcode in read_opcodes(tags.raw, LIST_1):
        if opcode.kind not in (BAD_CONSTANT, BAD_LIST) and not opcode.is_optional:
            return f"needs opcode {opcode.kind} of OpcodeList1, which led cannot apply. {USE_ORIGINAL}"
    if problem := problem_in_size(number(tags.raw, Tag.ImageLength), number(tags.raw, Tag.ImageWidth)):
        return problem
    if number(tags.raw, Tag.SamplesPerPixel) > 2:
        return LINEAR
    if (expected := max(container.declared_size, end_of_pixels(tags))) > len(data):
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
        return f"is from a {'CMYG' if set(filters) == set('CMYG') else filters} sensor, {OTHER_SENSOR}"
    if raw.sizes.height > raw.sizes.raw_height:
        return f"is from a diagonal Super CCD sensor, {OTHER_SENSOR}"
    return None


def explain_failure(error: rawpy.LibRawError, container: Container, tags: Tags, shot: Shot) -> str:
    """Word LibRaw's refusal of a file that is as long as its header says."""
    if isinstance(error, rawpy.LibRawTooBigError | rawpy.LibRawUnsufficientMemoryError):
        return "is too large to decode. Close other programs, or use a smaller frame."
    if container == Container():
        return f"is not a RAW file. {OR_DESCRIBE}"
    if _is_plain_tiff(tags):
        return PLAIN_TIFF
    if shot.camera and not tags.is_dng and not is_listed(shot):
        return f"is from the {shot.camera}, which LibRaw does not know and cannot decode. {CONVERT}"
    if not isinstance(error, rawpy.LibRawFileUnsupportedError) or not tags.main:
        return TRUNCATED
    if (code := int(number(tags.raw, Tag.Compression))) > 1:
        return _undecodable(code)
    return UNRECOGNISED


def _is_plain_tiff(tags: Tags) -> bool:
    """A camera's file may start with a small picture too, but it has a directory of sensor data."""
    is_picture = Tag.Photometric in tags.main and not number(tags.main, Tag.NewSubfileType)
    return is_picture and not (tags.is_dng or tags.raw or Tag.SubIFD in tags.main)


def _undecodable(compression: int) -> str:
    name = COMPRESSIONS.get(compression, f"type {compression}")
    return f"uses a compression that LibRaw cannot decode ({name}). {CONVERT}"


def _is_sonys_newest(tags: Tags) -> bool:
    """Sony's older lossy compression takes a byte for each pixel. LibRaw mistakes any less for its oldest."""
    compression = number(tags.raw, Tag.Compression)
    size = sum(numbers(tags.raw, Tag.StripByteCounts) + numbers(tags.raw, Tag.TileByteCounts))
    smaller = size < number(tags.raw, Tag.ImageWidth) * number(tags.raw, Tag.ImageLength)
    return compression == SONY_NEWEST or (
        compression == SONY_LOSSY and SONY_IMAGE_SIZE in tags.raw and smaller
    )


def end_of_pixels(tags: Tags) -> int:
    """LibRaw decodes some truncated files without complaint, so the header's word is checked. 0 if none."""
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
