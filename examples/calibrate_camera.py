"""Check, calibrate and denoise, on a simulated camera. For a real one, pass its pairs instead.

python calibrate_camera.py FOLDER STEPS
"""

import sys
from pathlib import Path

import ledcli

folder, steps = Path(sys.argv[1]), int(sys.argv[2])
shoot = ledcli.simulate_shoot(folder)

report = ledcli.check_captures(shoot.pairs)
for finding in report.findings:
    print(f"{finding.severity}: {finding.files[0].name}: {finding.message}")

result = ledcli.calibrate(shoot.pairs, camera="simulated", output=folder, fast=True, steps=steps)
print(f"Gain on held-back parts of the simulated pairs: {result.gain:+.2f} dB")

for outcome in ledcli.denoise_files([shoot.photo], denoiser=ledcli.Denoiser(model=result.profile)):
    print(outcome.output)
