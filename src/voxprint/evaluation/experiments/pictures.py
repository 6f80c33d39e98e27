"""The plots that only an experiment has.

`palette` names every line of an experiment's plots, so that a system has one colour throughout.
"""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure
from scipy.ndimage import uniform_filter1d

from voxprint.arrays import Bools, Floats, Ints
from voxprint.evaluation.experiments.costs import extracted
from voxprint.evaluation.experiments.outcomes import Outcome
from voxprint.evaluation.experiments.plan import describe, describe_value
from voxprint.evaluation.experiments.tuning import decided_mean
from voxprint.evaluation.plotting import (
    COLOURS,
    FONT_SIZE,
    GREY,
    LegendEntry,
    add_legend,
    line_style,
    literal_text,
    new_plot,
)
from voxprint.evaluation.wording import printable
from voxprint.systems import System, VectorSystem
from voxprint.systems.speaker_dependent import SpeakerDependentSystem

AXIS_TITLES = {"eer": "EER (%)", "min_dcf": "Minimum DCF"}
MARKERS = "os^Dv"
MOST_TESTS = 100  # of each kind, in a plot of one model's scores
SMOOTHED_POINTS = 64  # a vector is low-pass filtered to about this many independent values


def _value(outcome: Outcome, metric: str) -> float:
    return outcome.evaluation.metrics[metric] * (100 if metric == "eer" else 1)


def line_name(outcome: Outcome, x: str | None = None) -> str:
    """A sweep along the key `x` joins the systems that differ only in it."""
    point = outcome.variant.point
    if x not in point:
        return outcome.name
    return f"{outcome.variant.entry} {describe({k: v for k, v in point.items() if k != x})}".strip()


def tradeoff(outcomes: Sequence[Outcome], palette: Sequence[str]) -> Figure:
    """Each system's minimum DCF against its EER."""
    figure, axes = new_plot(AXIS_TITLES["eer"], AXIS_TITLES["min_dcf"], size=(6.6, 4.0))
    entries = []
    for outcome in outcomes:
        index = palette.index(outcome.name)
        (point,) = axes.plot(
            _value(outcome, "eer"),
            _value(outcome, "min_dcf"),
            MARKERS[index % len(MARKERS)],
            color=line_style(index)["color"],
            markersize=8,
            markerfacecolor="none",
            markeredgewidth=2,
        )
        entries.append((outcome.name, point))
    add_legend(figure, entries)
    return figure


def sweep(outcomes: Sequence[Outcome], x: str, metric: str, palette: Sequence[str]) -> Figure:
    """A line for each setting of a grid's other keys. A system without the key `x` is a level."""
    figure, axes = new_plot(x, AXIS_TITLES[metric], size=(6.6, 4.0))
    ticks: list[str] = []
    lines: dict[str, dict[int, float]] = {}  # each line's values, by their place among the ticks
    levels = []
    for outcome in outcomes:
        if x not in outcome.variant.point:
            levels.append(outcome)
            continue
        if (tick := describe_value(outcome.variant.point[x])) not in ticks:
            ticks.append(tick)
        lines.setdefault(line_name(outcome, x), {})[ticks.index(tick)] = _value(outcome, metric)
    entries: list[LegendEntry] = []
    for name, values in lines.items():
        places, style = sorted(values), line_style(palette.index(name))
        (line,) = axes.plot(places, [values[place] for place in places], marker="o", **style)
        entries.append((name, line))
    for outcome in levels:
        style = line_style(palette.index(outcome.name)) | {"linestyle": "--"}
        entries.append((outcome.name, axes.axhline(_value(outcome, metric), **style)))
    axes.set_xticks(range(len(ticks)), map(printable, ticks), **literal_text("".join(ticks)))
    add_legend(figure, entries)
    return figure


def _thinned(trials: Bools) -> Ints:
    rows = np.flatnonzero(trials)
    return rows[:: len(rows) // MOST_TESTS + 1]


def margins(outcomes: Sequence[Outcome], model: str | None, palette: Sequence[str]) -> Figure:
    """One model's scores under each system, with the gap between its mean target and non-target scores."""
    trials = outcomes[0].job.data.protocol.trials
    labels = trials.labels
    assert labels is not None
    number = trials.model_index[labels][0] if model is None else trials.models.index(model)
    own = trials.model_index == number
    targets, others = _thinned(own & labels), _thinned(own & ~labels)
    figure, axes = new_plot("", "Score", size=(7.5, 3.8))
    entries = []
    for outcome in outcomes:
        scores = outcome.scores
        gap = decided_mean(scores[own & labels]) - decided_mean(scores[own & ~labels])
        overall = decided_mean(scores[labels]) - decided_mean(scores[~labels])
        drawn = np.ma.masked_invalid(scores[np.append(targets, others)])
        (line,) = axes.plot(drawn, linewidth=1.1, **line_style(palette.index(outcome.name)))
        entries.append((f"{outcome.name} [gap {gap:.2f}; all models {overall:.2f}]", line))
    axes.axvline(len(targets) - 0.5, color=GREY, linewidth=1)
    axes.set_xticks([len(targets) / 2, len(targets) + len(others) / 2], ["Target tests", "Non-target tests"])
    axes.set_xlabel(f"Trials of {printable(trials.models[number])}", **literal_text(trials.models[number]))
    axes.grid(visible=False, axis="x")
    add_legend(figure, entries)
    return figure


def _mean_vectors(system: System, utterances: list[Floats], first: list[Floats]) -> dict[str, Floats]:
    """An enrolment's mean vectors, by their labels. `first` is the first model's enrolment."""
    if not isinstance(system, SpeakerDependentSystem):
        assert isinstance(system, VectorSystem)
        return {"Enrolment": np.mean([system.vector(frames) for frames in utterances], axis=0)}
    claimed = {"Against its own GMM": utterances}
    if utterances is not first:
        claimed["Against the first GMM"] = first
    means = {}
    for label, enrolment in claimed.items():
        gmm = system.extractor.adapt(system.speech(enrolment).statistics)
        claim = system.extractor.claim(gmm[None])
        means[label] = np.mean([system.vectors(frames, claim)[0] for frames in utterances], axis=0)
    return means


def vectors(outcome: Outcome, models: Sequence[str] | None) -> Figure:
    """The mean vector of each model's enrolment, smoothed along its cells.

    Where vectors depend on the claim, they are drawn for the model's own GMM and for the first model's.
    """
    model, protocol = outcome.model(), outcome.job.data.protocol
    models = models or protocol.trials.models[:2]
    band = model.recipe.bands[0]
    system = next(iter(model.bands[band].systems.values()))
    components, size = system.settings.ubm.components, system.settings.size
    enrolments = []
    for name in models:
        recordings = protocol.enrolments[protocol.trials.models.index(name)]
        enrolments.append([extracted(model, each).every_band()[band].frames[0] for each in recordings])

    figure = Figure(figsize=(7.5, 0.6 + 1.4 * len(models)), dpi=150, layout="constrained")
    panels = figure.subplots(len(models), sharex=True, sharey=True, squeeze=False)[:, 0]
    entries = {}
    for name, utterances, axes in zip(models, enrolments, panels, strict=True):
        means = _mean_vectors(system, utterances, enrolments[0])
        for (label, mean), colour in zip(means.items(), COLOURS, strict=False):
            smooth = uniform_filter1d(mean, max(1, len(mean) // SMOOTHED_POINTS))
            (entries[label],) = axes.plot(smooth, color=colour, linewidth=1.1)
        if isinstance(system, SpeakerDependentSystem) and size > components:
            entries["The UBM's cells"] = axes.axvspan(components, size, color="#e5e7eb", linewidth=0)
        axes.set_title(printable(name), loc="left", fontsize=FONT_SIZE, **literal_text(name))
        axes.spines[["top", "right"]].set_visible(False)
        axes.tick_params(labelsize=FONT_SIZE)
        axes.margins(x=0)
    panels[-1].set_xlabel("Cell")
    figure.supylabel("Smoothed value", fontsize=10)
    add_legend(figure, list(entries.items()), columns=3)
    return figure
