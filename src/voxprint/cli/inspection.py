"""Describing a model, a recording or a voiceprint."""

from pathlib import Path
from typing import Any

import click
import msgspec

from voxprint.audio import read_audio
from voxprint.cli.options import audio_options, audio_source, json_option, model_option
from voxprint.cli.output import print_message, print_result
from voxprint.errors import NoSpeechError
from voxprint.files import MODEL, VOICEPRINT
from voxprint.model import Model, Voiceprint, load


def model_facts(model: Model) -> dict[str, Any]:
    return {
        "kind": "model",
        "identity": model.identity,
        "threshold": model.threshold,
        "bands": list(model.bands),
        **model.report,
        "recipe": msgspec.to_builtins(model.recipe),
    }


def _rate(figure: dict[str, Any]) -> str:
    low, high = figure["interval"]
    return f"{figure['rate']:.2%} (95% interval {low:.2%} to {high:.2%}, {figure['trials']:,} trials)"


def model_text(model: Model) -> str:
    lines = [f"Model {model.identity}, recipe {model.recipe.name}"]
    for key, verb in (
        ("corpus", "Trained"),
        ("adaptation_corpus", "Adapted"),
        ("calibration_corpus", "Calibrated"),
    ):
        if corpus := model.report.get(key):
            lines.append(
                f"{verb} on {corpus['speakers']:,} speakers, {corpus['recordings']:,} recordings, "
                f"{corpus['speech_seconds'] / 60:,.1f} minutes of speech ({corpus['skipped']:,} skipped)"
            )
    for band, calibration in model.calibrations.items():
        lines.append(
            f"{band.capitalize()} band: threshold {calibration.threshold:.2f}, "
            f"for at most {calibration.false_accept_rate * 100:g}% false accepts"
        )
        for name, system in model.recipe.of_band(band).items():
            if system.is_network:
                state = "fused" if name in calibration.fusion else "used once enough speakers are enrolled"
                lines.append(f"  network        {system.size} dimensions, {state}")
        if rates := model.report["held_out"].get(band):
            lines += [
                f"  held-out EER   {rates['eer']:.2%} ({rates['speakers']:,} speakers)",
                f"  false accepts  {_rate(rates['false_accepts'])}",
                f"  false rejects  {_rate(rates['false_rejects'])}",
            ]
    return "\n".join(lines)


def save_model(model: Model, path: Path, *, as_json: bool) -> None:
    model.save(path)
    print_result(model_facts(model), f"Wrote {path}\n{model_text(model)}", as_json=as_json)


def _audio_facts(source: str, model: Model, channel: int | None, format: str | None) -> dict[str, Any]:
    sound = read_audio(audio_source(source), rate=model.rate, channel=channel, format=format)
    facts = {"kind": "audio", "coding": sound.coding, "rate": sound.source_rate, "channels": sound.channels}
    facts |= {"seconds": round(sound.seconds, 2), "clipped_share": round(sound.clipped, 4)}
    try:
        bands = model.utterance(sound).every_band()
    except NoSpeechError as error:
        print_message(str(error))
        return {**facts, "speech_seconds": 0.0, "bands": []}
    speech = next(iter(bands.values()))
    facts |= {
        "speech_seconds": round(speech.seconds, 2),
        "speech_over_noise_db": round(speech.quality.snr_db, 1),
    }
    return {**facts, "bands": list(bands)}


@click.command()
@click.argument(
    "target", required=False, metavar="[MODEL|AUDIO|VOICEPRINT]", help="Default: the default model."
)
@model_option
@audio_options
@json_option
def inspect(
    target: str | None, model: Path | None, channel: int | None, format: str | None, as_json: bool
) -> None:
    """Describe a model, a recording or a voiceprint."""
    if target is None or MODEL.matches(target):
        described = load(target or model)
        return print_result(model_facts(described), model_text(described), as_json=as_json)
    if VOICEPRINT.matches(target):
        facts = {"kind": "voiceprint", **Voiceprint.from_bytes(Path(target).read_bytes()).to_dict()}
    else:
        facts = _audio_facts(target, load(model), channel, format)
    lines = (f"{key.replace('_', ' '):<22}{_shown(value)}" for key, value in facts.items())
    print_result(facts, "\n".join(lines), as_json=as_json)


def _shown(value: object) -> object:
    if isinstance(value, list):
        return ", ".join(value) or "none"
    return value
