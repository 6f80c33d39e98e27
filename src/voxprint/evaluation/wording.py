"""Results in words, shared by the terminal and the report. No figure appears without its definition."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from voxprint.evaluation.bootstrap import CONFIDENCE, MIN_SPEAKERS
from voxprint.evaluation.criteria import Criteria
from voxprint.evaluation.results import Difference, Evaluation, Group

TITLES = {
    "eer": "EER",
    "min_dcf": "Minimum DCF",
    "act_dcf": "Actual DCF",
    "cllr": "Cllr",
    "min_cllr": "Minimum Cllr",
    "frr_at_far": "False rejects",
    "frr_at_threshold": "FRR at threshold",
    "far_at_threshold": "FAR at threshold",
}
_COSTS = ("min_dcf", "act_dcf", "cllr", "min_cllr")  # The other figures are rates.
NEED_CALIBRATION = ("act_dcf", "cllr")
_FOR_GROUPS = ("eer", "min_dcf", "act_dcf", "frr_at_threshold", "far_at_threshold")


class MetricRow(NamedTuple):
    title: str
    value: str
    interval: str
    definition: str
    uncalibrated: bool  # The figure needs calibrated scores, and these are not.

    @property
    def with_interval(self) -> str:
        return f"{self.value} {self.interval}".rstrip()


class DifferenceRow(NamedTuple):
    title: str
    change: str
    interval: str
    verdict: str


def number(metric: str, value: float) -> str:
    """A cost to four decimals, or a rate in percent."""
    if metric in _COSTS:
        return _format(value, ".4f")
    # Two decimals would show a rare error as none at all.
    return f"{100 * value:.2g}%" if 0 < value < 1e-3 else _format(value, ".2%")


def metric_rows(system: Evaluation) -> dict[str, MetricRow]:
    """A row for each of the system's figures, by metric."""
    return {metric: _metric_row(system, metric, system.calibrated) for metric in system.metrics}


def group_rows(group: Group, system: Evaluation) -> list[MetricRow]:
    """The figures of a breakdown. Calibration is judged on the whole system's trials."""
    metrics = [metric for metric in system.metrics if metric in _FOR_GROUPS]
    return [_metric_row(group.evaluation, metric, system.calibrated) for metric in metrics]


def group_counts(group: Group) -> list[str]:
    """Its targets and its non-targets."""
    counts = {"targets": group.evaluation.targets, "non-targets": group.evaluation.nontargets}
    return [f"all {count:,}" if kind == group.borrowed else f"{count:,}" for kind, count in counts.items()]


def change(difference: Difference, *, decimals: int) -> tuple[str, str]:
    """The relative change and its interval, in percent."""
    style = f"+.{decimals}%"
    ends = [_format(end, style) for end in difference.interval or ()]
    return _format(difference.relative, style), _span(ends)


def difference_row(difference: Difference) -> DifferenceRow:
    if difference.interval is None:
        verdict = "no interval"
    elif difference.significant:
        verdict = "better" if difference.interval[1] < 0 else "worse"
    else:
        verdict = "within the noise"
    return DifferenceRow(TITLES[difference.metric], *change(difference, decimals=1), verdict)


def missing_comparisons(systems: Sequence[Evaluation]) -> list[str]:
    """For each system that cannot be paired with the first, a sentence that says why."""
    return [
        f"No comparison for {system.name}: {obstacle}"
        for system in systems[1:]
        if (obstacle := system.pairing_obstacle(systems[0]))
    ]


def trial_counts(system: Evaluation) -> str:
    text = f"{system.targets:,} target and {system.nontargets:,} non-target trials"
    if system.undecided:
        text += f"; {system.undecided:,} undecided, which count as rejections and are left out of Cllr"
    if system.unused:
        text += f"; {system.unused:,} unused, which are scores that the trial list does not ask for"
    if system.spoofs:
        text += f"; {system.spoofs:,} spoofed, which count in no figure"
    return text


def interval_method(system: Evaluation) -> str:
    if system.criteria.resamples == 0:
        return "No intervals were asked for."
    if not system.resamples:
        return f"No intervals: they need {MIN_SPEAKERS} speakers with target trials."
    method = f"{CONFIDENCE:.0%} intervals from {system.resamples:,} resamples (seed {system.criteria.seed})"
    if system.speakers is None:
        return f"{method} of trials, as the scores have no ids. Intervals over speakers would be wider."
    return f"{method} of {system.speakers:,} speakers, as inferred from the trials."


def printable(text: str) -> str:
    """A name or id without control characters and undecodable bytes."""
    return "".join(each if each.isprintable() else "\N{REPLACEMENT CHARACTER}" for each in text)


def _metric_row(measured: Evaluation, metric: str, calibrated: bool) -> MetricRow:
    return MetricRow(
        TITLES[metric],
        number(metric, measured.metrics[metric]),
        _span([number(metric, end) for end in measured.interval(metric) or ()]),
        _definitions(measured.criteria)[metric],
        uncalibrated=metric in NEED_CALIBRATION and not calibrated,
    )


def _definitions(criteria: Criteria) -> dict[str, str]:
    costs = f"p_target {criteria.p_target:g}, c_miss {criteria.c_miss:g}, c_fa {criteria.c_fa:g}"
    return {
        "eer": "on the ROC's convex hull",
        "min_dcf": f"{costs}, {'normalised' if criteria.normalised else 'not normalised'}",
        "act_dcf": f"the same costs, at the Bayes threshold {criteria.bayes_threshold:.4g}",
        "cllr": "bits, reading scores as natural-log likelihood ratios",
        "min_cllr": "bits, after the best monotonic calibration",
        "frr_at_far": f"with false accepts at most {100 * criteria.false_accept_rate:g}%",
        "frr_at_threshold": f"false rejects at threshold {criteria.threshold}",
        "far_at_threshold": f"false accepts at threshold {criteria.threshold}",
    }


def _format(value: float, style: str) -> str:
    if math.isnan(value):
        return "undefined"
    if math.isinf(value):
        return "infinite"
    return format(value, ".3g" if abs(value) >= 1e6 else style)


def _span(ends: Sequence[str]) -> str:
    return f"[{', '.join(ends)}]" if ends else ""
