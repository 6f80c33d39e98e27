"""Results as plain text, for a terminal."""

from collections.abc import Sequence

from rich.cells import cell_len, set_cell_size

from voxprint.evaluation.bootstrap import CONFIDENCE
from voxprint.evaluation.fusion import Fused
from voxprint.evaluation.results import Evaluation, compare_with_first
from voxprint.evaluation.wording import (
    TITLES,
    difference_row,
    group_counts,
    group_rows,
    interval_method,
    metric_rows,
    missing_comparisons,
    number,
    printable,
    trial_counts,
)


def summary(systems: Sequence[Evaluation]) -> str:
    """Plain text: a block for each system, then the paired differences from the first."""
    blocks = []
    for system in systems:
        blocks += [_system_lines(system), *(_breakdown_lines(system, column) for column in system.groups)]
    if changes := [(each.system, *difference_row(each)) for each in compare_with_first(systems)]:
        heading = f"Relative to {systems[0].name}, with paired {CONFIDENCE:.0%} intervals:"
        blocks.append([heading, *_table(changes)])
    if reasons := missing_comparisons(systems):
        blocks.append(reasons)
    return "\n\n".join("\n".join(map(printable, lines)) for lines in blocks)


def fusion_summary(result: Fused) -> str:
    """Each system's weight and figures, and the figures of their fusion."""
    metrics = ("eer", "cllr", "min_cllr")
    weights = [*(f"{weight:.5g}" for weight in result.fusion.weights), ""]
    rows = [
        [system.name, weight, *(number(metric, system.metrics[metric]) for metric in metrics)]
        for system, weight in zip(result.evaluations, weights, strict=True)
    ]
    why = "" if result.held_out == "speakers" else ", for want of ids that show enough speakers"
    return "\n".join(
        [
            *_table([["System", "Weight", *(TITLES[metric] for metric in metrics)], *rows]),
            f"The weights and their offset, {result.fusion.offset:.5g}, are fitted to all the trials.",
            f"The fused scores are cross-validated over {result.folds} folds of {result.held_out}{why}.",
        ]
    )


def _system_lines(system: Evaluation) -> list[str]:
    rows = [
        (row.title, row.value, "not calibrated" if row.uncalibrated else row.interval, row.definition)
        for row in metric_rows(system).values()
    ]
    notes = [interval_method(system), *system.warnings]
    return [f"{system.name}: {trial_counts(system)}", *_table(rows), *(f"  {note}" for note in notes)]


def _breakdown_lines(system: Evaluation, column: str) -> list[str]:
    table, titles = [], []
    for group in system.groups[column]:
        rows = [row for row in group_rows(group, system) if not row.uncalibrated]
        titles = [row.title for row in rows]
        figures = [row.with_interval for row in rows]
        table.append([group.evaluation.name, *group_counts(group), *figures])
    return [f"{system.name}, by {column}:", *_table([[column, "Targets", "Non-targets", *titles], *table])]


def _table(rows: Sequence[Sequence[str]]) -> list[str]:
    """Indented lines whose columns align in a terminal, where a Chinese character takes two places."""
    rows = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    return ["  " + "  ".join(map(set_cell_size, row, widths)).rstrip() for row in rows]
