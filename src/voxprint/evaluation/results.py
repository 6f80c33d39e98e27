"""Scores in, figures with intervals out: what `voxprint evaluate` computes."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from voxprint.arrays import Floats, Ints
from voxprint.calibration.roc import Roc, Tally
from voxprint.corpus import Scores, Trials, read_scores, read_trials
from voxprint.errors import ListError, VoxprintError
from voxprint.evaluation import bootstrap, diagnosis
from voxprint.evaluation.criteria import PRESETS, Criteria
from voxprint.evaluation.groups import Grouping
from voxprint.evaluation.metrics import Meter
from voxprint.evaluation.speakers import Speakers, find_speakers
from voxprint.files import PathLike

WORST_TRIALS = 10  # Of each kind, kept for the report.


class Trial(NamedTuple):
    score: float
    model: str  # The ids are empty where the scores have none.
    test: str
    position: int  # Counted from 1.


@dataclass(frozen=True, eq=False)
class Evaluation:
    """One system's results. `metrics` holds fractions, and NaN for a figure that is undefined."""

    name: str
    criteria: Criteria
    metrics: dict[str, float]
    targets: int
    nontargets: int
    undecided: int
    unused: int  # Scores that the trial list does not ask for.
    spoofs: int  # Trials that the key marks as spoofed. They count in no figure.
    speakers: int | None  # None when the scores have no ids.
    resamples: int
    calibrated: bool  # False where the scores are plainly no log-likelihood ratios.
    reversed_eer: float | None  # Set where the scores look like distances: their EER once negated.
    roc: Roc = field(repr=False)
    draws: dict[str, Floats] = field(repr=False)  # Each figure in each resample.
    trials_hash: int | None = field(repr=False)  # Equal for the same trials; None without ids.
    lowest_targets: list[Trial] = field(repr=False)
    highest_nontargets: list[Trial] = field(repr=False)
    groups: dict[str, list["Group"]] = field(default_factory=dict, repr=False)  # By column.

    def interval(self, metric: str) -> tuple[float, float] | None:
        """The 95% confidence interval of a figure, where there is one."""
        return bootstrap.interval(self.draws[metric])

    @property
    def separated(self) -> bool:
        """Whether some threshold makes no error."""
        return self.metrics["eer"] == 0

    @property
    def warnings(self) -> list[str]:
        """Why some figures should not be taken at face value."""
        if self.reversed_eer is not None:
            return [
                "Targets score lower than non-targets, as if the scores were distances or the labels "
                f"swapped. With the sign reversed, the EER is {self.reversed_eer:.2%}. "
                "Negate the scores, or calibrate them with voxprint fuse."
            ]
        if not self.calibrated:
            return [
                "These scores are not calibrated log-likelihood ratios, so the actual DCF and Cllr "
                "say little about the system. Calibrate them with voxprint fuse."
            ]
        return []

    def pairing_obstacle(self, other: "Evaluation") -> str | None:
        """Why the two cannot be compared on the same resamples, or None if they can."""
        if self.trials_hash is None or other.trials_hash is None:
            return "without ids, their trials cannot be matched. Give both files model and test ids."
        if self.trials_hash != other.trials_hash:
            return "the trials or their labels differ. Evaluate both on one list, with --trials."
        if self.criteria != other.criteria:
            return "the criteria differ. Evaluate both with the same costs, resamples and seed."
        return None

    def to_dict(self) -> dict[str, Any]:
        """Plain data for JSON, with None for what is undefined or infinite."""
        over = "trials" if self.speakers is None else "speakers"
        data = {
            "name": self.name,
            **self.metrics,
            "targets": self.targets,
            "nontargets": self.nontargets,
            "undecided": self.undecided,
            "unused": self.unused,
            "spoofs": self.spoofs,
            "speakers": self.speakers,
            "calibrated": self.calibrated,
            "reversed_eer": self.reversed_eer,
            "warnings": self.warnings,
            **asdict(self.criteria),
            "bayes_threshold": self.criteria.bayes_threshold,
            "resamples": self.resamples,
            "resampled": over if self.resamples else None,
            "confidence": bootstrap.CONFIDENCE,
            "intervals": {metric: self.interval(metric) for metric in self.metrics},
        }
        if self.groups:
            data["by"] = {column: [group.to_dict() for group in own] for column, own in self.groups.items()}
        return json_ready(data)


class Group(NamedTuple):
    """The trials that share a value or range of a column, after which their `evaluation` is named."""

    evaluation: Evaluation
    # A group with trials of one kind only, such as cross-sex trials, is measured against all of the other.
    borrowed: str | None  # That other kind: "targets" or "non-targets".

    def to_dict(self) -> dict[str, Any]:
        data = self.evaluation.to_dict()
        counts = "targets", "nontargets", "undecided", "speakers"
        keys = "name", *self.evaluation.metrics, *counts, "intervals"
        return {key: data[key] for key in keys} | {"borrowed": self.borrowed}


@dataclass(frozen=True)
class Difference:
    """(system - baseline) / baseline for one figure: -0.17 is 17% lower than the baseline."""

    system: str
    baseline: str
    metric: str
    relative: float
    interval: tuple[float, float] | None

    @property
    def significant(self) -> bool:
        """Whether the interval leaves out zero."""
        return self.interval is not None and not self.interval[0] <= 0 <= self.interval[1]

    def to_dict(self) -> dict[str, Any]:
        return json_ready(asdict(self)) | {"significant": self.significant}


def evaluate(
    scores: PathLike | Scores,
    trials: PathLike | Trials | None = None,
    *,
    criteria: Criteria = PRESETS["voxceleb"],
    name: str | None = None,
    by: str | Sequence[str] = (),
) -> Evaluation:
    """Measure one system. `trials` labels a score file that has no labels of its own.

    `by` names columns of either file, such as `sex` or `duration:2,5,10`, whose groups are measured too.
    """
    groupings = _groupings(by)
    if not isinstance(scores, Scores):
        name = name or Path(scores).name
        scores = read_scores(scores, trials, columns=[each.column for each in groupings])
    name = name or "scores"
    try:
        roc = Roc(scores.values, scores.labels)
    except VoxprintError as error:
        raise ListError(f"{name}: {error}") from error
    scores = replace(scores, values=np.asarray(scores.values, float), labels=np.asarray(scores.labels, bool))
    parts = {grouping.column: grouping.split(scores) for grouping in groupings}
    speakers = None if scores.trials is None else find_speakers(scores.trials)
    if (resamples := criteria.resamples) is None:
        resamples = bootstrap.default_resamples(len(scores.values))

    def measure_group(label: str, rows: Ints) -> Group:
        labels, borrowed = scores.labels[rows], None
        if labels.all() or not labels.any():
            borrowed = "non-targets" if labels[0] else "targets"
            rows = np.append(rows, np.flatnonzero(scores.labels != labels[0]))
        own = Scores(scores.values[rows], scores.labels[rows], None)
        present = speakers.select(rows, own.labels) if speakers else None
        evaluation = _measure(label, own, Roc(own.values, own.labels), present, criteria, resamples)
        return Group(evaluation, borrowed)

    groups = {
        column: [measure_group(label, rows) for label, rows in own.items()] for column, own in parts.items()
    }
    return replace(_measure(name, scores, roc, speakers, criteria, resamples), groups=groups)


def evaluate_files(
    paths: Sequence[PathLike],
    trials: PathLike | None = None,
    *,
    criteria: Criteria = PRESETS["voxceleb"],
    by: str | Sequence[str] = (),
) -> list[Evaluation]:
    """Measure several score files, under their `system_names`."""
    columns = [each.column for each in _groupings(by)]
    key = read_trials(trials, columns=columns) if trials is not None and len(paths) > 1 else trials
    named = zip(paths, system_names(paths), strict=True)
    return [evaluate(path, key, criteria=criteria, name=name, by=by) for path, name in named]


def system_names(sources: Sequence[PathLike | Scores]) -> tuple[str, ...]:
    """File names, or whole paths where file names repeat. Scores that come from no file are numbered."""
    paths = [f"system {n}" if isinstance(each, Scores) else str(each) for n, each in enumerate(sources, 1)]
    names = [Path(path).name for path in paths]
    return tuple(names if len(set(names)) == len(names) else paths)


def compare(system: Evaluation, baseline: Evaluation, metric: str = "eer") -> Difference:
    """The relative difference between two systems, with a paired bootstrap over speakers."""
    if metric not in system.metrics:
        raise VoxprintError(f"{metric}: no such metric. Choose from {', '.join(system.metrics)}.")
    if obstacle := system.pairing_obstacle(baseline):
        raise VoxprintError(f"{system.name} and {baseline.name} cannot be paired: {obstacle}")
    # The figure itself comes first, and then each resample's.
    ours, theirs = (np.append(each.metrics[metric], each.draws[metric]) for each in (system, baseline))
    with np.errstate(divide="ignore", invalid="ignore"):
        change = np.where(ours == theirs, 0.0, ours / theirs - 1)
    return Difference(system.name, baseline.name, metric, float(change[0]), bootstrap.interval(change[1:]))


def compare_with_first(systems: Sequence[Evaluation]) -> list[Difference]:
    """EER and minimum DCF against the first system, for each other one on the same trials."""
    paired = [system for system in systems[1:] if not system.pairing_obstacle(systems[0])]
    return [compare(system, systems[0], metric) for system in paired for metric in ("eer", "min_dcf")]


def _groupings(by: str | Sequence[str]) -> list[Grouping]:
    return [Grouping.parse(text) for text in ([by] if isinstance(by, str) else by)]


def _measure(
    name: str, scores: Scores, roc: Roc, speakers: Speakers | None, criteria: Criteria, resamples: int
) -> Evaluation:
    meter = Meter(roc, criteria)
    metrics = meter.measure(meter.tally)
    tallies: Iterable[Tally] = ()
    if speakers is None:
        tallies = bootstrap.over_trials(meter.tally, resamples=resamples, seed=criteria.seed)
    elif resamples and speakers.with_targets >= bootstrap.MIN_SPEAKERS:
        tallies = bootstrap.over_speakers(
            meter.tally, scores, speakers, resamples=resamples, seed=criteria.seed
        )
    # A draw with trials of one kind only keeps its place, so that two systems' draws stay paired.
    draws = [meter.measure(t) if t.targets.any() and t.nontargets.any() else {} for t in tallies]

    targets, nontargets = roc.decided
    return Evaluation(
        name=name,
        criteria=criteria,
        metrics=metrics,
        targets=len(roc.targets),
        nontargets=len(roc.nontargets),
        undecided=len(scores.values) - len(targets) - len(nontargets),
        unused=scores.unused,
        spoofs=len(scores.spoofs),
        speakers=speakers.count if speakers else None,
        resamples=len(draws),
        calibrated=diagnosis.looks_calibrated(metrics, criteria),
        reversed_eer=diagnosis.reversed_eer(roc),
        roc=roc,
        draws={metric: np.array([draw.get(metric, math.nan) for draw in draws]) for metric in metrics},
        trials_hash=speakers.trials_hash if speakers else None,
        lowest_targets=_worst_trials(scores, targets[:WORST_TRIALS], targets=True),
        highest_nontargets=_worst_trials(scores, nontargets[-WORST_TRIALS:], targets=False),
    )


def _worst_trials(scores: Scores, worst: Floats, *, targets: bool) -> list[Trial]:
    """The targets or non-targets that have the sorted `worst` scores, the very worst first."""
    if not len(worst):
        return []
    values = scores.values
    rows = np.flatnonzero((scores.labels == targets) & (values >= worst[0]) & (values <= worst[-1]))
    order = np.argsort(values[rows] if targets else -values[rows], kind="stable")
    found, key = [], scores.trials
    for row in rows[order[: len(worst)]].tolist():
        model = "" if key is None else key.models[key.model_index[row]]
        test = "" if key is None else key.tests[key.test_index[row]]
        found.append(Trial(float(values[row]), model, test, row + 1))
    return found


def json_ready(data: dict[str, Any]) -> dict[str, Any]:
    """With lists for tuples, and None for the numbers that JSON lacks."""

    def ready(value: Any) -> Any:
        if isinstance(value, dict):
            return json_ready(value)
        if isinstance(value, tuple):
            return [ready(item) for item in value]
        return None if isinstance(value, float) and not math.isfinite(value) else value

    return {key: ready(value) for key, value in data.items()}
