"""From an experiment file to the systems that it asks for. Its faults are found before any training."""

import difflib
import itertools
import json
import math
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, get_args, get_type_hints

import msgspec

from voxprint.errors import RecipeError, VoxprintError
from voxprint.evaluation.criteria import preset
from voxprint.evaluation.experiments import settings
from voxprint.evaluation.experiments.settings import Experiment, Keys
from voxprint.files import PathLike
from voxprint.recipe import Recipe
from voxprint.recipe.reading import flatten, read_recipe, read_toml, recipe_names

MOST_POINTS = 2000  # of one system's grid times its tuning
RESERVED = ("results", "tuning", "claims", "report")


@dataclass(frozen=True)
class Setup:
    """A recipe with changes, and the speakers that its background is drawn from."""

    source: str
    changes: Keys
    background: tuple[str, ...] | None = None

    @property
    def recipe(self) -> Recipe:
        return read_recipe(self.source, self.changes)


@dataclass(frozen=True)
class Variant:
    """One reported system: an entry of the file, at one `point` of its grid."""

    name: str
    entry: str
    point: Keys
    tuning: list[Keys]  # one empty point if it is not tuned


def describe(keys: Keys) -> str:
    """Keys as `--set` takes them."""
    return " ".join(f"{key}={describe_value(value)}" for key, value in keys.items())


def describe_value(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, separators=(",", ":"), default=str)


class Plan:
    """It runs on the file's splits if it is `for_corpus`, and otherwise on its protocols."""

    def __init__(self, path: PathLike, *, for_corpus: bool = False) -> None:
        self.path, self.file = Path(path), _convert(read_toml(path), str(path))
        self.splits = (self.file.splits or {"corpus": settings.Splitting()}) if for_corpus else {}
        self._known = tuple(self.file.protocols | self.file.splits | self.splits)
        self._running = self.splits if for_corpus else self.file.protocols
        if not self._running:
            raise self.fault("protocols", "there are none. Add one, or give --corpus.")
        if both := self.file.protocols.keys() & self.file.splits.keys():
            raise self.fault(f"splits.{min(both)}", "a protocol has this name too. Rename one.")
        self.title = self.file.title or self.path.stem
        try:
            self.criteria = replace(preset(self.file.preset), resamples=self.file.resamples)
        except VoxprintError as error:
            raise RecipeError(f"{path}: {error}") from error
        self.variants: list[Variant] = []
        self._protocols: dict[str, tuple[str, ...]] = {}
        examples: dict[str, Setup] = {}
        for name in self.file.systems:
            self._add_system(name, examples)
        if not self.protocols(None):
            raise self.fault("systems", f"none runs on {', '.join(self._running)}. Change their `protocols`.")
        self._check_file_names()
        for name, output in self.file.outputs.items():
            self._check_output(f"outputs.{name}", output)
        for claim in self.file.claims:
            place = f"the claim {claim.text!r}"
            for name in (claim.system, claim.baseline):
                self._require(place, "single system", name, examples)
            self._check_protocols(place, (claim.system, claim.baseline), claim.protocols)

    def fault(self, place: str, reason: str) -> RecipeError:
        return RecipeError(f"{self.path}: {place}: {reason}")

    def locate(self, path: str) -> Path:
        return self.path.parent / path

    def select(self, names: Collection[str] | None, protocol: str | None = None) -> list[Variant]:
        """The variants with these names, in that order. An entry's name stands for all of its grid."""
        found = {v.name: v for name in names or self.file.systems for v in self._named(name)}
        return [v for v in found.values() if protocol is None or protocol in self._protocols[v.entry]]

    def protocols(self, names: Collection[str] | None, asked: Collection[str] | None = None) -> list[str]:
        """The protocols `asked` for, or else those that have all the named systems (without names, any)."""
        return [name for name in self._having(names, asked) if name in self._running]

    def outputs(self) -> Iterator[tuple[str, settings.Output, str]]:
        """Each output's name and settings, with each of its protocols. The default is DET curves."""
        outputs = self.file.outputs or {"det": settings.Det(title="DET curves")}
        for name, output in outputs.items():
            for protocol in self.protocols(output.systems, output.protocols):
                yield name, output, protocol

    def claims(self) -> Iterator[tuple[settings.Claim, str]]:
        """Each claim with each of its protocols."""
        for claim in self.file.claims:
            for protocol in self.protocols((claim.system, claim.baseline), claim.protocols):
                yield claim, protocol

    def setups(self, variant: Variant, base: Setup | None) -> list[Setup]:
        """One for each point of the variant's tuning. `base` is what its base system settled on."""
        entry = self.file.systems[variant.entry]
        if base is None:
            source = str(entry.recipe)
            source = source if source in recipe_names() else str(self.locate(source))
            base = Setup(source, self._keys(self.file.set))
        changes = base.changes | self._keys(entry.set) | self._keys(variant.point)
        background = entry.background or base.background
        return [Setup(base.source, changes | self._keys(point), background) for point in variant.tuning]

    def _having(self, names: Collection[str] | None, asked: Collection[str] | None = None) -> list[str]:
        having = [self._protocols[variant.entry] for variant in self.select(names)]
        wanted = all if names else any
        return [name for name in asked or self._known if wanted(name in own for own in having)]

    def _named(self, name: str) -> list[Variant]:
        return [variant for variant in self.variants if name in (variant.name, variant.entry)]

    def _keys(self, keys: Keys) -> Keys:
        flat = flatten(keys)
        if noises := flat.get("augment.noises"):
            flat["augment.noises"] = str(self.locate(str(noises)))
        return flat

    def _require(self, place: str, kind: str, name: str, known: Collection[str]) -> None:
        if name not in known:
            close = difflib.get_close_matches(name, known, 1)
            hint = f"Did you mean {close[0]!r}?" if close else f"There are: {', '.join(known) or 'none'}."
            raise self.fault(place, f"there is no {kind} {name!r}. {hint}")

    def _points(self, place: str, grid: Keys | str) -> list[Keys]:
        if isinstance(grid, str):
            self._require(place, "grid", grid, self.file.grids)
        axes = flatten(self.file.grids[grid] if isinstance(grid, str) else grid)
        for key, values in axes.items():
            if not isinstance(values, list) or not values:
                raise self.fault(place, f"{key} needs a list of values. A single value goes under `set`.")
        if math.prod(map(len, axes.values())) > MOST_POINTS:
            raise self.fault(place, f"the grid has over {MOST_POINTS:,} points. Give fewer values.")
        return [dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values())]

    def _add_system(self, name: str, examples: dict[str, Setup]) -> None:
        """`examples` has a setup of each variant so far, which stands in for the one that tuning chooses."""
        entry, place = self.file.systems[name], f"system {name!r}"
        available = self._known
        if entry.base is not None:
            self._require(place, "earlier single system", entry.base, examples)
            available = self._protocols[self._named(entry.base)[0].entry]
        for protocol in entry.protocols or ():
            self._require(place, "protocol" if entry.base is None else "base on", protocol, available)
        if entry.background and self.file.calibrated:
            raise self.fault(place, "calibration needs every speaker. Remove `background` or `calibrated`.")
        self._protocols[name] = entry.protocols or available
        points, tuning = self._points(place, entry.grid), self._points(place, entry.tune)
        if both := points[0].keys() & tuning[0].keys():
            raise self.fault(place, f"{min(both)} is in both `grid` and `tune`. Keep it in one.")
        if len(points) * len(tuning) > MOST_POINTS:
            raise self.fault(place, f"`grid` times `tune` is over {MOST_POINTS:,} points. Give fewer values.")
        for point in points:
            variant = Variant(f"{name} ({describe(point)})" if point else name, name, point, tuning)
            if variant.name in examples:
                raise self.fault(place, f"{variant.name!r} comes twice. Remove one.")
            for setup in self.setups(variant, None if entry.base is None else examples[entry.base]):
                try:
                    _ = setup.recipe
                except RecipeError as error:
                    raise self.fault(place, str(error)) from error
                examples[variant.name] = setup
            self.variants.append(variant)

    def _check_file_names(self) -> None:
        for kind in ("protocols", "splits", "outputs"):
            for name in getattr(self.file, kind):
                if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,59}", name) or name in RESERVED:
                    raise self.fault(
                        f"{kind}.{name}",
                        f"this names files, so use a-z, 0-9, - and _, and none of {', '.join(RESERVED)}.",
                    )

    def _check_protocols(
        self, place: str, names: Collection[str] | None, asked: Collection[str] | None
    ) -> None:
        shared = self._having(names)
        if not shared:
            raise self.fault(place, "its systems have no protocol in common. Change their `protocols`.")
        for protocol in asked or ():
            self._require(place, "result of these systems on", protocol, shared)

    def _check_output(self, place: str, output: settings.Output) -> None:
        known = dict.fromkeys([*self.file.systems, *(variant.name for variant in self.variants)])
        for name in output.systems or ():
            self._require(place, "system", name, known)
        self._check_protocols(place, output.systems, output.protocols)
        for protocol in self._having(output.systems, output.protocols):
            variants = self.select(output.systems, protocol)
            if isinstance(output, settings.Errors) and output.baseline is not None:
                self._require(place, "row", output.baseline, [variant.name for variant in variants])
            if isinstance(output, settings.Sweep):
                self._require(place, "grid key", output.x, {key for v in variants for key in v.point})
            if isinstance(output, settings.Vectors) and len(variants) > 1:
                raise self.fault(place, "this draws one system. Name it in `systems`.")


def _sections(table: Keys) -> Iterator[tuple[str, Any, Any]]:
    """Named sections one by one, as a fault in a mapping is otherwise reported without its name."""
    for group in ("protocols", "splits", "systems", "outputs"):
        if isinstance(table.get(group), dict):
            kind = get_args(get_type_hints(Experiment)[group])[1]
            yield from ((f"{group}.{name}", section, kind) for name, section in table[group].items())


def _convert(table: Keys, origin: str) -> Experiment:
    place = ""
    try:
        for place, section, kind in _sections(table):  # noqa: B007  (the handler reads it)
            msgspec.convert(section, kind)
        place = ""
        return msgspec.convert(table, Experiment)
    except msgspec.ValidationError as error:
        reason, _, inner = str(error).partition(" - at ")
        place = (place + inner.strip("`$")).lstrip(".")
        raise RecipeError(
            f"{origin}: {place + ': ' if place else ''}{reason}. See docs/experiments.md."
        ) from error
