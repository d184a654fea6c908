"""`led noise`, `led export`, and the way from one to the other. All data is simulated."""

import json
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import onnxruntime
import pytest
import torch
from bare_files import describe, write
from rig import ROOT, X_TRANS, Camera, noisy, psnr, scene, write_dng

import ledcli
from ledcli.model.checkpoint import base_model_path
from ledcli.raw.layout import RGGB
from ledcli.sensor.noise import Noise


@pytest.mark.parametrize("pattern", ["GRBG", X_TRANS])
@pytest.mark.parametrize(("level", "gain", "sigma"), [(12_000, 8, 14), (2000, 2, 4), (200, 0.5, 1.5)])
def test_the_gain_and_the_read_noise_are_measured(pattern, level, gain, sigma):
    counts = 512 + noisy(level * scene(4, pattern=pattern), gain, sigma)
    (report,), errors = ledcli.measure_noise([write_dng("a.dng", counts, pattern)])
    assert (errors, report.gain_error < 0.05) == ([], True)
    assert report.gain == pytest.approx(gain, rel=0.06)
    assert report.sigma == pytest.approx(sigma, rel=0.35)


def test_noise_is_told_in_a_files_own_units_and_doubted_where_there_is_no_light(led):
    write("in/$a_{b}$.npy", (240 + noisy(2000 * scene(4, pattern="GRBG"))) / 4095)
    write("in/dark.npy", (240 + noisy(np.zeros((200, 200)))) / 4095)
    Path("in/broken.npy").write_text("?")
    words = "noise", "in", "--sensor", describe(black=240 / 4095, white=1), "--plot", "in/plot.png"
    lit, dark = json.loads(led(*words, "--json", status=1).stdout)
    assert (lit["gain"], dark["sigma"]) == pytest.approx((4 / 4095, 6 / 4095), rel=0.06)
    assert lit["gain_error"] < 0.1 < dark["gain_error"]
    output = led(*words, status=1).output
    assert "too little range of light" in output
    assert output.count("error:") == 1
    assert cv2.imread("in/plot.png").std() > 10


def test_a_profile_is_deployed_with_numpy_and_onnxruntime_alone(led, refused, monkeypatch):
    monkeypatch.setenv("LED_PRECISION", "float32")
    camera = Camera()
    ledcli.calibrate(camera.pairs(Path("pairs"), [(100, 3200)] * 2), camera="r1", fast=True, steps=0)
    words = "export", "-o", "net.onnx", "--camera", "r1", "--fast"
    assert "net.dark.npz" in led(*words).output
    assert "already exists" in refused(*words)
    assert str(ROOT).encode() not in Path("net.onnx").read_bytes()

    session, module = onnxruntime.InferenceSession("net.onnx"), ledcli.load_network("r1", fast=True)
    assert "multiples of 16" in session.get_modelmeta().custom_metadata_map["planes"]
    network = ledcli.Denoiser().models.network(base_model_path(fast=True))
    for shape, level, noise in ((32, 32), 20, Noise(4, 6)), ((96, 352), 15_000, Noise(0.5, 2)):
        planes = RGGB.pack(noisy(level * scene(0, shape), noise.gain, noise.sigma))
        own = network(planes, noise, 15871, None, lambda share: None)
        inputs = {"planes": planes[None]} | {name: np.array(x, "f4") for name, x in vars(noise).items()}
        for other in (
            session.run(None, inputs)[0],
            module(torch.from_numpy(planes)[None], **vars(noise)).numpy(),
        ):
            assert (np.abs(other[0] - own) / noise.variance(own) ** 0.5).max() < 0.01

    light = camera.scene(9) / 100
    write("a.raw", np.rint(camera.counts(light, 3200, 5)), packing="mipi12")
    sensor = describe(pattern=camera.pattern, black=256, width=512, height=384, packing="mipi12")
    (report,) = json.loads(led("noise", "a.raw", "--sensor", sensor, "--json").stdout)
    script = [sys.executable, "-X", "importtime", ROOT / "examples/onnx_from_dumps.py", "net.onnx", sensor]
    run = subprocess.run(
        [*script, "a.raw", str(report["gain"]), str(report["sigma"]), "clean.npy"],
        capture_output=True,
        text=True,
    )
    assert (run.returncode, " torch\n" in run.stderr, " ledcli\n" in run.stderr) == (0, False, False)
    whole = ledcli.Denoiser(camera="r1", fast=True)(ledcli.read_raw("a.raw", sensor)).mosaic
    assert psnr((np.load("clean.npy") - 256) / 3839, light) > psnr(whole, light) - 0.5


def test_what_cannot_be_exported_is_named(refused):
    assert "End it in .onnx" in refused("export", "-o", "net.pt")
    assert "no camera named" in refused("export", "-o", "net.onnx", "--camera", "none")
    assert "only Bayer" in refused("export", "-o", "net.onnx", "--model", base_model_path(True, x_trans=True))
