"""The photographer's ratings, labels, keywords and captions, from a file's XMP and its sidecars."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import cast
from xml.dom import XMLNS_NAMESPACE, minidom
from xml.parsers.expat import ExpatError

from ledcli.errors import FileError, reading

MAX_SIDECAR_BYTES = 1 << 25
RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
DARKTABLE, PHOTOSHOP = "http://darktable.sf.net/", "http://ns.adobe.com/photoshop/1.0/"

# Edits, which were made for a noisy picture, and what describes the original as a file.
LEFT_OUT = (
    "http://ns.adobe.com/camera-raw-",
    DARKTABLE,
    "http://www.bibblelabs.com/",
    "http://www.alienskin.com/",
    "http://ns.adobe.com/tiff/1.0/",
    "http://ns.adobe.com/xap/1.0/mm/",
    *(f"http://ns.adobe.com/xap/1.0/{name}" for name in ("CreatorTool", "MetadataDate", "ModifyDate")),
    *(PHOTOSHOP + name for name in ("SidecarForExtension", "EmbeddedXMPDigest", "LegacyIPTCDigest")),
    "http://purl.org/dc/elements/1.1/format",
)
KEPT = DARKTABLE + "colorlabels"
RATING = "http://ns.adobe.com/xap/1.0/Rating"

PACKET = (
    '<?xpacket begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"?><x:xmpmeta xmlns:x="adobe:ns:meta/">'
    f'<rdf:RDF xmlns:rdf="{RDF}">{{}}</rdf:RDF></x:xmpmeta><?xpacket end="w"?>'
)
_UNREADABLE = ExpatError, RecursionError, ValueError, LookupError

Property = minidom.Attr | minidom.Element


def gather_xmp(photo: Path, embedded: bytes) -> tuple[bytes, list[FileError]]:
    """One packet for the photo's output, and the sidecars that had to be passed over.

    Where they differ, a sidecar wins over the file itself, and the newer sidecar over the older.
    """
    properties: dict[str, str] = {}
    problems = []
    with suppress(*_UNREADABLE):  # else it goes along as it is
        properties, embedded = _read(embedded, photo), b""
    for sidecar in sidecars_of(photo):
        try:
            with reading(sidecar), sidecar.open("rb") as file:
                properties |= _read(file.read(MAX_SIDECAR_BYTES), photo)
        except FileError as error:
            problems.append(error)
        except _UNREADABLE:
            problem = (
                "is not XMP, so its rating and keywords were not copied. Save it again from your editor."
            )
            problems.append(FileError(sidecar, problem))
    descriptions = "".join(properties[name] for name in sorted(properties))
    return PACKET.format(descriptions).encode() if properties else embedded, problems


def rating_in(packet: bytes) -> float | None:
    """The stars, with -1 for a rejected photo."""
    with suppress(*_UNREADABLE):
        return float(_text(_by_name(packet)[RATING]))
    return None


def sidecars_of(photo: Path) -> list[Path]:
    """Oldest first."""
    times = {}
    for name in (stem + suffix for stem in (photo.stem, photo.name) for suffix in (".xmp", ".XMP")):
        with suppress(OSError):
            if (sidecar := photo.with_name(name)).is_file():
                times[sidecar] = sidecar.stat().st_mtime_ns
    return sorted(times, key=times.__getitem__)


def _read(packet: bytes, photo: Path) -> dict[str, str]:
    """Each property worth keeping by its full name, as an rdf:Description of its own."""
    found = _by_name(packet)
    if owner := found.get(PHOTOSHOP + "SidecarForExtension"):
        # a.xmp may be that of another photo of this name.
        other = photo.with_suffix("." + "".join(filter(str.isalnum, _text(owner))))
        if other.suffix.casefold() != photo.suffix.casefold() and other.exists():
            return {}
    return {n: _described(node) for n, node in found.items() if n == KEPT or not n.startswith(LEFT_OUT)}


def _by_name(packet: bytes) -> dict[str, Property]:
    if not packet.strip(b"\0 \r\n"):
        return {}
    document = minidom.parseString(packet.lstrip().partition(b"<?xpacket end")[0].removesuffix(b"\0" * 4))
    return {f"{node.namespaceURI}{node.localName}": node for node in _properties(document)}


def _properties(document: minidom.Document) -> Iterator[Property]:
    for root in document.getElementsByTagNameNS(RDF, "RDF"):
        for description in _children(root):
            attributes = cast(Iterator[minidom.Attr], description.attributes.values())
            yield from (a for a in attributes if a.namespaceURI not in (None, RDF, XMLNS_NAMESPACE))
            yield from _children(description)


def _children(element: minidom.Element) -> list[minidom.Element]:
    return [node for node in element.childNodes if isinstance(node, minidom.Element)]


def _text(node: Property) -> str:
    return (
        node.value if isinstance(node, minidom.Attr) else "".join(c.nodeValue or "" for c in node.childNodes)
    )


def _described(node: Property) -> str:
    """With the namespaces that it uses, wherever its packet declared them."""
    description = minidom.Document().createElementNS(RDF, "rdf:Description")
    description.setAttribute("rdf:about", "")
    parts: list[Property] = [node]
    if isinstance(node, minidom.Attr):
        description.setAttribute(node.name, node.value)
    else:
        description.childNodes.append(node)
        for element in (node, *node.getElementsByTagName("*")):
            parts += [element, *cast(Iterator[minidom.Attr], element.attributes.values())]
    for part in parts:
        if part.namespaceURI and part.prefix not in ("xml", "xmlns") and part.nodeName != "xmlns":
            description.setAttribute(f"xmlns:{part.prefix}" if part.prefix else "xmlns", part.namespaceURI)
    return description.toxml()
