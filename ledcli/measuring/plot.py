"""Drawing variance against level."""

import io
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.figure import Figure

from ledcli.raw.sheet import MARK

if TYPE_CHECKING:
    from ledcli.measuring.report import NoiseReport

MOST_NAMED = 10


def draw_plot(reports: Sequence[NoiseReport], path: Path) -> bytes:
    """Each photo's points and line, on logarithmic axes, in the format that `path` names."""
    figure = Figure((9, 6), dpi=120, layout="constrained")
    axes = figure.subplots()
    lines, labels = [], []
    for report in reports:
        levels = np.maximum(report.levels, report.sigma / 100)
        along = np.geomspace(levels.min(initial=report.sigma), levels.max(initial=2 * report.sigma))
        lines += axes.loglog(along, report.gain * along + report.sigma**2, linewidth=1)
        axes.plot(levels, report.variances, ".", color=lines[-1].get_color())
        name = report.path.name.encode(errors="replace").decode()
        labels.append(f"{name}: gain {report.gain:.3g}, sigma {report.sigma:.3g}")
    axes.set(xlabel="Level (counts above black)", ylabel="Variance (counts²)")
    axes.set_title("Measured in smooth areas, with the fit: gain x level + sigma²")
    axes.grid(alpha=0.3)
    for text in axes.legend(lines[:MOST_NAMED], labels[:MOST_NAMED], fontsize="small").get_texts():
        text.set_parse_math(False)
    with warnings.catch_warnings(action="ignore"):  # of letters that the font lacks
        figure.savefig(file := io.BytesIO(), format=path.suffix[1:].lower())
    return file.getvalue() + MARK
