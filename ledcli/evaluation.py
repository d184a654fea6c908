"""Scoring a model on pairs, by the paper's protocol."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, astuple, dataclass
from pathlib import Path
from threading import Event
from typing import Any

import numpy as np

from ledcli import metrics
from ledcli.bare.description import SensorLike
from ledcli.capture.checker import Checker
from ledcli.capture.findings import Finding
from ledcli.capture.report import RATIO_TOLERANCE, Pair
from ledcli.denoising.denoiser import Denoiser
from ledcli.errors import FileError, computing
from ledcli.files import PathLike
from ledcli.work import Progress, counted, give_up_if, in_threads, silent

BORDER = 2  # pixels of each plane that the paper leaves out
MEANINGLESS = "swapped-roles", "other-scene"  # pairs with these findings are not scored


@dataclass(frozen=True)
class Scores:
    psnr: float
    ssim: float
    psnr_fitted: float  # after the authors' brightness fit
    ssim_fitted: float


@dataclass(frozen=True)
class Row:
    """Means over some pairs."""

    pairs: int
    input: Scores
    model: Scores


@dataclass(frozen=True)
class Evaluation:
    model: str
    overall: Row
    by_ratio: dict[float, Row]
    findings: list[Finding]  # errors in the pairs, which lower the scores

    def as_json(self) -> dict[str, Any]:
        def flat(row: Row) -> dict[str, Any]:
            return asdict(row.model) | {"pairs": row.pairs, "input": asdict(row.input)}

        ratios = [{"ratio": ratio} | flat(row) for ratio, row in self.by_ratio.items()]
        findings = [finding.as_json() for finding in self.findings]
        return flat(self.overall) | {"model": self.model, "ratios": ratios, "findings": findings}


@computing("try --fast or --device cpu")
def evaluate(
    pairs: PathLike,
    *,
    denoiser: Denoiser | None = None,
    sensor: SensorLike = None,
    progress: Progress = silent,
) -> Evaluation:
    """PSNR and SSIM of the noisy frames and of `denoiser`'s results, against the references."""
    active = denoiser or Denoiser()
    report = Checker(Path(pairs), sensor=sensor).check(progress)
    usable = [p for p in report.pairs if not any(f.code in MEANINGLESS for f in report.findings_for(p))]
    if not usable:
        raise FileError(Path(pairs), "holds no pairs to score. Run `led capture-check` on it to see why.")
    ended = Event()
    work = in_threads(lambda pair: _score_pair(pair, active, ended), usable, 2, ended)
    rows = list(counted(work, len(usable), "Scoring", progress))
    by_ratio = defaultdict(list)
    for pair, row in zip(usable, rows):
        by_ratio[pair.ratio].append(row)
    label = active.choose(usable[0].noisy.shot).label
    return Evaluation(
        label, _mean(rows), {ratio: _mean(group) for ratio, group in by_ratio.items()}, report.errors
    )


def _score_pair(pair: Pair, denoiser: Denoiser, ended: Event) -> Row:
    # Published scores use the ratio that the settings state, so it is kept wherever it is credible.
    stated, measured = pair.stated_ratio, pair.true_ratio
    ratio = stated if stated and max(stated / measured, measured / stated) < RATIO_TOLERANCE else measured
    loaded = pair.load()
    span = loaded.frame.span

    def normalized(planes: np.ndarray, factor: float) -> np.ndarray:
        return np.clip(planes[:, BORDER:-BORDER, BORDER:-BORDER] * np.float32(factor / span), 0, 1)

    truth = normalized(loaded.reference, 1)
    before = _scores(normalized(loaded.noisy, ratio), truth)
    frame = loaded.frame
    del loaded
    clean = denoiser(frame, lambda _: give_up_if(ended), ratio).planes
    return Row(1, before, _scores(normalized(clean, ratio), truth))


def _scores(picture: np.ndarray, truth: np.ndarray) -> Scores:
    fitted = metrics.fit_brightness(picture, truth)
    return Scores(*(score(x, truth) for x in (picture, fitted) for score in (metrics.psnr, metrics.ssim)))


def _mean(rows: Sequence[Row]) -> Row:
    means = np.mean([(astuple(row.input), astuple(row.model)) for row in rows], axis=0).tolist()
    return Row(len(rows), Scores(*means[0]), Scores(*means[1]))
