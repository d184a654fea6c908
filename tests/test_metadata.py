"""What goes from a photo and its sidecars into the output, besides the pixels."""

import os
import struct
from pathlib import Path

import numpy as np
import pytest
import tifffile
from editors import exiftool, needs
from rig import ROOT, blob, noisy, opcodes, read_levels, scene, write_dng

import ledcli
from ledcli.raw.camera_names import unique_model
from ledcli.raw.containers import CR3_XMP, Container, open_container
from ledcli.raw.dng import encode_dng
from ledcli.raw.known_cameras import is_borrowed, is_listed
from ledcli.raw.levels import as_integers
from ledcli.raw.maker_notes import Equipment, read_equipment
from ledcli.raw.shot import Shot
from ledcli.raw.tags import MakerNotes, Tags, read_tags
from ledcli.raw.xmp import gather_xmp

COUNTS = 512 + noisy(3000 * scene(0, (64, 64)))
DATA = ROOT / "tests" / "data"
LIGHTROOM = (DATA / "lightroom.xmp").read_text("utf-8")


def denoised(**options):
    return ledcli.denoise(write_dng("a.dng", COUNTS, **options), fast=True, overwrite=True)


def stored(path, code, layout):
    """A tag's bytes, unpacked in the file's own order."""
    with tifffile.TiffFile(path) as file:
        (tag,) = (page.tags[code] for page in (file.pages[0], *file.pages[0].pages) if code in page.tags)
        file.filehandle.seek(tag.valueoffset)
        return struct.unpack(file.byteorder + layout, file.filehandle.read(tag.valuebytecount))


@needs("exiftool")
@pytest.mark.parametrize(("sidecar", "format"), [("a.xmp", "dng"), ("a.dng.xmp", "tiff"), ("a.XMP", "jpg")])
def test_ratings_keywords_and_the_files_time_follow_but_edits_do_not(led, sidecar, format):
    os.utime(write_dng("a.dng", COUNTS), (1e9, 1e9))
    Path(sidecar).write_text(LIGHTROOM, "utf-8")
    led("denoise", "a.dng", "--fast", "--format", format)
    found = exiftool(f"a-led.{format}", "-XMP:all")
    wanted = {"Rating": 4, "Label": "Red", "Subject": ["café & bar", "night"], "Title": "Harbour"}
    assert found == wanted | {"SourceFile": f"a-led.{format}"}
    assert Path(f"a-led.{format}").stat().st_mtime == 1e9
    assert Path(sidecar).read_text("utf-8") == LIGHTROOM


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_sidecar_reads_the_same_however_it_was_saved_or_edited(encoding):
    Path("a.xmp").write_text(LIGHTROOM.replace('"60"', '"20"').replace("10:00", "11:00"), encoding)
    assert gather_xmp(Path("a.nef"), b"") == gather_xmp(Path("b.nef"), LIGHTROOM.encode())


def test_the_newest_word_on_each_property_holds():
    Path("a.nef.xmp").write_text(LIGHTROOM.replace('"4"', '"2"').replace('xmp:Label="Red"', ""), "utf-8")
    Path("a.xmp").write_text(LIGHTROOM.replace('"4"', '"3"').replace('xmp:Label="Red"', ""), "utf-8")
    os.utime("a.xmp", (1e9, 1e9))
    packet, _ = gather_xmp(Path("a.nef"), LIGHTROOM.encode())
    assert (packet.count(b"Rating"), b'Rating="2"' in packet, b'Label="Red"' in packet) == (1, True, True)


def test_a_damaged_sidecar_is_named_and_the_photo_is_done(led):
    Path("a.xmp").write_text(LIGHTROOM[:300])
    result = led("denoise", write_dng("a.dng", COUNTS), "--fast")
    assert result.stderr.startswith("warning: a.xmp: is not XMP")
    assert "Denoised 1 photo" in result.stdout


def test_a_cr3s_own_rating_is_found():
    box = CR3_XMP + LIGHTROOM.encode() + b'<?xpacket end="w"?>\0'
    data = b"\0\0\0\x10ftypcrx \0\0\0\1" + (len(box) + 4).to_bytes(4) + box
    assert b'Rating="4"' in gather_xmp(Path("a.cr3"), read_tags(open_container(data)).xmp)[0]


@pytest.mark.parametrize("order", "<>")
def test_tags_that_follow_the_byte_order_keep_their_meaning(led, order):
    caption = b"\x1c\2\x78\0\7harbour"
    tags = {
        33723: ("I", struct.unpack(order + "3I", caption)),
        52533: blob(struct.pack(order + "H4I", 0, 3127, 10000, 3290, 10000)),
        52544: blob(struct.pack(order + "2Id", 3, 4, 0.5)),
    }
    output = denoised(order=order, tags=tags)
    assert stored(output, 33723, "12s") == (caption,)
    assert stored(output, 52533, "H4I") == (0, 3127, 10000, 3290, 10000)
    assert stored(output, 52544, "2Id") == (3, 4, 0.5)
    assert read_levels(output).mean() == pytest.approx(read_levels("a.dng").mean(), rel=0.01)
    led("denoise", "a.dng", "--fast", "--format", "tiff")
    assert np.abs(np.diff(tifffile.imread("a-led.tiff").astype(float), axis=0)).mean() < 2500


@pytest.mark.parametrize(
    ("tags", "versions"),
    [
        ({}, (4, 1)),
        ({51022: opcodes((14, b"", 6, 0))}, (6, 6)),
        ({51022: opcodes((14, b"", 6, 1), (1, b""))}, (6, 3)),
        ({50778: ("H", (255,))}, (6, 6)),
        ({52544: blob(bytes(8))}, (7, 1)),
    ],
)
def test_the_versions_are_as_high_as_needed_and_no_higher(tags, versions):
    output = denoised(tags=tags)
    assert tuple(stored(output, code, "4B")[1] for code in (50706, 50707)) == versions


def test_editors_are_told_how_much_noise_is_gone(led):
    led("denoise", write_dng("a.dng", COUNTS), "--fast", "--strength", 0.75)
    assert stored("a-led.dng", 50935, "2I") == (3, 4)


@pytest.mark.parametrize("code", [0x8831, 0x8832, 0x8833])
def test_settings_are_kept_whichever_tag_holds_them(code):
    tags = {code: ("I", (102400,)), 0x920A: ("2I", (35, 1)), 50735: ("s", "007")}
    shot = ledcli.read_shot(denoised(iso=65535, tags=tags))
    assert (shot.iso, shot.focal_length, shot.serial) == (102400, 35, "007")


@needs("exiftool")
@pytest.mark.parametrize(
    ("name", "kept"),
    [("nikon-d2h-iso200.nef", "LensIDNumber"), ("panasonic-lx7-iso80.rw2", "InternalSerialNumber")],
)
def test_maker_notes_can_be_read_in_the_output(name, kept):
    frame = ledcli.read_raw(DATA / name)
    Path("a.dng").write_bytes(encode_dng(as_integers(frame, frame.planes())))
    before, after = (
        exiftool(path, f"-MakerNotes:{kept}", "-SerialNumber") for path in (DATA / name, "a.dng")
    )
    assert after[kept] == before[kept]
    assert frame.shot.serial == (before.get("SerialNumber", "").strip() or None)


def directory(offset, entries):
    """A little-endian directory that will stand at `offset`, with its values after it."""
    table, values = struct.pack("<H", len(entries)), b""
    for code, kind, count, data in entries:
        at = struct.pack("<I", offset + 6 + 12 * len(entries) + len(values))
        table += struct.pack("<HHI", code, kind, count) + (data if len(data) == 4 else at)
        values += data
    return table + bytes(4) + values


CANON_SETTINGS = struct.pack("<26H", *[0] * 23, 550, 180, 10)
NOTES = {
    "Canon": (directory(700, [(1, 3, 26, CANON_SETTINGS), (0xC, 4, 1, b"\7\0\0\0")]), "7", "18-55mm"),
    "Panasonic": (b"Panasonic\0\0\0" + directory(712, [(0x51, 2, 8, b"LUMIX G\0")]), None, "LUMIX G"),
    "OLYMPUS": (
        (b"OLYMPUS\0II\3\0" + directory(12, [(0x2010, 13, 1, b"\x40\0\0\0")])).ljust(64, b"\0")
        + directory(64, [(0x101, 2, 6, b"BH712\0"), (0x203, 2, 8, b"M.12-40\0")]),
        "BH712",
        "M.12-40",
    ),
}


@pytest.mark.parametrize("make", NOTES)
def test_the_lens_and_serial_number_are_found_in_maker_notes(make):
    data, serial, lens = NOTES[make]
    tags = Tags(maker_notes=MakerNotes(data, b"II", 700))
    assert read_equipment(Container(), tags, make) == Equipment(serial, lens)
    for length in range(len(data)):
        cut = read_equipment(Container(), Tags(maker_notes=MakerNotes(data[:length], b"II", 700)), make)
        assert cut.serial in (None, serial)


@pytest.mark.parametrize(
    ("make", "model", "name"),
    [
        ("SONY", "ILCE-6400", "Sony ILCE-6400"),
        ("NIKON CORPORATION", "NIKON Z 6_2", "Nikon Z 6 2"),
        ("NIKON", "COOLPIX P7800", "Nikon Coolpix P7800"),
        ("OLYMPUS CORPORATION", "E-M1MarkIII", "Olympus E-M1 Mark III"),
        ("OM Digital Solutions", "OM-1", "OM Digital Solutions OM-1"),
        ("RICOH IMAGING COMPANY, LTD.", "PENTAX K-1", "Pentax K-1"),
        ("Canon", "Canon EOS 350D DIGITAL", "Canon EOS 350D"),
        ("SEIKO EPSON CORP.", "R-D1", "Epson R-D1"),
    ],
)
def test_a_camera_is_named_as_adobe_does_and_known_to_libraw(make, model, name):
    assert unique_model(make, model) == name
    assert is_listed(Shot(make, model))


def test_a_new_camera_does_not_borrow_the_colours_of_its_ancestor():
    def native(model):
        tags = {271: ("s", "SONY"), 50706: None, 50708: None, 50721: None}
        return ledcli.read_raw(write_dng("a.arw", COUNTS, model=model, tags=tags))

    ancestor = native("ILCE-7").colour.xyz_to_camera
    assert is_borrowed(ancestor, Shot("SONY", "ILCE-7M9"))
    assert native("ILCE-7M9").colour.xyz_to_camera is None
    with pytest.raises(ledcli.FileError, match="colours LibRaw does not know"):
        ledcli.denoise("a.arw", fast=True)
