"""Installing the darktable plug-in, and answering it.

The two sides talk through files, so that no photo's path meets a shell. Fields end in a zero byte.

RUN.photos   the paths to denoise
RUN.answers  grows by three fields at a time: `progress`, thousandths, nothing; `done`, a photo's number
             from 1, its output; or `problem`, a line for the user, nothing
RUN.stop     exists once the user has cancelled
"""

import os
import re
import sys
import threading
from contextlib import suppress
from pathlib import Path

import platformdirs

from ledcli.config import load_config
from ledcli.errors import FileError, LedError, reading
from ledcli.files import PathLike, home, write_atomically
from ledcli.shell import command

SCRIPT = Path(__file__).with_name("darktable.lua")
FIRST_WORDS = b"-- led for darktable."
REQUIRE = b'require "led"'


def install_darktable_plugin(config_dir: PathLike | None = None) -> Path:
    """Write the script into darktable's settings folder, and have darktable load it. Returns its path."""
    folder = Path(config_dir) if config_dir else _usual_folder()
    script, start_up = folder / "lua" / "led.lua", Path(os.path.realpath(folder / "luarc"))
    if (there := _content(script)) and not there.startswith(FIRST_WORDS):
        raise FileError(script, "is not led's plug-in, so it is left alone. Rename it, and install again.")
    words = [sys.executable, "-P", "-m", "ledcli", "serve-darktable"]
    words += ["--home", str(home().absolute())] if os.environ.get("LED_HOME") else []
    literal = re.sub(rb'[^ -~]|["\\]', lambda byte: b"\\%03d" % byte[0][0], os.fsencode(command(*words)))
    lines = _content(start_up)
    try:
        write_atomically(script, SCRIPT.read_bytes().replace(b"@LED@", literal))
        if not re.search(rb"""^\s*require\s*\(?\s*["']led["']""", lines, re.MULTILINE):
            write_atomically(start_up, lines + b"\n" * (lines[-1:] not in b"\n") + REQUIRE + b"\n")
    except FileError as error:
        raise FileError(error.path, error.problem.replace("-o", "--config-dir")) from error
    return script


def serve(run: Path) -> None:
    """Denoise the photos of one press of the button."""
    from ledcli.denoising.batch import denoise_files
    from ledcli.denoising.denoiser import Denoiser

    photos = [Path(os.fsdecode(name)) for name in _content(Path(f"{run}.photos")).split(b"\0") if name]
    numbers, lock = {photo: number for number, photo in enumerate(photos, 1)}, threading.Lock()

    def answer(kind: str, subject: object, detail: object = "") -> None:
        with lock, Path(f"{run}.answers").open("ab") as file:
            file.write(os.fsencode(f"{kind}\0{subject}\0{detail}\0"))

    def progress(stage: str, done: float, total: float) -> None:
        if Path(f"{run}.stop").exists():
            raise LedError("Cancelled.")
        answer("progress", round(1000 * done / total))

    try:
        denoiser = Denoiser(config=load_config())
        # Whoever selects a photo wants it, whatever its ISO and its stars.
        for outcome in denoise_files(
            photos, denoiser=denoiser, format="dng", min_iso=0, min_rating=-1, progress=progress
        ):
            for problem in filter(None, [*outcome.warnings, outcome.error]):
                answer("problem", f"{problem.path.name} {problem.problem}")
            if outcome.output:
                answer("done", numbers[outcome.source], outcome.output)
        for damaged in denoiser.models.damaged:
            answer("problem", damaged)
    except LedError as error:
        answer("problem", error)


def _usual_folder() -> Path:
    if os.name == "nt":
        return platformdirs.user_config_path("darktable", appauthor=False)
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "darktable"  # on a Mac too


def _content(path: Path) -> bytes:
    with reading(path), suppress(FileNotFoundError):
        return path.read_bytes()
    return b""
