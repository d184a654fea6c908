"""Which of the original's tags go into an output file."""

from ledcli.raw.frame import Frame
from ledcli.raw.tags import Directory, Tag, child, longs, opaque, pick, rationals, shorts, text

DESCRIPTIVE = Tag.ImageDescription, Tag.DateTime, Tag.Artist, Tag.Copyright, 0x4746  # the last is Rating
XMP, IPTC = 700, 33723

DNG_COLOUR = (
    *range(50721, 50730),  # colour and calibration matrices, analogue balance, white balance
    *(50730, 50731, 50732, 50734, 50739),  # baseline exposure, noise and sharpness; response limit; shadows
    *(50735, 50736),  # serial number, lens
    *(50778, 50779, 50879),  # illuminants, colorimetric reference
    *(50831, 50832, 50833, 50834),  # ICC profiles
    *(50931, 50932, 50934, 50936, 50937, 50938, 50939, 50940, 50941, 50942),  # the embedded profile
    *(50964, 50965, 50981, 50982, 51107, 51108, 51109, 51110),  # forward matrices, look table
    *range(52529, 52538),  # a third illuminant
    *(51043, 51044),  # a film's time code and frame rate
)
# Scale, user crop, anti-aliasing; OpcodeList2 and 3 (gain maps, lens warps); ProfileGainTableMap.
DNG_SENSOR = 50718, 50780, 51125, 50738, 51009, 51022, 52525
SONY_LENS_CORRECTIONS = range(0x7031, 0x7038)

# The maker note and the interoperability pointer hold offsets into the original file. The CFA
# pattern and the pixel dimensions describe its layout.
EXIF_LEFT_OUT = {0x927C, 0xA005, 0xA302, 0xA002, 0xA003}
EXIF_VERSION, EXPOSURE_TIME, F_NUMBER, ISO, TAKEN, LENS_MODEL = 0x9000, 0x829A, 0x829D, 0x8827, 0x9003, 0xA434
EXPOSURE_INDEX = 0x8832


def identity_tags(frame: Frame, software: str) -> Directory:
    """Who took the photo, when, where and how: the tags that every output format keeps."""
    shot, tags = frame.shot, frame.tags
    main = pick(tags.main, DESCRIPTIVE) | {Tag.Software: text(software)}
    for code, name in ((Tag.Make, shot.make), (Tag.Model, shot.model)):
        if name:
            main[code] = text(name)
    exif = pick(tags.exif, tags.exif.keys() - EXIF_LEFT_OUT)
    main[Tag.EXIFIFD] = child(_shot_as_exif(frame) | exif)
    if gps := pick(tags.gps, tags.gps):
        main[Tag.GPSIFD] = child(gps)
    return main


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
    if shot.lens:
        exif[LENS_MODEL] = text(shot.lens)
    return exif
