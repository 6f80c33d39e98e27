import json
from dataclasses import replace

import numpy as np
import pytest

from voxprint import VoxprintError
from voxprint.cli import main
from voxprint.corpus import Scores
from voxprint.evaluation.criteria import Criteria
from voxprint.evaluation.groups import Grouping
from voxprint.evaluation.results import compare, evaluate
from voxprint.evaluation.terminal import summary

FEW = Criteria(resamples=100)


def parts(grouping, cells):
    scores = Scores(np.zeros(len(cells)), np.zeros(len(cells), bool), None, columns={"c": np.array(cells)})
    return {label: rows.tolist() for label, rows in Grouping.parse(grouping).split(scores).items()}


def test_categories_are_sorted_with_numbers_by_size():
    found = parts("c", ["m", "10", "", "f", "9", "m"])
    assert list(found.items()) == [("9", [4]), ("10", [1]), ("(empty)", [2]), ("f", [3]), ("m", [0, 5])]


def test_a_range_holds_its_lower_edge_and_words_stay_apart():
    found = parts("c:2,5,50", ["1.9", "2", "n/a", "4.99", "60", ""])
    assert found == {"under 2": [0], "2 to under 5": [1, 3], "50 and over": [4], "(empty)": [5], "n/a": [2]}


@pytest.mark.parametrize(("low", "high"), [(1, 20), (4.40, 4.48), (-30, 30), (16_000, 900_000)])
def test_many_numbers_are_parted_near_their_quartiles(low, high):
    cells = [str(number) for number in np.linspace(low, high, 400)]
    assert [len(rows) for rows in parts("c", cells).values()] == pytest.approx([100] * 4, abs=25)
    assert len(parts("c:each", cells[:150])) == 150


@pytest.mark.parametrize(
    ("grouping", "cause"),
    [
        ("c", "limit is 200"),
        ("c:1,2", "no numbers"),
        ("c:5,2", "rising"),
        ("c:", "rising"),
        ("d", "no column d"),
    ],
)
def test_senseless_groupings_are_refused(grouping, cause):
    with pytest.raises(VoxprintError, match=cause):
        parts(grouping, [f"id{number}" for number in range(300)])


def with_sex(scores):
    """`f`, `m`, or `mixed` for a trial across the sexes."""
    model, test = scores.trials.model_index % 2, scores.trials.test_index // 8 % 2
    return replace(scores, columns={"sex": np.where(model == test, np.array(["f", "m"])[model], "mixed")})


def test_a_group_has_the_figures_and_intervals_of_its_trials_alone(simulate):
    scores = with_sex(simulate())
    women = evaluate(scores, criteria=FEW, by="sex").groups["sex"][0].evaluation
    alone = evaluate(scores.select(scores.columns["sex"] == "f"), criteria=FEW)
    assert (women.name, women.speakers, women.metrics) == ("f", 10, alone.metrics)
    assert women.interval("eer") == alone.interval("eer")


def test_a_group_without_targets_is_measured_against_all_of_them(simulate):
    scores = with_sex(simulate())
    system = evaluate(scores, criteria=FEW, by="sex")
    mixed = system.groups["sex"][2]
    expected = evaluate(scores.select((scores.columns["sex"] == "mixed") | scores.labels), criteria=FEW)
    assert (mixed.borrowed, mixed.evaluation.metrics) == ("targets", expected.metrics)
    assert "all 160" in summary([system])


def test_two_systems_pair_within_a_group(simulate):
    old, new = (
        evaluate(with_sex(simulate(separation=s)), criteria=FEW, by="sex").groups["sex"] for s in (2, 4)
    )
    assert compare(new[0].evaluation, old[0].evaluation).significant
    with pytest.raises(VoxprintError, match="cannot be paired"):
        compare(new[0].evaluation, old[1].evaluation)


def test_the_command_takes_columns_from_the_key(simulate, save, tmp_path, capsys):
    scores = simulate()
    path, key = save(scores, order=slice(None, None, -1))
    seconds = 1 + scores.trials.test_index[::-1] % 8
    rows = [f"{line} {each} <b>" for line, each in zip(key.read_text().splitlines(), seconds, strict=True)]
    key.write_text("\n".join(["model test label duration room", *rows[::-1]]))
    options = f"--by duration:3 --by room --resamples 0 --json --report {tmp_path / 'page.html'}"
    with pytest.raises(SystemExit):
        main(["evaluate", str(path), "--trials", str(key), *options.split()])
    short, long = json.loads(capsys.readouterr().out)["by"]["duration"]
    assert [(each["name"], each["targets"]) for each in (short, long)] == [
        ("under 3", 40),
        ("3 and over", 120),
    ]
    assert (
        short["eer"] == evaluate(scores.select(scores.trials.test_index % 8 < 2), criteria=FEW).metrics["eer"]
    )
    page = (tmp_path / "page.html").read_text("utf-8")
    assert all(text in page for text in ("By duration", "under 3", "&lt;b&gt;"))
