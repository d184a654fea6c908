"""Denoise a folder, carrying on past bad files.

python denoise_folder.py CARD OUTPUT
"""

import sys

import ledcli

card, output = sys.argv[1:]
denoiser = ledcli.Denoiser(fast=True)

for outcome in ledcli.denoise_files([card], output, denoiser=denoiser, recursive=True):
    print(outcome.error or f"{outcome.status}: {outcome.output}")
