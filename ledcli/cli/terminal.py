"""Printing. Everything passes through here as plain text, so no file name is ever read as markup."""

import json
import re
import sys
import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from functools import wraps
from typing import TYPE_CHECKING, Any

import typer
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from ledcli.errors import LedError, LedWarning
from ledcli.work import Progress, silent

if TYPE_CHECKING:
    from ledcli.denoising.models import Models

INTERRUPTED = 130
LOG_SECONDS = 20

Part = object | tuple[object, str]  # something to show, with its style


out = Console(markup=False, emoji=False, highlight=False)
err = Console(markup=False, emoji=False, highlight=False, stderr=True)


def _text(*parts: Part) -> Text:
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    text = Text()
    for part in parts:
        value, style = part if isinstance(part, tuple) else (part, "")
        shown = re.sub(r"[\x00-\x1f\x7f-\x9f]", lambda match: repr(match[0])[1:-1], str(value))
        text.append(shown.encode(encoding, "backslashreplace").decode(encoding), style)
    return text


def say(*parts: Part) -> None:
    """One line, which only the terminal wraps, so that paths and commands can be copied."""
    out.print(_text(*parts), soft_wrap=True)


def explain(paragraph: str, indent: str = "") -> None:
    """Prose, wrapped between words and hanging under `indent`."""
    grid = Table.grid()
    grid.add_row(_text(indent), _text(paragraph))
    grid.columns[1].overflow = "fold"
    out.print(grid)


def complain(message: object, label: str = "error") -> None:
    style = "bold red" if label == "error" else "yellow"
    # On a terminal both streams share the screen, and only `out` knows how to print above a bar.
    console = out if out.is_terminal and err.is_terminal else err
    console.print(_text((f"{label}: ", style), message), soft_wrap=True)


def mention_profiles(models: Models) -> None:
    """Say, once each, which profiles were damaged or outdated."""
    for notes, label in ((models.damaged, "passed over"), (models.advice, "note")):
        while notes:
            complain(notes.pop(0), label)


def show_table(headers: list[str], rows: Iterable[Iterable[Part]], text_columns: int = 1) -> None:
    """The first `text_columns` are aligned left, and the rest, being numbers, right."""
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for index, header in enumerate(headers):
        table.add_column(header, justify="left" if index < text_columns else "right", overflow="fold")
    for row in rows:
        table.add_row(*map(_text, row))
    out.print(table)
    say()


def show_json(value: Any, indent: int | None = 2) -> None:
    print(json.dumps(value, indent=indent, default=str), flush=True)


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


@contextmanager
def progress_bar(enabled: bool = True) -> Iterator[Progress]:
    """A bar with the time left for each stage in turn. In a log, a line now and then."""
    from rich import progress as bars

    if not enabled:
        yield silent
        return
    if not out.is_terminal:
        yield _LoggedProgress()
        return
    columns = (
        "{task.description}",
        bars.BarColumn(),
        bars.TaskProgressColumn(),
        bars.TimeRemainingColumn(),
        "left",
    )
    with bars.Progress(
        *columns, console=out, transient=True, refresh_per_second=4, redirect_stderr=False
    ) as bar:
        task = bar.add_task("Starting", total=None)

        def report(stage: str, done: float, total: float) -> None:
            if bar.tasks[0].description != stage:
                bar.reset(task, description=stage, total=total, completed=int(done))
            bar.update(task, completed=done, total=total)

        yield report


class _LoggedProgress:
    def __init__(self) -> None:
        self._stage, self._began, self._first, self._logged = "", 0.0, 0.0, 0.0

    def __call__(self, stage: str, done: float, total: float) -> None:
        now = time.monotonic()
        if stage != self._stage:
            self._stage, self._began, self._first, self._logged = stage, now, done, now
        elif now - self._logged > LOG_SECONDS and self._first < done < total:
            left = timedelta(seconds=round((now - self._began) * (total - done) / (done - self._first)))
            say(f"{stage}: {done / total:.0%}, {left} left")
            self._logged = now


@contextmanager
def _telling_warnings() -> Iterator[None]:
    """led's own, each once and in one line."""
    usual, told = warnings.showwarning, set()

    def show(message: Warning | str, *place: Any, **more: Any) -> None:
        if not isinstance(message, LedWarning):
            usual(message, *place, **more)
        elif str(message) not in told:
            told.add(str(message))
            complain(message, "warning")

    with warnings.catch_warnings(action="always", category=LedWarning):
        warnings.showwarning = show
        yield


def reporting_errors(command: Callable[..., None]) -> Callable[..., None]:
    """Turn what a user can cause into one line and an exit status."""

    @wraps(command)
    def run(*args: Any, **kwargs: Any) -> None:
        try:
            with _telling_warnings():
                command(*args, **kwargs)
        except LedError as error:
            complain(error)
            raise typer.Exit(1) from None
        except KeyboardInterrupt:
            complain("Nothing is left half-written. Run the same command to go on.", "interrupted")
            raise typer.Exit(INTERRUPTED) from None

    return run
