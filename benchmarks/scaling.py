"""How time and memory grow with the input, on simulated files, through the command and through Python.

python benchmarks/scaling.py [denoise] [tools] [calibrate]
"""

import os
import shutil
import sys
import tempfile
from pathlib import Path

from timing import LED, header, row, run


def simulate(folder: Path, megapixels: float, pairs: int) -> Path:
    # In a process of its own: a child's peak memory starts from its parent's.
    run([sys.executable, Path(__file__).with_name("simulate.py"), folder, megapixels, pairs])
    return folder


def compare(name: str, command: list[object], call: str) -> None:
    row(name, run([*LED, *command]), run([sys.executable, "-c", f"import ledcli; {call}"]))


def denoise(folder: Path) -> None:
    inputs = {f"{size} MP": simulate(folder / str(size), size, 1) / "SIM0002.dng" for size in (2, 24, 100)}
    small = simulate(folder / "small", 0.1, 1) / "SIM0002.dng"
    (many := folder / "many").mkdir()
    for number in range(1000):
        shutil.copyfile(small, many / f"{number}.dng")
    header("`led denoise`", "Command", "Python")
    for name, path in (inputs | {"1,000 files of 0.1 MP": many}).items():
        call = f"list(ledcli.denoise_files([{str(path)!r}], overwrite=True))"
        compare(name, ["denoise", path, "--overwrite"], call)


def tools(folder: Path) -> None:
    header("Other commands", "Command", "Python")
    for size in 2, 24, 100:
        photo = simulate(folder / str(size), size, 1) / "SIM0002.dng"
        compare(f"`preview`, {size} MP", ["preview", photo], f"ledcli.preview({str(photo)!r})")
        compare(f"`noise`, {size} MP", ["noise", photo], f"ledcli.measure_noise([{str(photo)!r}])")
    graph = folder / "net.onnx"
    compare("`export`", ["export", "-o", graph], f"ledcli.export({str(graph)!r}, overwrite=True)")


def calibrate(folder: Path) -> None:
    header("Pairs", "Command", "Python")
    for count, size in ((6, 24), (60, 2)):
        pairs, name = simulate(folder / f"{count}-{size}", size, count), f"{count} pairs of {size} MP"
        compare(
            f"`capture-check`, {name}", ["capture-check", pairs], f"ledcli.check_captures({str(pairs)!r})"
        )
        call = f"ledcli.calibrate({str(pairs)!r}, camera='c', overwrite=True)"
        compare(f"`calibrate`, {name}", ["calibrate", pairs, "--camera", "c", "--overwrite"], call)


if __name__ == "__main__":
    for part in (denoise, tools, calibrate):
        if part.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            with tempfile.TemporaryDirectory() as scratch:
                os.environ["LED_HOME"] = scratch
                part(Path(scratch))
