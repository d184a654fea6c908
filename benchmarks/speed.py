"""Whole commands on one RAW photo, beside the baseline, with and without bfloat16.

python benchmarks/speed.py PHOTO
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from timing import LED, Cost, baseline, header, median, row, run

REPEATS, BATCH = 3, 6
AVX2 = {"ONEDNN_MAX_CPU_ISA": "AVX2", "MKL_ENABLE_INSTRUCTIONS": "AVX2", "ATEN_CPU_CAPABILITY": "avx2"}
CPUS = {"As it is": {}, "Limited to AVX2": AVX2}


def repeated(command: list[object]) -> Cost:
    return median(run(command) for _ in range(REPEATS))


def main(photo: Path, folder: Path) -> None:
    os.environ["LED_HOME"] = str(folder)
    (card := folder / "card").mkdir()
    for number in range(BATCH):
        shutil.copyfile(photo, card / f"{number}{photo.suffix}")
    denoise = [*LED, "denoise", "-o", folder, "--overwrite", "--device", "cpu"]
    cases = {
        "One photo": ([*denoise, photo], 1),
        "One photo, `--fast`": ([*denoise, photo, "--fast"], 1),
        f"Per photo in a batch of {BATCH}": ([*denoise, card], BATCH),
    }
    for cpu, limits in CPUS.items():
        header(cpu, "Cost", "Faster", "Less memory")
        # Taking turns keeps the comparison fair on a machine whose speed drifts.
        rounds = [
            [baseline(photo, folder, **limits), *(run(command, **limits) for command, _ in cases.values())]
            for _ in range(REPEATS)
        ]
        theirs, *costs = map(median, zip(*rounds))
        row("Baseline", theirs, "", "")
        for (name, (_, photos)), ours in zip(cases.items(), costs):
            ours = ours._replace(seconds=ours.seconds / photos)
            row(
                name,
                ours,
                f"{theirs.seconds / ours.seconds:.1f}x",
                f"{theirs.megabytes / ours.megabytes:.1f}x",
            )

    header("Also", "Cost")
    call = f"import ledcli; ledcli.denoise({str(photo)!r}, {str(folder)!r}, overwrite=True)"
    row("One photo through Python", repeated([sys.executable, "-c", call]))
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as busy:
        try:
            row("One photo beside a busy process", repeated([*denoise, photo]))
        finally:
            busy.kill()
    row("`led --help`", f"{repeated([*LED, '--help']).seconds:.2f} s")
    row("`led demo`", run([*LED, "demo", "-o", folder / "demo"]))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]), Path(scratch))
