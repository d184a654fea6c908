"""Reading a RAW file through LibRaw."""

import io
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path

import numpy as np
import rawpy

from ledcli.errors import FileError, reading
from ledcli.raw import refusals
from ledcli.raw.containers import open_container
from ledcli.raw.float_samples import has_float_samples, read_float_samples
from ledcli.raw.frame import Frame
from ledcli.raw.quiet import quiet
from ledcli.raw.shot import Shot, describe_shot
from ledcli.raw.tags import Tags, read_tags
from ledcli.raw.unfinished import with_tail_replaced
from ledcli.raw.unpacked import to_frame

MAX_FILE_BYTES = 1 << 31  # LibRaw's limit


class RawFile:
    """A file's bytes, read once. Nothing is decoded until a frame is asked for."""

    def __init__(self, path: Path) -> None:
        with reading(path):
            status = path.stat()
            if status.st_size >= MAX_FILE_BYTES:
                raise FileError(path, f"is over 2 GB, too large for a RAW photo. {refusals.USE_ORIGINAL}")
            self.path, self.data, self.modified_ns = path, path.read_bytes(), status.st_mtime_ns
        self.container = open_container(self.data)
        self.tags = read_tags(self.container)

    @cached_property
    def shot(self) -> Shot:
        """What the tags alone say. That is all there is to know of the camera, but not of its settings."""
        return describe_shot(self.container, self.tags)

    def full_shot(self) -> Shot:
        """With what LibRaw finds if the tags lack the exposure. It decodes the pixels before it tells."""
        if self.shot.exposure and self.shot.taken:
            return self.shot
        with suppress(rawpy.LibRawError), _opened(self.data) as raw:
            return describe_shot(self.container, self.tags, raw)
        return self.shot

    def pixels(self, index: int = 0) -> int:
        """How many a frame has. Raises FileError for what the header shows to be wrong."""
        self._refuse(refusals.problem_in_header(self.data, self.container, self.tags))
        with self._failures(self.tags), _opened(self.data, index) as raw:
            return int(raw.sizes.height * raw.sizes.width)

    def has_frame(self, index: int) -> bool:
        """Pixel shift, dual pixel and burst files hold several."""
        try:
            with _opened(self.data, index) as raw:
                raw.unpack()
        except rawpy.LibRawRequestForNonexistentImageError:
            return False
        except rawpy.LibRawError as error:
            return not isinstance(error, rawpy.LibRawFileUnsupportedError)  # else it is there, and damaged
        return True

    def frame(self, index: int = 0) -> Frame:
        tags = read_tags(self.container, index) if index else self.tags
        self._refuse(refusals.problem_in_header(self.data, self.container, tags))
        other_tail = with_tail_replaced(self.data, refusals.end_of_pixels(tags))
        try:
            frame = self._decode(self.data, tags, index)
            if not other_tail or np.array_equal(frame.mosaic, self._decode(other_tail, tags, index).mosaic):
                return frame
        except FileError as error:
            if not other_tail or error.problem not in (refusals.TRUNCATED, refusals.UNRECOGNISED):
                raise
        raise FileError(self.path, refusals.UNFINISHED)

    def _decode(self, data: bytes, tags: Tags, index: int) -> Frame:
        with self._failures(tags), _opened(data, index) as raw:
            self._refuse(refusals.problem_in_size(raw.sizes.height, raw.sizes.width))
            raw.unpack()
            self._refuse(refusals.problem_in_sensor(raw))
            is_float = tags.is_dng and has_float_samples(tags.raw)
            floats = read_float_samples(data, tags.raw) if is_float else None
            return to_frame(self.path, raw, describe_shot(self.container, tags, raw), tags, floats)

    @contextmanager
    def _failures(self, tags: Tags) -> Iterator[None]:
        try:
            yield
        except rawpy.LibRawError as error:
            problem = refusals.explain_failure(error, self.container, tags, self.shot)
            raise FileError(self.path, problem) from error
        except ValueError as error:
            raise FileError(self.path, refusals.TRUNCATED) from error

    def _refuse(self, problem: str | None) -> None:
        if problem:
            raise FileError(self.path, problem)


@contextmanager
def _opened(data: bytes, index: int = 0) -> Iterator[rawpy.RawPy]:
    with quiet, rawpy.RawPy() as raw:
        raw.set_unpack_params(shot_select=index)
        raw.open_buffer(io.BytesIO(data))
        yield raw
