"""Plots of evaluated systems. Each is a Matplotlib figure whose size does not depend on the trial count."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from scipy.special import expit, ndtri

from voxprint.arrays import Floats
from voxprint.calibration.roc import Roc
from voxprint.evaluation.criteria import Criteria
from voxprint.evaluation.metrics import landmarks
from voxprint.evaluation.plotting import COLOURS, GREY, LegendEntry, add_legend, line_style, new_plot
from voxprint.evaluation.results import Evaluation
from voxprint.evaluation.wording import number

_DET_TICKS = np.array([0.0001, 0.001, 0.01, 0.1, 1, 2, 5, 10, 20, 40, 60, 80, 95, 99]) / 100
_DET_CORNERS = 300  # Of each kind of trial.
_HISTOGRAM_BINS = 60
_LARGEST = 1e12  # Scores are clipped here for drawing.

_GUIDE: dict[str, Any] = {"color": GREY, "linewidth": 1, "linestyle": ":"}
_MIN_DCF_POINT: dict[str, Any] = {"marker": "o", "markersize": 6, "linestyle": ""}
_ACTUAL_DCF_POINT: dict[str, Any] = {"marker": "s", "markersize": 8, "fillstyle": "none", "linestyle": ""}
_MIN_DCF_LINE: dict[str, Any] = {"linewidth": 4, "alpha": 0.3}


def det_curves(systems: Sequence[Evaluation], *, palette: Sequence[str] = ()) -> Figure:
    """Misses against false accepts on normal-deviate axes, with each system's DCF points.

    `palette` names every system of a study, so that each keeps its colour in a plot of only some of them.
    """
    figure, axes = new_plot("False accepts (%)", "False rejects (%)", size=(6.6, 5.2))
    points = [_dcf_points(system) for system in systems]
    eers = [system.metrics["eer"] for system in systems]
    false_accepts, misses = np.concatenate(points).T
    left, right = _det_range(false_accepts, eers, max(system.nontargets for system in systems))
    bottom, top = _det_range(misses, eers, max(system.targets for system in systems))

    entries: list[LegendEntry] = []
    for index, (system, rates) in enumerate(zip(systems, points, strict=True)):
        style = line_style(palette.index(system.name) if palette else index)
        (line,) = axes.plot(*_det_curve(system.roc), linewidth=1.6, **style)
        remark = ", so no curve" if system.separated else ""
        entries.append((f"{system.name} (EER {number('eer', system.metrics['eer'])}{remark})", line))
        # A rate of 0 or 1 lies at infinity on these axes, so its point sits on the edge.
        places = ndtri(rates.clip([left, bottom], [right, top]))
        for place, marker in zip(places, (_MIN_DCF_POINT, _ACTUAL_DCF_POINT), strict=False):
            axes.plot(*place, color=style["color"], clip_on=False, zorder=4, **marker)

    axes.axline((0, 0), slope=1, **_GUIDE)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_ticks(ndtri(_DET_TICKS), [f"{100 * tick:g}" for tick in _DET_TICKS])
    axes.set(xlim=ndtri([left, right]), ylim=ndtri([bottom, top]))
    entries.append(("Minimum DCF", Line2D([], [], color=GREY, **_MIN_DCF_POINT)))
    if any(system.calibrated for system in systems):
        entries.append(("Actual DCF", Line2D([], [], color=GREY, **_ACTUAL_DCF_POINT)))
    add_legend(figure, entries)
    return figure


def score_histogram(system: Evaluation) -> Figure:
    """The decided target and non-target scores, each as shares of its own kind."""
    figure, axes = new_plot("Score", "Share of trials (%)", size=(7.5, 3.2))
    edges = np.linspace(*_score_range(system.roc, margin=0.03), _HISTOGRAM_BINS + 1)
    entries: list[LegendEntry] = []
    for kind, scores, colour in zip(("Targets", "Non-targets"), system.roc.decided, COLOURS, strict=False):
        # Outliers join the end bins.
        counts = np.diff(np.searchsorted(scores, edges[1:-1]), prepend=0, append=len(scores))
        bars = axes.stairs(100 * counts / max(len(scores), 1), edges, fill=True, color=colour, alpha=0.55)
        entries.append((f"{kind} ({len(scores):,})", bars))
    for label, threshold, dashes in (
        ("Bayes threshold", system.criteria.bayes_threshold if system.calibrated else None, "--"),
        ("Given threshold", system.criteria.threshold, ":"),
    ):
        if threshold is not None and edges[0] <= threshold <= edges[-1]:
            entries.append((label, axes.axvline(threshold, color="black", linewidth=1, linestyle=dashes)))
    add_legend(figure, entries, columns=4)
    return figure


def calibration_curves(systems: Sequence[Evaluation]) -> Figure:
    """The log-likelihood ratio that the trials show at each score. Calibrated scores follow the diagonal."""
    figure, axes = new_plot("Score", "Observed log-likelihood ratio")
    entries: list[LegendEntry] = []
    for index, system in enumerate(systems):
        style = line_style(index)
        scores, ratios = _observed_ratios(system.roc)
        remark = "" if len(scores) else " (no overlap, so no curve)"
        entries.append((system.name + remark, axes.plot(scores, ratios, **style)[0]))
    axes.set(xlim=axes.get_xlim(), ylim=axes.get_ylim())  # The diagonal must not widen the view.
    entries.append(("Calibrated", axes.axline((0, 0), slope=1, **_GUIDE)))
    add_legend(figure, entries)
    return figure


def bayes_error_curves(systems: Sequence[Evaluation]) -> Figure:
    """Normalised actual and minimum DCF at every operating point. Their gap is what calibration loses."""
    figure, axes = new_plot("Threshold (log-likelihood ratio)", "Normalised DCF")
    thresholds = np.linspace(-6, 8, 141)
    points = [Criteria(p_target=prior) for prior in expit(-thresholds)]
    entries: list[LegendEntry] = []
    for index, system in enumerate(systems):
        style = line_style(index)
        actual = [point.dcf(*system.roc.rates(point.bayes_threshold)) for point in points]
        lowest = [point.dcf(*system.roc.hull.rates).min() for point in points]
        remark = "" if system.calibrated else " (not calibrated)"
        entries.append((system.name + remark, axes.plot(thresholds, actual, **style)[0]))
        axes.plot(thresholds, lowest, color=style["color"], **_MIN_DCF_LINE)
    axes.axhline(1, **_GUIDE)
    axes.set(xlim=(thresholds[0], thresholds[-1]), ylim=(0, 1.3))
    entries.append(("Minimum", Line2D([], [], color=GREY, **_MIN_DCF_LINE)))
    add_legend(figure, entries)
    return figure


def _det_curve(roc: Roc) -> tuple[Floats, Floats]:
    """The normal deviates of the false-accept and miss rates, at enough thresholds to draw."""
    scores = np.concatenate([landmarks(roc.targets, _DET_CORNERS), landmarks(roc.nontargets, _DET_CORNERS)])
    # A threshold on each side of a score draws its step.
    thresholds = [scores, np.nextafter(scores, np.inf), landmarks(roc.hull.thresholds, _DET_CORNERS)]
    miss, false_accept = ndtri(np.clip(roc.tally(np.concatenate(thresholds)).rates, 1e-12, 1 - 1e-12))
    return false_accept, miss


def _dcf_points(system: Evaluation) -> Floats:
    """The (false-accept, miss) rates at the minimum DCF and, if calibrated, the actual one; (1 or 2, 2)."""
    miss, false_accept = system.roc.hull.rates
    best = system.criteria.dcf(miss, false_accept).argmin()
    points = [(false_accept[best], miss[best])]
    if system.calibrated:
        points.append(system.roc.rates(system.criteria.bayes_threshold)[::-1])
    return np.array(points)


def _det_range(dcf_rates: Floats, eers: Sequence[float], trials: int) -> tuple[float, float]:
    """The first and last tick of an axis.

    It spans 0.1% to 40%, and more where an EER or a DCF point needs it. Few `trials` raise its start.
    """
    rates = np.append(dcf_rates, eers)
    rates = rates[(rates > 0) & (rates < 1)]
    low = min(np.clip(1 / trials, 0.001, 0.02), rates.min(initial=1) / 1.2)
    high = max(np.clip(8 * max(eers), 0.4, 0.8), rates.max(initial=0) + 0.01)
    first = max(int(np.searchsorted(_DET_TICKS, low, "right")) - 1, 0)
    last = min(int(np.searchsorted(_DET_TICKS, high)), len(_DET_TICKS) - 1)
    return float(_DET_TICKS[first]), float(_DET_TICKS[last])


def _observed_ratios(roc: Roc) -> tuple[Floats, Floats]:
    """Scores, and the log slope of the ROC's hull at each. It is known only where both kinds occur."""
    scores = np.linspace(*_score_range(roc, margin=0), 600)
    hull = roc.hull
    targets, nontargets = hull.targets[1:], hull.nontargets[1:]
    with np.errstate(divide="ignore", invalid="ignore"):
        slopes = np.log(targets / targets.sum()) - np.log(nontargets / nontargets.sum())
    ratios = slopes[np.searchsorted(hull.thresholds, scores, "right") - 1]
    return scores[np.isfinite(ratios)], ratios[np.isfinite(ratios)]


def _score_range(roc: Roc, *, margin: float) -> tuple[float, float]:
    """A span that holds all but the outermost thousandth of each kind of score."""
    ends: list[float] = []
    for scores in roc.decided:
        if len(scores):
            outliers = len(scores) // 1000
            ends += [scores[outliers], scores[-1 - outliers]]
    finite = [min(max(end, -_LARGEST), _LARGEST) for end in ends if np.isfinite(end)]
    low, high = min(finite, default=0.0), max(finite, default=0.0)
    extra = margin * (high - low) if high > low else 1.0
    return low - extra, high + extra
