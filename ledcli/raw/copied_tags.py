"""Which of the original's tags go into an output file."""

from ledcli.raw.frame import Frame
from ledcli.raw.opcodes import LIST_2, LIST_3
from ledcli.raw.tags import (
    MAKER_NOTE,
    PRIVATE_DATA,
    XMP,
    Directory,
    Tag,
    child,
    longs,
    octets,
    opaque,
    pick,
    rationals,
    shorts,
    text,
)

DESCRIPTIVE = Tag.ImageDescription, Tag.DateTime, Tag.Artist, Tag.Copyright
RATING, IPTC, CAMERA_SERIAL = 0x4746, 33723, 50735

DNG_COLOUR = (
    *range(50721, 50730),  # colour and calibration matrices, analogue balance, white balance
    *(50730, 50731, 50732, 50734, 50739),  # baseline exposure, noise and sharpness; response limit; shadows
    *(50709, 50735, 50736),  # localised model, serial number, lens
    *(50778, 50779, 50879),  # illuminants, colorimetric reference
    *(50831, 50832, 50833, 50834),  # ICC profiles
    *(50931, 50932, 50934, 50936, 50937, 50938, 50939, 50940, 50941, 50942),  # the embedded profile
    *(50964, 50965, 50981, 50982, 51107, 51108, 51109, 51110),  # forward matrices, look table
    *range(52529, 52539),  # a third illuminant
    *(52543, 52551, 52552),  # the profile's RGB tables, dynamic range and group
    *(51043, 51044, 51058, 51081, 51105, 52548),  # time code, frame rate, T-stop, reel, camera, sequence
)
DNG_SENSOR = (
    *(50718, 50780, 51125),  # scale, user crop
    *(50711, 50733, 50737, 50738),  # filter layout, green split, chroma blur, anti-aliasing
    *(LIST_2, LIST_3),  # opcodes: gain maps, lens warps
)
GAIN_TABLE, GAIN_TABLE_2 = 52525, 52544  # written to the raw and the first directory, and found in either
SONY_LENS_CORRECTIONS = range(0x7031, 0x7038)

# The maker note and the interoperability pointer hold offsets into the original file. The CFA
# pattern, the components and the pixel dimensions describe its layout.
EXIF_LEFT_OUT = {MAKER_NOTE, 0xA005, 0xA302, 0x9101, 0x9102, 0xA002, 0xA003}
EXIF_VERSION, EXPOSURE_TIME, F_NUMBER, ISO, TAKEN, LENS_MODEL = 0x9000, 0x829A, 0x829D, 0x8827, 0x9003, 0xA434
EXPOSURE_INDEX, FOCAL_LENGTH, BODY_SERIAL = 0x8832, 0x920A, 0xA431
# TIFF/EP lets these stand in the first directory.
EXIF_IN_MAIN = (
    *(0x8822, *range(0x8830, 0x8836), 0x9004, *range(0x9010, 0x9013), *range(0x9201, 0x920B)),
    *(*range(0x9290, 0x9293), *range(0xA401, 0xA40B), *range(0xA430, 0xA436)),
)


def identity_tags(frame: Frame, software: str) -> Directory:
    """Who took the photo, when, where and how: the tags that every output format keeps."""
    shot, tags = frame.shot, frame.tags
    main = pick(tags.main, DESCRIPTIVE) | {Tag.Software: text(software)}
    if b"Rating" not in tags.xmp:  # which may be newer than the camera's
        main |= pick(tags.main, [RATING])
    for code, name in ((Tag.Make, shot.make), (Tag.Model, shot.model)):
        if name:
            main[code] = text(name)
    exif = pick(tags.main, EXIF_IN_MAIN) | pick(tags.exif, tags.exif.keys() - EXIF_LEFT_OUT)
    main[Tag.EXIFIFD] = child(_shot_as_exif(frame) | exif)
    if gps := pick(tags.gps, tags.gps):
        main[Tag.GPSIFD] = child(gps)
    return main


def photographers_tags(frame: Frame) -> Directory:
    """Ratings, keywords and captions, as a TIFF or a DNG holds them."""
    return pick(frame.tags.main, [IPTC]) | ({XMP: octets(*frame.tags.xmp)} if frame.tags.xmp else {})


def makers_tags(frame: Frame) -> Directory:
    """The serial number and the maker notes, as a DNG holds them."""
    tags, kept = frame.tags, {CAMERA_SERIAL: text(frame.shot.serial)} if frame.shot.serial else {}
    if tags.is_dng and (private := pick(tags.main, [PRIVATE_DATA])):
        return kept | private
    return kept | ({PRIVATE_DATA: tags.maker_notes.as_private_data()} if tags.maker_notes else {})


def _shot_as_exif(frame: Frame) -> Directory:
    """For the settings that the original keeps somewhere other than its Exif directory."""
    shot = frame.shot
    exif = {EXIF_VERSION: opaque(b"0230")}
    if shot.iso:
        exif |= {ISO: shorts(min(shot.iso, 65535)), EXPOSURE_INDEX: longs(shot.iso)}
    if shot.seconds:
        exif[EXPOSURE_TIME] = rationals([shot.seconds])
    if shot.aperture:
        exif[F_NUMBER] = rationals([shot.aperture])
    if shot.taken:
        exif[TAKEN] = text(f"{shot.taken:%Y:%m:%d %H:%M:%S}")
    if shot.focal_length:
        exif[FOCAL_LENGTH] = rationals([shot.focal_length])
    return exif | {
        code: text(name) for code, name in ((LENS_MODEL, shot.lens), (BODY_SERIAL, shot.serial)) if name
    }
