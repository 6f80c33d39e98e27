"""Every system of a plan, scored, tuned and measured."""

from dataclasses import dataclass, replace

from voxprint.arrays import Floats
from voxprint.corpus import Scores
from voxprint.evaluation.criteria import Criteria
from voxprint.evaluation.experiments.data import Data
from voxprint.evaluation.experiments.jobs import Job, run_jobs
from voxprint.evaluation.experiments.plan import Plan, Setup, Variant
from voxprint.evaluation.experiments.tuning import pool
from voxprint.evaluation.results import Evaluation, evaluate
from voxprint.jobs.cache import Cache
from voxprint.jobs.workers import Workers
from voxprint.model import Model

Tries = list[tuple[Setup, Job]]  # one for each point of a variant's tuning


@dataclass(frozen=True, eq=False)
class Outcome:
    """A variant on a protocol. `job` is the choice of all the trials, and `scores` are those of the folds."""

    variant: Variant
    setups: list[Setup]  # what each of the data's folds chose
    job: Job
    cache: Cache
    scores: Floats  # (trials,)
    evaluation: Evaluation
    tried: list[dict[str, float]]  # the metrics at each point of the tuning, on all the trials

    @property
    def name(self) -> str:
        return self.variant.name

    def model(self) -> Model:
        """Built again from the cached features and UBM."""
        with self.job.scratch(self.cache) as own:
            return self.job.model(own, Workers(1))


Outcomes = dict[str, dict[str, Outcome]]  # by protocol and name


def _tries(plan: Plan, variant: Variant, data: Data, base: Outcome | None) -> list[Tries]:
    """For each fold. A system starts from what its base chose in the same fold."""
    bases: list[Setup | None] = [*base.setups] if base else [None] * len(data.folds)
    calibrated = plan.file.calibrated
    tries: list[Tries] = []
    for start in bases:
        if (first := bases.index(start)) < len(tries):  # an earlier fold has the same start
            tries.append(tries[first])
            continue
        setups = plan.setups(variant, start)
        tries.append([(s, Job(variant.name, data, s.recipe, s.background, calibrated)) for s in setups])
    return tries


def _choose(variant: Variant, data: Data, tries: list[Tries], cache: Cache, criteria: Criteria) -> Outcome:
    chosen = [
        own[fold.best([job.scores(cache) for _, job in own])]
        for fold, own in zip(data.folds, tries, strict=True)
    ]
    job, labels = chosen[0][1], data.folds[0].labels
    scores = pool(data.folds, [each.scores(cache) for _, each in chosen], rescale=not job.calibrated)
    found = evaluate(Scores(scores, labels, data.protocol.trials), criteria=criteria, name=variant.name)
    found = replace(found, calibrated=found.calibrated and job.calibrated)
    quickly = replace(criteria, resamples=0)
    tried = [evaluate(Scores(each.scores(cache), labels, None), criteria=quickly) for _, each in tries[0]]
    return Outcome(variant, [s for s, _ in chosen], job, cache, scores, found, [t.metrics for t in tried])


def find_outcomes(plan: Plan, data: list[Data], cache: Cache, workers: Workers) -> tuple[Outcomes, int]:
    """Also counts the jobs that had to be run. They go in waves, as a system waits for its base's tuning."""
    outcomes: Outcomes = {each.name: {} for each in data}
    prepared: set[str] = set()
    count = 0
    while True:
        wave = []
        for each in data:
            done = outcomes[each.name]
            for variant in plan.select(None, each.name):
                base = plan.file.systems[variant.entry].base
                if variant.name not in done and (base is None or base in done):
                    wave.append((variant, each, _tries(plan, variant, each, done.get(base or ""))))
        if not wave:
            return outcomes, count
        jobs = [job for *_, tries in wave for own in tries for _, job in own]
        count += run_jobs(jobs, cache, workers, prepared)
        for variant, each, tries in wave:
            outcomes[each.name][variant.name] = _choose(variant, each, tries, cache, plan.criteria)
