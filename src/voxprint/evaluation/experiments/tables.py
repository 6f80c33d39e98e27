"""An experiment's tables: in words for people, and in numbers for CSV and JSON."""

import csv
import io
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from voxprint.corpus.tables.writing import FORMULA
from voxprint.evaluation import wording
from voxprint.evaluation.experiments.costs import ROUNDS, Costs
from voxprint.evaluation.experiments.outcomes import Outcome
from voxprint.evaluation.experiments.plan import describe
from voxprint.evaluation.experiments.settings import Claim
from voxprint.evaluation.results import Difference, compare, json_ready

COST_TITLES = {
    "enrol_ms": "Enrolment, ms",
    "test_ms": "Test, ms",
    "enrol_audio_ms": "Enrolment from audio, ms",
    "test_audio_ms": "Test from audio, ms",
    "support_bytes": "Support vectors, kB",
    "model_bytes": "With GMM and UBM, kB",
    "stored_bytes": "Voiceprint, kB",
}


@dataclass
class Table:
    title: str
    note: str = ""
    rows: list[dict[str, str]] = field(default_factory=list)
    records: list[dict[str, Any]] = field(default_factory=list)

    def add(self, row: dict[str, str], record: dict[str, Any]) -> None:
        self.rows.append(row)
        self.records.append(json_ready(record))

    def markdown(self) -> str:
        lines = [map(literal, self.rows[0]), ["---"] * len(self.rows[0])]
        lines += [map(literal, row.values()) for row in self.rows]
        body = "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
        return f"## {literal(self.title)}\n\n{body}\n\n{literal(self.note)}".rstrip()

    def csv(self) -> str:
        def inert(value: Any) -> Any:
            return f"'{value}" if isinstance(value, str) and re.match(FORMULA, value.lstrip()) else value

        text = io.StringIO()
        writer = csv.DictWriter(text, list(self.records[0]), lineterminator="\n")
        writer.writeheader()
        writer.writerows({key: inert(value) for key, value in record.items()} for record in self.records)
        return text.getvalue()


def literal(text: str) -> str:
    """Text that Markdown shows as it is."""
    return re.sub(r"[\\`*|<&~$]|(?<=\])\(|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", wording.printable(text))


def _bounds(name: str, value: float, interval: tuple[float, float] | None) -> dict[str, float | None]:
    low, high = interval or (None, None)
    return {name: value, f"{name}_low": low, f"{name}_high": high}


def _change(difference: Difference) -> str:
    return " ".join(wording.change(difference, decimals=0)).rstrip()


def _errors_record(outcome: Outcome, difference: Difference, hidden: Sequence[str]) -> dict[str, Any]:
    found, setup = outcome.evaluation, outcome.setups[0]
    record: dict[str, Any] = {"protocol": outcome.job.data.name, "system": outcome.name}
    for metric, value in found.metrics.items():
        if metric not in hidden:
            record |= _bounds(metric, value, found.interval(metric))
    return record | {
        "baseline": difference.baseline,
        **_bounds("eer_change", difference.relative, difference.interval),
        "undecided": found.undecided,
        "recipe": Path(setup.source).name,
        "set": describe(setup.changes),
        "background": " ".join(setup.background or ()),
    }


def _tuning_note(folds: int) -> str:
    if not folds:
        return "Tuning chose the lowest EER on these same trials, which flatters the tuned systems."
    return (
        f"Settings were chosen on other speakers than they score, in {folds} folds. "
        "Those shown are the choice of all speakers; brackets count the folds that agree, unless all do."
    )


def errors_table(title: str, outcomes: Sequence[Outcome], baseline: Outcome) -> Table:
    hidden = () if baseline.job.calibrated else wording.NEED_CALIBRATION
    shown = [metric for metric in ("eer", "min_dcf", *wording.NEED_CALIBRATION) if metric not in hidden]
    tuned = any(len(outcome.tried) > 1 for outcome in outcomes)
    undecided = any(outcome.evaluation.undecided for outcome in outcomes)

    columns = wording.metric_rows(baseline.evaluation)
    notes = [f"{trials_note(baseline)}."]
    notes += [f"{columns[metric].title}: {columns[metric].definition}." for metric in shown]
    notes.append(wording.interval_method(baseline.evaluation))
    if tuned:
        notes.append(_tuning_note(folds=len(baseline.setups) - 1))

    table = Table(title, " ".join(notes))
    for outcome in outcomes:
        figures = wording.metric_rows(outcome.evaluation)
        difference = compare(outcome.evaluation, baseline.evaluation)
        row = {"System": outcome.name}
        row |= {figures[metric].title: figures[metric].with_interval for metric in shown}
        row[f"EER against {baseline.name}"] = "" if outcome is baseline else _change(difference)
        if tuned:
            row["Tuned to"] = _choice(outcome)
        if undecided:
            row["Undecided"] = f"{outcome.evaluation.undecided:,}"
        table.add(row, _errors_record(outcome, difference, hidden))
    return table


def trials_note(outcome: Outcome) -> str:
    found = outcome.evaluation
    return (
        f"{found.targets:,} target and {found.nontargets:,} non-target trials of {found.speakers:,} speakers"
    )


def _choice(outcome: Outcome) -> str:
    """The tuned keys as all the speakers chose them, and how many folds agree if not all do."""
    overall, *folds = ({key: s.changes[key] for key in outcome.variant.tuning[0]} for s in outcome.setups)
    agreed = folds.count(overall)
    return describe(overall) + (f" ({agreed} of {len(folds)})" if agreed < len(folds) else "")


def tuning_table(outcomes: Sequence[Outcome]) -> Table:
    table = Table("Every setting that tuning tried")
    for outcome in outcomes:
        for point, metrics in zip(outcome.variant.tuning, outcome.tried, strict=True):
            if point:
                names = {"protocol": outcome.job.data.name, "system": outcome.name, "set": describe(point)}
                table.add({}, names | {metric: metrics[metric] for metric in ("eer", "min_dcf")})
    return table


def costs_table(title: str, protocol: str, costs: dict[str, Costs]) -> Table:
    means = {name: {cost: float(each.mean()) for cost, each in own.items()} for name, own in costs.items()}
    first = next(iter(costs))
    table = Table(
        title,
        f"Means over {len(costs[first]['test_ms'])} trials, with the ratio to the first row in brackets. "
        f"Times are CPU time on one thread, the best of {ROUNDS} interleaved rounds. They start from the "
        "features, or from the audio file. Support vectors are counted as 32-bit numbers.",
    )
    for name, own in means.items():
        row = {"System": name}
        for cost, value in own.items():
            shown = f"{value / 1000:,.1f}" if cost.endswith("bytes") else f"{value:,.2f}"
            ratio = f" ({value / means[first][cost]:.3g})" if means[first][cost] > 0 else ""
            row[COST_TITLES[cost]] = "" if math.isnan(value) else shown + ratio
        table.add(row, {"protocol": protocol, "system": name, **own})
    return table


def verdict(lower: float | None, interval: tuple[float, float] | None) -> str:
    """Whether a figure is under its baseline's, by `lower`, given the interval of the relative change."""
    if interval is None:
        return "no interval"
    low, high = interval
    if low > 0:
        return "reversed"
    reachable = low <= -(lower or 0)
    if high < 0:
        return "holds" if reachable else "holds, by less"
    return "within the noise" if reachable else "does not hold"


def claims_table(judged: Sequence[tuple[Claim, str, Difference]]) -> Table:
    table = Table(
        "Claims",
        "Changes are relative, with paired 95% intervals: over speakers for error rates, and over the "
        "sampled trials for costs.",
    )
    for claim, protocol, difference in judged:
        result = verdict(claim.lower, difference.interval)
        published = f"{-claim.lower:.0%}" if claim.lower else "lower"
        row = {"Claim": claim.text, "Protocol": protocol, "Claimed": published, "Here": _change(difference)}
        record = {
            "claim": claim.text,
            "protocol": protocol,
            "system": claim.system,
            "baseline": claim.baseline,
            "metric": claim.metric,
            "claimed": -claim.lower if claim.lower else None,
            **_bounds("change", difference.relative, difference.interval),
            "verdict": result,
        }
        table.add(row | {"Verdict": result}, record)
    return table
