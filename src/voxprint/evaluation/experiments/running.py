"""An experiment from start to end."""

import logging
from collections.abc import Callable
from pathlib import Path

from voxprint.corpus import read_corpus
from voxprint.evaluation.experiments import settings, tables
from voxprint.evaluation.experiments.data import Data
from voxprint.evaluation.experiments.jobs import log_only
from voxprint.evaluation.experiments.outcomes import find_outcomes
from voxprint.evaluation.experiments.outputs import add_outputs
from voxprint.evaluation.experiments.plan import Plan
from voxprint.evaluation.experiments.preparation import draw_split, prepare
from voxprint.evaluation.experiments.writing import Findings, make_folder, save_scores
from voxprint.evaluation.report import write_report
from voxprint.files import PAGE, RESULTS, PathLike, check_output
from voxprint.jobs.cache import open_cache
from voxprint.jobs.workers import Progress, Workers

MOST_NAMED = 10
_NO_SESSIONS = (
    "The corpus gives no sessions, so target trials may be within one, which flatters every system."
)


def run_experiment(
    path: PathLike,
    folder: PathLike,
    *,
    corpus: PathLike | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    cache: PathLike | None = None,
    progress: Progress | None = None,
) -> Findings:
    """Run an experiment file and write its results to `folder`.

    With `corpus`, the file's splits are made from it, in place of the file's protocols.
    Finished work stays in `cache`, by default `folder/cache`, so a second run does only what is new.
    """
    plan, folder = Plan(path, for_corpus=corpus is not None), Path(folder)
    names = plan.protocols(None)
    if corpus is None:
        data, splits = [_read(plan, name, plan.file.protocols[name]) for name in names], {}
    else:
        recordings = read_corpus(corpus)
        data, splits = [], {name: draw_split(recordings, plan.splits[name]) for name in names}
    make_folder(folder)
    check_output(folder / "results.md", RESULTS)
    for page in ("report", *(f"report.{name}" for name in names)):
        check_output(folder / f"{page}.html", PAGE)

    with (
        open_cache(cache or folder / "cache", None) as store,
        Workers(jobs, scheduler, progress) as workers,
        log_only(_first_occurrences()),
    ):
        for name, split in splits.items():
            lists = prepare(split, plan.splits[name], folder / "lists" / name, store, workers)
            data.append(_read(plan, name, lists))
        notes = [_overlap(each) for each in data if each.shared_speakers]
        if any(split.summary()["tests_without_session"] for split in splits.values()):
            notes.append(_NO_SESSIONS)
        for note in notes:
            logging.getLogger("voxprint").warning("%s", note)
        outcomes, computed = find_outcomes(plan, data, store, workers)
    if not plan.file.calibrated:
        notes.append("Scores are raw, so only figures that need no calibration are given.")
    findings = Findings(plan.title, notes, {each.name: each.shared_speakers for each in data}, computed)
    add_outputs(findings, plan, outcomes)
    for name in outcomes:
        every = [outcomes[name][variant.name] for variant in plan.select(None, name)]
        findings.protocols[name] = tables.trials_note(every[0])
        save_scores(folder / "scores" / name, every)
        evaluations = [outcome.evaluation for outcome in every]
        write_report(folder / f"report.{name}.html", evaluations, title=f"{plan.title}: {name}")
    findings.save(folder)
    return findings


def _first_occurrences() -> Callable[[logging.LogRecord], bool]:
    """A log filter. Systems share their recordings, and would each repeat the warnings about them."""
    firsts: dict[str, logging.LogRecord] = {}
    return lambda record: firsts.setdefault(record.getMessage(), record) is record


def _read(plan: Plan, name: str, lists: settings.Lists) -> Data:
    if plan.file.splits and not plan.locate(lists.train).exists():
        raise plan.fault(f"protocols.{name}", f"{lists.train} is not there. Give --corpus to use your own.")
    data = Data.read(plan, name, lists)
    _check_names(plan, data)
    return data


def _overlap(data: Data) -> str:
    names = data.shared_speakers
    more = f" and {len(names) - MOST_NAMED:,} more" if len(names) > MOST_NAMED else ""
    return (
        f"The figures on {data.name} are too good, as its trials have speakers from the training corpus: "
        f"{', '.join(names[:MOST_NAMED])}{more}."
    )


def _check_names(plan: Plan, data: Data) -> None:
    """The names in the file that only the lists can confirm."""
    for variant in plan.select(None, data.name):
        for pattern in plan.file.systems[variant.entry].background or ():
            if not data.speakers_like([pattern]):
                reason = f"no training speaker of {data.name} is like {pattern!r}. Correct `background`."
                raise plan.fault(f"system {variant.entry!r}", reason)
    for name, output, protocol in plan.outputs():
        for model in output.named_models:
            if protocol == data.name and model not in data.protocol.trials.models:
                reason = f"{protocol} has no model {model!r}. Correct it, or narrow `protocols`."
                raise plan.fault(f"outputs.{name}", reason)
