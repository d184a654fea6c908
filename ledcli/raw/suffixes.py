"""The endings of the names of the files that led reads."""

_RAW_FORMATS = """
    3fr ari arq arw bay cap cr2 cr3 crw cs1 dcr dcs dng drf erf fff gpr iiq k25 kdc
    mdc mef mos mrw nef nrw orf ori pef ptx pxn raf raw rw2 rwl sr2 srf srw sti x3f
"""
RAW_SUFFIXES = frozenset(f".{name}" for name in _RAW_FORMATS.split())
FITS_SUFFIXES = frozenset({".fits", ".fit", ".fts"})
BARE_SUFFIXES = FITS_SUFFIXES | {".raw", ".bin", ".png", ".pgm", ".tif", ".tiff", ".npy"}


def input_suffixes(described: bool) -> frozenset[str]:
    """Most bare data counts only if a sensor file has `described` it."""
    return RAW_SUFFIXES | (BARE_SUFFIXES if described else FITS_SUFFIXES)
