"""Linear calibration and fusion of score files: what `voxprint fuse` computes.

The fused score is a weighted sum plus an offset, fitted by logistic regression to be a log-likelihood
ratio, as in Brümmer's FoCal toolkit. With one system, this is calibration.
"""

import operator
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, combinations_with_replacement
from pathlib import Path
from typing import Any, Literal

import msgspec
import numpy as np

from voxprint.arrays import Bools, Floats, Ints
from voxprint.calibration.logistic import fit_logistic
from voxprint.corpus import Scores, Trials, read_scores
from voxprint.errors import ListError, VoxprintError
from voxprint.evaluation.bootstrap import MIN_SPEAKERS
from voxprint.evaluation.criteria import Criteria
from voxprint.evaluation.results import Evaluation, evaluate, system_names
from voxprint.evaluation.speakers import find_speakers
from voxprint.files import PathLike, atomic_output

MAX_FOLDS = 20
MIN_TRIALS = 5  # Of each kind.
_MOST_FITTED = 250_000  # Trials of each kind. More would barely move a few weights.
_PENALTY = 1e-6  # Only enough to share the weight between systems that are copies of each other.


class Fusion(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The weights of `llr = weights @ scores + offset`. Saved, it is this as JSON."""

    voxprint_fusion: Literal[1] = 1  # The file's format.
    systems: tuple[str, ...]
    weights: tuple[float, ...]
    offset: float
    p_target: float

    def __post_init__(self) -> None:
        if len(self.weights) != len(self.systems):
            raise ValueError("Expected one weight for each system")

    @classmethod
    def load(cls, path: PathLike) -> "Fusion":
        try:
            return msgspec.json.decode(Path(path).read_bytes(), type=cls)
        except OSError as error:
            raise VoxprintError(f"{path}: cannot be read ({error.strerror}).") from error
        except (msgspec.DecodeError, UnicodeError) as error:
            raise VoxprintError(
                f"{path}: holds no fusion weights ({error}). Write them with fuse --save-weights."
            ) from error

    def save(self, path: PathLike) -> None:
        with atomic_output(path) as file:
            file.write(msgspec.json.format(msgspec.json.encode(self)) + b"\n")

    def apply(self, scores: Sequence[PathLike | Scores], trials: PathLike | Trials | None = None) -> Scores:
        """Fuse other scores of the same systems, given in the same order. They need no labels."""
        names = system_names(scores)
        if len(names) != len(self.systems) or (names != self.systems and set(names) == set(self.systems)):
            raise VoxprintError(
                f"the weights are for {', '.join(self.systems)}, but {', '.join(names)} were given. "
                "Give one score file for each system, in that order."
            )
        first, inputs = _read_systems(scores, trials, need_labels=False)
        return replace(first, values=_combine(inputs, np.array([*self.weights, self.offset])))


@dataclass(frozen=True, eq=False)
class Fused:
    scores: Scores  # Each from weights that were fitted without its fold.
    fusion: Fusion  # Fitted to all the trials, for use on others.
    folds: int
    held_out: Literal["speakers", "trials"]
    evaluations: list[Evaluation]  # Of each system and then of `scores`, without intervals.

    def to_dict(self) -> dict[str, Any]:
        *systems, fused = (
            {key: data[key] for key in ("name", "eer", "cllr", "min_cllr")}
            for data in map(Evaluation.to_dict, self.evaluations)
        )
        return {
            "systems": [each | {"weight": w} for each, w in zip(systems, self.fusion.weights, strict=True)],
            "offset": self.fusion.offset,
            "p_target": self.fusion.p_target,
            "fused": fused,
            "folds": self.folds,
            "held_out": self.held_out,
        }


@dataclass(frozen=True)
class _Folds:
    """The fold of each trial's two sides; (trials,) each."""

    of_model: Ints
    of_test: Ints
    count: int

    def splits(self) -> Iterator[tuple[Bools, Bools]]:
        """For each pair of folds, the trials that touch neither, and the trials between the two."""
        lower, upper = np.minimum(self.of_model, self.of_test), np.maximum(self.of_model, self.of_test)
        for one, other in combinations_with_replacement(range(self.count), 2):
            if (tested := (lower == one) & (upper == other)).any():
                yield (lower != one) & (lower != other) & (upper != one) & (upper != other), tested


def fuse(
    scores: Sequence[PathLike | Scores],
    trials: PathLike | Trials | None = None,
    *,
    p_target: float = 0.5,
    folds: int = 5,
    seed: int = 0,
) -> Fused:
    """Calibrate one system's scores or fuse several, cross-validated.

    Speakers are held out where the ids reveal enough of them, and trials otherwise. The fit is best near
    the threshold that `p_target` calls for; 0.5 minimises Cllr. A trial that any system left undecided
    stays undecided.
    """
    criteria = Criteria(p_target=p_target, resamples=0, seed=seed)
    if not 2 <= folds <= MAX_FOLDS:
        raise VoxprintError(f"folds is {folds}, which is out of range. Give 2 to {MAX_FOLDS}.")
    names = system_names(scores)
    first, inputs = _read_systems(scores, trials, need_labels=True)
    labels = np.asarray(first.labels, bool)
    random = np.random.default_rng(seed)
    fitted = _trials_to_fit(inputs, labels, random)

    def fit(rows: Bools) -> Floats:
        return _fit(inputs[rows], labels[rows], p_target)

    by_speaker = _speaker_folds(first, fitted, folds, random)
    chosen = by_speaker or _trial_folds(labels, fitted, folds, random)
    llrs = np.empty(len(labels))
    for others, tested in chosen.splits():
        llrs[tested] = _combine(inputs[tested], fit(others & fitted))

    *weights, offset = fit(fitted).tolist()
    evaluations = [
        evaluate(Scores(values, labels, None), criteria=criteria, name=name)
        for name, values in zip([*names, "fused"], [*inputs.T, llrs], strict=True)
    ]
    return Fused(
        replace(first, values=llrs),
        Fusion(systems=names, weights=tuple(weights), offset=offset, p_target=p_target),
        chosen.count,
        "speakers" if by_speaker else "trials",
        evaluations,
    )


def _read_systems(
    sources: Sequence[PathLike | Scores], trials: PathLike | Trials | None, *, need_labels: bool
) -> tuple[Scores, Floats]:
    """The first system's scores, and all the systems' in its order of trials; (trials, systems)."""
    if not sources:
        raise VoxprintError("no scores were given. Name one file to calibrate, or several to fuse.")
    systems: list[Scores] = []
    for name, source in zip(system_names(sources), sources, strict=True):
        if isinstance(source, Scores):
            system = source
        elif systems:
            system = read_scores(source, systems[0].trials, need_labels=False)
        else:
            system = read_scores(source, trials, need_labels=need_labels)
        if systems and not _same_trials(system, systems[0]):
            raise ListError(
                f"{name}: its rows are not the trials of the first system. "
                "List the same trials in the same order, or give every file model and test ids."
            )
        if system.unused and trials is None and not isinstance(source, Scores):
            raise ListError(
                f"{name}: has {system.unused:,} trials that the first file lacks. "
                "Score the same trials, or choose some with --trials."
            )
        if not (np.asarray(system.values) < np.inf).all():
            raise ListError(f"{name}: has scores of +inf or NaN, which cannot be weighted. Replace them.")
        systems.append(system)
    return systems[0], np.column_stack([system.values for system in systems]).astype(float, copy=False)


def _same_trials(system: Scores, first: Scores) -> bool:
    """Whether nothing shows that the two differ in their trials, or in the order of those."""
    if (ours := system.trials) is not None and (theirs := first.trials) is not None:
        same_ids = all(map(operator.eq, chain(ours.models, ours.tests), chain(theirs.models, theirs.tests)))
        rows = [ours.model_index, ours.test_index], [theirs.model_index, theirs.test_index]
        return same_ids and np.array_equal(*rows)
    if len(system.labels) and len(first.labels):
        return np.array_equal(system.labels, first.labels)
    return len(system.values) == len(first.values)


def _trials_to_fit(inputs: Floats, labels: Bools, random: np.random.Generator) -> Bools:
    """The trials that every system decided, or a sample of them."""
    decided = np.isfinite(inputs).all(axis=1)
    fitted = np.zeros(len(labels), bool)
    for kind, among in (("target", labels), ("non-target", ~labels)):
        rows = np.flatnonzero(decided & among)
        if len(rows) < MIN_TRIALS:
            raise ListError(
                f"{len(rows)} {kind} trials have a score from every system, and fitting weights needs "
                f"{MIN_TRIALS}. Score a longer list, or apply weights that were fitted elsewhere."
            )
        fitted[random.permutation(rows)[:_MOST_FITTED]] = True
    return fitted


def _speaker_folds(scores: Scores, fitted: Bools, folds: int, random: np.random.Generator) -> _Folds | None:
    """None without ids, or if holding out some speakers would leave no trials of one kind."""
    if scores.trials is None or (speakers := find_speakers(scores.trials)).with_targets < MIN_SPEAKERS:
        return None
    labels = np.asarray(scores.labels, bool)
    folds = min(folds, speakers.with_targets)
    has_targets = np.bincount(speakers.of_model[labels], minlength=speakers.count) > 0
    fold_of = _stratified_folds(has_targets, folds, random)
    chosen = _Folds(fold_of[speakers.of_model], fold_of[speakers.of_test], folds)
    left = (labels[others & fitted] for others, _ in chosen.splits())
    return chosen if all(kinds.any() and not kinds.all() for kinds in left) else None


def _trial_folds(labels: Bools, fitted: Bools, folds: int, random: np.random.Generator) -> _Folds:
    kinds = 2 * fitted + labels  # Every fold gets its share of the fitted targets and non-targets.
    fold_of = _stratified_folds(kinds, folds, random)
    return _Folds(fold_of, fold_of, folds)


def _stratified_folds(kinds: Ints | Bools, folds: int, random: np.random.Generator) -> Ints:
    """A random fold for each item, such that each kind is spread evenly."""
    order = random.permutation(len(kinds))
    order = order[np.argsort(kinds[order], kind="stable")]
    fold_of = np.empty(len(kinds), np.int8)
    fold_of[order] = np.arange(len(kinds)) % folds
    return fold_of


def _fit(inputs: Floats, labels: Bools, p_target: float) -> Floats:
    """The weight of each column of (trials, systems), and then the offset."""
    bounds = [np.quantile(inputs[kind], [0.05, 0.95], axis=0) for kind in (labels, ~labels)]
    low, high = np.min(bounds, axis=(0, 1)), np.max(bounds, axis=(0, 1))
    centre, scale = (low + high) / 2, np.where(high > low, high - low, 1)
    # A stand-in for a failed trial, such as -1e9, would otherwise decide the weights by itself.
    standard = ((inputs - centre) / scale).clip(-3, 3)
    design = np.column_stack([standard, np.ones(len(labels))])
    penalties = np.append(np.full(len(scale), _PENALTY), 0)
    coefficients = fit_logistic(design, labels, penalties=penalties, prior=p_target)
    weights = coefficients[:-1] / scale
    return np.append(weights, coefficients[-1] - weights @ centre)


def _combine(inputs: Floats, coefficients: Floats) -> Floats:
    """(trials,) ratios of (trials, systems) scores. A negative weight must not turn -inf into +inf."""
    decided = np.isfinite(inputs).all(axis=1)
    llrs = np.full(len(inputs), -np.inf)
    llrs[decided] = inputs[decided] @ coefficients[:-1] + coefficients[-1]
    return llrs
