"""One photo's turn in a batch: seeing which of its outputs are due, and making those."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

from ledcli.bare.description import Sensor
from ledcli.bare.file import BareFile
from ledcli.config import Settings
from ledcli.denoising.denoiser import Denoised, Denoiser
from ledcli.denoising.outcome import Outcome
from ledcli.denoising.output_names import Task
from ledcli.denoising.outputs import encode, encode_comparison, expected_size
from ledcli.denoising.selection import why_unwanted
from ledcli.denoising.signature import Record, Standing, Verdict, judge, marks_of, sealed
from ledcli.errors import FileError, LedError
from ledcli.files import Claim, NameTaken, digest, ensure_writable
from ledcli.inputs import open_input
from ledcli.raw.dng import require_colour
from ledcli.raw.own_files import NOTE, keep_record
from ledcli.raw.xmp import gather_xmp
from ledcli.work import Advance

LEFT_ALONE = {
    Standing.CHANGED: "was changed by another program",
    Standing.UNSEALED: "is from an older led, and may hold your edits",
}
ANOTHER_PHOTO = "was made from another photo of the same name as {}. Choose another -o, or --overwrite."
FOREIGN = "was not made by led, as far as it can tell, so it is kept. Choose another --suffix or -o."


@dataclass(frozen=True)
class Wishes:
    format: str
    exposure: float | None
    compare: bool
    overwrite: bool
    dry_run: bool
    limits: Settings  # on ISO and rating, as far as they were given
    sensor: Sensor | None

    def __post_init__(self) -> None:
        if self.exposure is not None and not abs(self.exposure) <= 16:
            raise LedError(f"An exposure of {self.exposure} stops is too far. Choose one from -16 to 16.")
        if self.exposure is not None and self.format in ("auto", "dng") and not self.compare:
            raise LedError(
                "A DNG keeps its exposure, as bare data does. Use --exposure with --format jpg, "
                "--format tiff or --compare."
            )


@dataclass(frozen=True)
class _Output:
    claim: Claim
    record: Record
    found: Verdict  # on the file that is in its place
    kind: str  # a format, "comparison", or "own" for that of bare data

    @property
    def may_be_anothers(self) -> bool:
        return bool(self.found.marks) and not self.found.same_source


class PhotoJob:
    def __init__(self, task: Task, denoiser: Denoiser, wishes: Wishes) -> None:
        self._task, self._denoiser, self._wishes = task, denoiser, wishes
        self.file = open_input(task.source, wishes.sensor)
        self._xmp, self._problems = gather_xmp(task.source, self.file.tags.xmp)

    def pass_over(self) -> Outcome | None:
        """The outcome of a photo that is not wanted."""
        settings = self._denoiser.settings(self.file.shot, self._wishes.limits)
        reason = why_unwanted(self.file, self._xmp, settings)
        return reason and Outcome(self._task.source, "skipped", reason=reason, warnings=(*self._problems,))

    def run(self, index: int, advance: Advance, on_start: Callable[[], object]) -> Outcome:
        """For the file's frame `index`. `on_start` is called if there is work to do."""
        outputs, shot = self._outputs(index), self.file.shot
        due = [output for output in outputs if output.found.standing in (Standing.ABSENT, Standing.OUTDATED)]
        alone = [
            FileError(output.claim.path, f"{why}, so it is left alone. --overwrite redoes it.")
            for output in outputs
            if (why := LEFT_ALONE.get(output.found.standing))
        ]
        paths = [output.claim.path for output in outputs]
        outcome = Outcome(self._task.source, "skipped", paths[0], (*paths, None)[1], warnings=tuple(alone))
        if not due:
            if not self._wishes.dry_run and any(output.may_be_anothers for output in outputs):
                self._require_own(outputs, marks_of(self.file.frame(index)))
            return replace(outcome, reason="left-alone" if alone else "already-done")
        look = self._denoiser.look(shot)
        outcome = replace(
            outcome,
            model=self._denoiser.choose(shot).label,
            look=look,
            camera=shot.camera,
            written=tuple(output.claim.path for output in due),
            warnings=(*alone, *self._problems),
        )
        if self._wishes.dry_run:
            pixels, own = self.file.pixels(index), len(self.file.data)
            size = sum(own if o.kind == "own" else expected_size(o.kind, pixels, look) for o in due)
            return replace(outcome, status="planned", size=size)
        on_start()
        return replace(outcome, status="done", size=self._make(index, outputs, due, advance))

    def _make(self, index: int, outputs: list[_Output], due: list[_Output], advance: Advance) -> int:
        """Returns the bytes written."""
        frame = self.file.frame(index)
        require_colour(frame)
        marks, size = marks_of(frame), 0
        self._require_own(outputs, marks)
        ensure_writable(due[0].claim.path)
        result = self._denoiser(replace(frame, tags=replace(frame.tags, xmp=self._xmp)), advance)
        for output in due:
            content = self._encode(result, output, marks)
            self._write(output, content)
            size += len(content)
        return size

    def _require_own(self, outputs: list[_Output], marks: tuple[str, ...]) -> None:
        for output in outputs:
            if output.may_be_anothers and output.found.marks.isdisjoint(marks):
                raise FileError(output.claim.path, ANOTHER_PHOTO.format(self._task.source))

    def _encode(self, result: Denoised, output: _Output, marks: tuple[str, ...]) -> bytes:
        kind, record = output.kind, str(replace(output.record, marks=marks))
        if kind == "own" and isinstance(self.file, BareFile):
            content = self.file.holding(result.planes, NOTE)
            # A frame without noise comes out as it went in, and must not pass for its own output.
            keep_record(content, record, output.claim.path.name * (content == self.file.data))
            return content
        if kind == "comparison":
            return sealed(encode_comparison(result, self._wishes.exposure, record))
        return sealed(encode(result, kind, self._wishes.exposure, record))

    @cached_property
    def _source(self) -> str:
        return digest(self.file.data)

    def _outputs(self, index: int) -> list[_Output]:
        wishes = self._wishes
        recipe = self._denoiser.recipe(self.file.shot) + (f", XMP {digest(self._xmp)}" if self._xmp else "")
        format = extension = "dng" if wishes.format == "auto" else wishes.format
        if isinstance(self.file, BareFile):
            recipe += f", sensor {digest(repr(self.file.sensor).encode())}"
            if wishes.format == "auto":
                format, extension = "own", self._task.source.suffix[1:]
        shown = recipe if wishes.exposure is None else f"{recipe}, exposure {wishes.exposure:g}"
        task = self._named_as_before(extension).for_frame(index)
        targets = {format: task.target(extension)}
        targets |= {"comparison": task.comparison} if wishes.compare else {}
        outputs = []
        for kind, path in targets.items():
            claim, record = Claim(path), Record(self._source, recipe if kind in ("dng", "own") else shown)
            if (found := judge(path, record)).standing == Standing.FOREIGN:
                raise FileError(path, FOREIGN)
            outputs.append(
                _Output(claim, record, Verdict(Standing.ABSENT) if wishes.overwrite else found, kind)
            )
        return outputs

    def _named_as_before(self, extension: str) -> Task:
        """A photo keeps the output that it has, though a namesake has come or gone since."""

        def holds_it(task: Task) -> bool:
            return judge(task.target(extension), Record(self._source, "")).same_source

        other = self._task.renamed
        return other if other and holds_it(other) and not holds_it(self._task) else self._task

    def _write(self, output: _Output, content: bytes) -> None:
        path = output.claim.path
        try:
            output.claim.write(content, self.file.modified_ns)
        except NameTaken:
            claim, standing = Claim(path), judge(path, output.record).standing
            if standing == Standing.FOREIGN:
                raise FileError(path, FOREIGN) from None
            if self._wishes.overwrite:
                claim.write(content, self.file.modified_ns)
            elif standing != Standing.CURRENT:  # else another run did the same
                raise
