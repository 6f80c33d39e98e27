"""`voxprint fuse`."""

from pathlib import Path

import click

from voxprint.cli.options import PATH, json_option, output_option, refuse_options
from voxprint.cli.output import print_written
from voxprint.files import FUSION_WEIGHTS, SCORES, check_output


@click.command()
@click.argument("scores", type=PATH, nargs=-1, required=True, help="One score file for each system.")
@output_option("FUSED", "The score file to write.")
@click.option("--trials", type=PATH, help="A trial list that labels the scores.")
@click.option(
    "--save-weights", type=PATH, metavar="FILE.json", help="Also write weights fitted to all trials."
)
@click.option("--weights", type=PATH, metavar="FILE.json", help="Apply saved weights, which needs no labels.")
@click.option("--p-target", default=0.5, show_default=True, help="The prior of a target to fit for.")
@click.option("--folds", default=5, show_default=True, help="Folds of cross-validation.")
@click.option("--seed", default=0, show_default=True, help="The seed of the folds.")
@json_option
def fuse(
    scores: tuple[Path, ...],
    output: Path,
    trials: Path | None,
    save_weights: Path | None,
    weights: Path | None,
    p_target: float,
    folds: int,
    seed: int,
    as_json: bool,
) -> None:
    """Calibrate one score file or fuse several, by cross-validated logistic regression."""
    from voxprint.corpus import write_scores
    from voxprint.evaluation import fusion, terminal

    check_output(output, SCORES, *scores, trials, weights)
    if weights:
        refuse_options(["save_weights", "p_target", "folds", "seed"], "is for fitting, not --weights")
        fused = fusion.Fusion.load(weights).apply(scores, trials)
        facts, lines = {}, []
    else:
        if save_weights:
            check_output(save_weights, FUSION_WEIGHTS, *scores, trials)
            if save_weights.resolve() == output.resolve():
                raise click.UsageError("--save-weights and --output name one file. Give each its own.")
        result = fusion.fuse(scores, trials, p_target=p_target, folds=folds, seed=seed)
        fused = result.scores
        facts, lines = result.to_dict(), [terminal.fusion_summary(result)]
        if save_weights:
            result.fusion.save(save_weights)
    # Labels stay where they were: in the trial list, or beside the scores.
    labels = fused.labels if len(fused.labels) and not trials else None
    write_scores(output, fused.trials, fused.values, labels)
    lines.append(f"Wrote {len(fused.values):,} trials to {output}.")
    if len(fused.spoofs):
        lines.append("Spoofed trials were left out. To fuse them too, apply saved weights without labels.")
    print_written(output, {"trials": len(fused.values), **facts}, "\n".join(lines), as_json=as_json)
