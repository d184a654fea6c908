"""One photo's turn in a batch: seeing which of its outputs are due, and making those."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from ledcli.denoising.denoiser import Denoised, Denoiser
from ledcli.denoising.output_names import Task
from ledcli.denoising.outputs import encode, encode_comparison
from ledcli.denoising.signature import Record, Standing, judge, marks_of, sealed
from ledcli.errors import FileError
from ledcli.files import Claim, NameTaken, digest, ensure_writable
from ledcli.raw.dng import require_colour
from ledcli.raw.read import RawFile
from ledcli.raw.xmp import gather_xmp
from ledcli.work import Advance

LEFT_ALONE = {
    Standing.CHANGED: "was changed by another program",
    Standing.UNSEALED: "is from an older led, and may hold your edits",
}
ANOTHER_PHOTO = "was made from another photo of the same name. Choose another -o, or --overwrite."


@dataclass(frozen=True)
class Outcome:
    source: Path
    status: Literal["done", "skipped", "failed"]
    output: Path | None = None
    comparison: Path | None = None
    model: str | None = None
    error: FileError | None = None
    warnings: tuple[FileError, ...] = ()  # what was left alone or passed over
    written: tuple[Path, ...] = ()  # those of the two outputs that this run made


@dataclass(frozen=True)
class Wishes:
    format: str
    exposure: float | None
    compare: bool
    overwrite: bool


@dataclass(frozen=True)
class _Output:
    claim: Claim
    record: Record
    standing: Standing
    marks: set[str]  # of the photo that the file in its place was made from
    encode: Callable[[Denoised, str], bytes]


class PhotoJob:
    def __init__(self, task: Task, denoiser: Denoiser, wishes: Wishes) -> None:
        self._task, self._denoiser, self._wishes = task, denoiser, wishes
        self.file = RawFile(task.source)
        self._source = digest(self.file.data)
        self._xmp, self._problems = gather_xmp(task.source, self.file.tags.xmp)

    def run(self, index: int, advance: Advance, on_start: Callable[[], object]) -> Outcome:
        """For the file's frame `index`. `on_start` is called if there is work to do."""
        outputs = self._outputs(index)
        due = [output for output in outputs if output.standing in (Standing.ABSENT, Standing.OUTDATED)]
        alone = [
            FileError(o.claim.path, f"{LEFT_ALONE[o.standing]}, so it is left alone. --overwrite redoes it.")
            for o in outputs
            if o.standing in LEFT_ALONE
        ]
        paths = [output.claim.path for output in outputs]
        outcome = Outcome(self._task.source, "skipped", paths[0], (*paths, None)[1], warnings=tuple(alone))
        if not due:
            return outcome
        on_start()
        frame = self.file.frame(index)
        require_colour(frame)
        marks = marks_of(frame)
        for output in due:
            if output.standing == Standing.OUTDATED and output.marks.isdisjoint(marks):
                raise FileError(output.claim.path, ANOTHER_PHOTO)
        ensure_writable(paths[0])
        result = self._denoiser(replace(frame, tags=replace(frame.tags, xmp=self._xmp)), advance)
        for output in due:
            self._write(output, sealed(output.encode(result, str(replace(output.record, marks=marks)))))
        written = tuple(output.claim.path for output in due)
        return replace(
            outcome, written=written, status="done", model=result.model, warnings=(*alone, *self._problems)
        )

    def _outputs(self, index: int) -> list[_Output]:
        wishes, task = self._wishes, self._task.for_frame(index)
        recipe = self._denoiser.recipe(self.file.shot) + (f", XMP {digest(self._xmp)}" if self._xmp else "")
        shown = recipe if wishes.exposure is None else f"{recipe}, exposure {wishes.exposure:g}"

        def output(path: Path, recipe: str, encoder: Callable[[Denoised, str], bytes]) -> _Output:
            claim, record = Claim(path, wishes.overwrite), Record(self._source, recipe)
            standing, marks = (Standing.ABSENT, set()) if wishes.overwrite else judge(path, record)
            return _Output(claim, record, standing, marks, encoder)

        photo = output(
            task.target(wishes.format),
            recipe if wishes.format == "dng" else shown,
            lambda result, software: encode(result, wishes.format, wishes.exposure, software),
        )
        if not wishes.compare:
            return [photo]
        return [photo, output(task.comparison, shown, lambda r, s: encode_comparison(r, wishes.exposure, s))]

    def _write(self, output: _Output, content: bytes) -> None:
        try:
            output.claim.write(content, self.file.modified_ns)
        except NameTaken:
            standing, _ = judge(output.claim.path, output.record)
            if standing != Standing.CURRENT:  # else another run did the same
                raise
