"""`voxprint evaluate`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from voxprint.cli.options import PATH, json_option
from voxprint.cli.output import print_message, print_result
from voxprint.files import PAGE, check_output


@click.command()
@click.argument(
    "scores", type=PATH, nargs=-1, required=True, help="Score files. Others are compared with the first."
)
@click.option("--trials", type=PATH, help="A trial list that labels the scores.")
@click.option(
    "--by",
    multiple=True,
    metavar="COLUMN",
    help="Also measure each group of this column, such as sex or duration:2,5,10. May be repeated.",
)
@click.option("--report", type=PATH, metavar="FILE.html", help="Also write a page of plots.")
@click.option(
    "--preset",
    default="voxceleb",
    show_default=True,
    help="The DCF's prior and costs: voxceleb, minivectors, up-avr or nist.",
)
@click.option("--p-target", type=float, help="The prior of a target. Default: 0.05.")
@click.option("--c-miss", type=float, help="The cost of a false reject. Default: 1.")
@click.option("--c-fa", type=float, help="The cost of a false accept. Default: 1.")
@click.option(
    "--normalise/--no-normalise",
    "normalised",
    default=None,
    help="Divide the DCF by that of the better fixed answer.",
)
@click.option(
    "--false-accept-rate", default=0.01, show_default=True, help="Give the false rejects at this fraction."
)
@click.option("--threshold", type=float, help="Also give both error rates at this score.")
@click.option("--resamples", type=int, help="Bootstrap draws; 0 for no intervals. Default: up to 1,000.")
@click.option("--seed", default=0, show_default=True, help="The bootstrap's seed.")
@json_option
def evaluate(
    scores: tuple[Path, ...],
    trials: Path | None,
    by: tuple[str, ...],
    report: Path | None,
    preset: str,
    p_target: float | None,
    c_miss: float | None,
    c_fa: float | None,
    normalised: bool | None,
    false_accept_rate: float,
    threshold: float | None,
    resamples: int | None,
    seed: int,
    as_json: bool,
) -> None:
    """Measure scores: EER, DCF, Cllr and error rates, with confidence intervals."""
    from voxprint.evaluation import criteria, results, terminal, wording

    given: dict[str, Any] = {
        "p_target": p_target,
        "c_miss": c_miss,
        "c_fa": c_fa,
        "normalised": normalised,
        "false_accept_rate": false_accept_rate,
        "threshold": threshold,
        "resamples": resamples,
        "seed": seed,
    }
    chosen = replace(criteria.preset(preset), **{k: v for k, v in given.items() if v is not None})
    if report:
        check_output(report, PAGE, *scores, trials)

    systems = results.evaluate_files(scores, trials, criteria=chosen, by=by)
    if report:
        from voxprint.evaluation.report import write_report

        write_report(report, systems)
        print_message(f"Wrote {report}")

    if as_json:  # The text holds them already.
        for system in systems:
            for warning in system.warnings:
                print_message(wording.printable(f"{system.name}: {warning}"))

    if len(systems) == 1:
        data = systems[0].to_dict()
    else:
        data = {
            "systems": [system.to_dict() for system in systems],
            "differences": [difference.to_dict() for difference in results.compare_with_first(systems)],
        }
    print_result(data, terminal.summary(systems), as_json=as_json)
