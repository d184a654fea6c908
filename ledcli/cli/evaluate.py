"""led evaluate"""

from dataclasses import astuple

import ledcli
from ledcli.cli import options
from ledcli.cli.terminal import count, mention_profiles, progress_bar, say, show_json, show_table


def evaluate(
    pairs: options.Pairs,
    sensor: options.Sensor = None,
    camera: options.Camera = None,
    model: options.Model = None,
    no_profile: options.NoProfile = False,
    fast: options.Fast = False,
    device: options.Device = "auto",
    json: options.Json = False,
) -> None:
    """Score a model on pairs: PSNR and SSIM for each ratio."""
    denoiser = ledcli.Denoiser(camera=camera, model=model, no_profile=no_profile, fast=fast, device=device)
    with progress_bar(not json) as progress:
        result = ledcli.evaluate(pairs, denoiser=denoiser, sensor=sensor, progress=progress)
    mention_profiles(denoiser.models)
    if json:
        return show_json(result.as_json())
    rows = []
    for name, row in [
        *((f"{ratio:g}", row) for ratio, row in result.by_ratio.items()),
        ("all", result.overall),
    ]:
        scores = astuple(row.input) + astuple(row.model)
        rows.append(
            [name, row.pairs, *(f"{psnr:.2f} / {ssim:.3f}" for psnr, ssim in zip(scores[::2], scores[1::2]))]
        )
    say((f"PSNR / SSIM with the {result.model}", "bold"))
    show_table(["Ratio", "Pairs", "Input", "Input, fitted", "Model", "Model, fitted"], rows)
    say(("Fitted: with the brightness matched to the reference, as in the paper.", "dim"))
    if result.findings:
        say(f"The pairs have {count(len(result.findings), 'error')}, which `led capture-check` lists.")
