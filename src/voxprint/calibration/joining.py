"""Adding a system to a finished calibration, from too few speakers to fit a new one."""

from msgspec.structs import replace

from voxprint.calibration.calibration import Calibration
from voxprint.calibration.trials import Trials

SHARES = (0.0, 0.2, 0.4, 0.6)  # of the fusion. Few speakers cannot show that the old systems deserve less.


def _with_share(old: Calibration, name: str, share: float, impostors: Trials) -> Calibration:
    """Impostors' fused scores keep their mean and deviation, so the quality terms still hold."""
    before = old.fuse(impostors.comparison)
    alone = replace(old, fusion={name: 1.0}).fuse(impostors.comparison)
    weight = share * before.std() / (alone.std() + 1e-9)
    mixed = (1 - share) * before + weight * alone
    stretch = before.std() / mixed.std()
    fusion = {other: own * (1 - share) for other, own in old.fusion.items()} | {name: weight}
    return replace(
        old,
        fusion={each: float(own * stretch) for each, own in fusion.items()},
        offset=old.offset + float(before.mean() - stretch * mixed.mean()),
    )


def join_system(old: Calibration, name: str, trials: Trials) -> Calibration:
    """The system `name` gets the share of the fusion that lifts the targets furthest above the impostors."""

    def separation(calibration: Calibration) -> float:
        scores = calibration.standardise(trials.comparison)
        targets, impostors = scores[trials.labels], scores[~trials.labels]
        return float((targets.mean() - impostors.mean()) / impostors.std())

    nontargets = trials[~trials.labels]
    return max((_with_share(old, name, share, nontargets) for share in SHARES), key=separation)
