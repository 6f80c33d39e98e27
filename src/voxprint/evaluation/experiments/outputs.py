"""The claims, tables and pictures that an experiment file asks for, made from its outcomes."""

from matplotlib.figure import Figure

from voxprint.evaluation.experiments import pictures, settings, tables
from voxprint.evaluation.experiments.costs import COSTS, Costs, compare_costs, measure_costs
from voxprint.evaluation.experiments.outcomes import Outcome, Outcomes
from voxprint.evaluation.experiments.plan import Plan
from voxprint.evaluation.experiments.writing import Findings, Picture
from voxprint.evaluation.figures import det_curves
from voxprint.evaluation.plotting import encode
from voxprint.evaluation.results import Difference, compare


def add_outputs(findings: Findings, plan: Plan, outcomes: Outcomes) -> None:
    costs = {protocol: _costs(plan, outcomes, protocol) for protocol in outcomes}
    judged = [
        (claim, protocol, _difference(claim, outcomes[protocol], costs[protocol]))
        for claim, protocol in plan.claims()
    ]
    if judged:
        findings.parts["claims"] = tables.claims_table(judged)

    palette = _palette(plan, outcomes)
    everything = [("results", settings.Errors(title="All systems"), protocol) for protocol in outcomes]
    for name, output, protocol in [*plan.outputs(), *everything]:
        chosen = _chosen(plan, outcomes, output, protocol)
        stem, title = f"{name}.{protocol}", f"{output.title or name} ({protocol})"
        if isinstance(output, settings.Errors):
            baseline = outcomes[protocol][output.baseline or chosen[0].name]
            findings.parts[stem] = tables.errors_table(title, chosen, baseline)
        elif isinstance(output, settings.Costs):
            own = {outcome.name: costs[protocol][outcome.name] for outcome in chosen}
            findings.parts[stem] = tables.costs_table(title, protocol, own)
        else:
            note = "" if isinstance(output, settings.Vectors) else f"{tables.trials_note(chosen[0])}."
            figure, format = _draw(output, chosen, palette), plan.file.pictures
            findings.parts[stem] = Picture(title, note, figure, format, encode(figure, format))

    tuning = tables.tuning_table([outcome for own in outcomes.values() for outcome in own.values()])
    if tuning.records:
        findings.sheets["tuning"] = tuning


def _chosen(plan: Plan, outcomes: Outcomes, output: settings.Output, protocol: str) -> list[Outcome]:
    return [outcomes[protocol][variant.name] for variant in plan.select(output.systems, protocol)]


def _costs(plan: Plan, outcomes: Outcomes, protocol: str) -> dict[str, Costs]:
    """All that the tables and claims ask for are measured together, so that they agree."""
    names = []
    for _, output, its_protocol in plan.outputs():
        if isinstance(output, settings.Costs) and its_protocol == protocol:
            names += [variant.name for variant in plan.select(output.systems, protocol)]
    for claim, its_protocol in plan.claims():
        if claim.metric in COSTS and its_protocol == protocol:
            names += [claim.system, claim.baseline]
    chosen = [outcomes[protocol][name] for name in dict.fromkeys(names)]
    return measure_costs(chosen, chosen[0].job.data.protocol) if chosen else {}


def _difference(claim: settings.Claim, outcomes: dict[str, Outcome], costs: dict[str, Costs]) -> Difference:
    if claim.metric in COSTS:
        return compare_costs(costs, claim.system, claim.baseline, claim.metric)
    return compare(outcomes[claim.system].evaluation, outcomes[claim.baseline].evaluation, claim.metric)


def _palette(plan: Plan, outcomes: Outcomes) -> list[str]:
    """The names of the plots' lines, in the order first drawn. The few colours go to these alone."""
    names = []
    for _, output, protocol in plan.outputs():
        if not isinstance(output, settings.Errors | settings.Costs | settings.Vectors):
            x = output.x if isinstance(output, settings.Sweep) else None
            names += [pictures.line_name(outcome, x) for outcome in _chosen(plan, outcomes, output, protocol)]
    return list(dict.fromkeys(names))


def _draw(output: settings.Output, chosen: list[Outcome], palette: list[str]) -> Figure:
    match output:
        case settings.Tradeoff():
            return pictures.tradeoff(chosen, palette)
        case settings.Sweep():
            return pictures.sweep(chosen, output.x, output.metric, palette)
        case settings.Margins():
            return pictures.margins(chosen, output.model, palette)
        case settings.Vectors():
            return pictures.vectors(chosen[0], output.models)
    return det_curves([outcome.evaluation for outcome in chosen], palette=palette)
