import csv
import json
import re
import shutil

import numpy as np
import pytest
from voices import make_corpus

import voxprint
from voxprint.cli import main
from voxprint.corpus import read_protocol, read_scores
from voxprint.evaluation.experiments import jobs, run_experiment
from voxprint.evaluation.experiments.costs import compare_costs
from voxprint.evaluation.experiments.tables import verdict

HEAD = """
resamples = 100
set = { ubm.components = 16, impostors.count = 60 }
[protocols.voices]
train = "train"
enroll = "enroll.tsv"
trials = "trials.txt"
"""
ODD = "=2+2 <b>|$x^$"
EVERYTHING = f"""
[systems]
super = {{ recipe = "supervectors", tune.vectors.relevance = [1000, 4, 0.001] }}
mini = {{ recipe = "minivectors" }}
few = {{ base = "super", background = ["john*", "lj*"] }}
up = {{ base = "super", grid.partition = {{ parts = [2, 3], rounds = [0, 2] }} }}
"{ODD}" = {{ recipe = "gmm-ubm" }}
[outputs]
table = {{ kind = "errors", systems = ["mini", "super"], baseline = "super" }}
costs = {{ kind = "costs", systems = ["super", "{ODD}"] }}
det = {{ kind = "det" }}
tradeoff = {{ kind = "tradeoff" }}
sweep = {{ kind = "sweep", systems = ["up", "super"], x = "partition.rounds" }}
margins = {{ kind = "margins", systems = ["super", "{ODD}"] }}
vectors = {{ kind = "vectors", systems = ["mini"], models = ["cori0.9", "john1.1"] }}
[[claims]]
text = "Smaller"
system = "mini"
baseline = "super"
metric = "support_bytes"
lower = 0.5
"""


@pytest.fixture(scope="module")
def home(tmp_path_factory, corpus):
    folder = tmp_path_factory.mktemp("experiment")
    shutil.copytree(corpus, folder / "train")
    names = sorted(path.name for path in make_corpus(folder / "test", [0.9, 0.92, 1.1]).iterdir())
    (folder / "enroll.tsv").write_text("".join(f"{name}\ttest/{name}/0/speech.wav\n" for name in names))
    (folder / "trials.txt").write_text(
        "".join(
            f"{model} test/{name}/{session}/speech.wav {'target' if name == model else 'nontarget'}\n"
            for model in names
            for name in names
            for session in (2, 3)
        )
    )
    return folder


def run(home, text, name, *, head=HEAD, **options):
    (home / f"{name}.toml").write_text(head + text)
    return run_experiment(home / f"{name}.toml", home / name, **{"jobs": 1} | options)


@pytest.fixture(scope="module")
def findings(home):
    return run(home, EVERYTHING, "all")


def rows(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def scores(home, name, system):
    return read_scores(home / name / "scores" / "voices" / f"{system}.txt", home / "trials.txt")


def test_every_output_is_written_and_no_model_is_left_for_each_system(home, findings):
    for name in ("det", "tradeoff", "sweep", "margins", "vectors"):
        assert (home / "all" / f"{name}.voices.png").read_bytes().startswith(b"\x89PNG")
    assert [row["system"] for row in rows(home / "all/table.voices.csv")] == ["mini", "super"]
    assert len(rows(home / "all/results.voices.csv")) == len([*home.glob("all/scores/voices/*")]) == 8
    assert (home / "all/report.html").read_text("utf-8").count("<svg") == 5
    assert not any(path.is_dir() for path in (home / "all/cache").iterdir())


def test_tuning_names_the_lowest_eer_and_hands_it_on(home, findings):
    tried = rows(home / "all/tuning.csv")
    best = min(tried, key=lambda row: float(row["eer"]))
    assert len({row["eer"] for row in tried}) > 1
    results = {row["system"]: row for row in rows(home / "all/results.voices.csv")}
    assert float(results["super"]["eer"]) == voxprint.evaluate(scores(home, "all", "super")).metrics["eer"]
    assert best["set"] in results["up (partition.parts=3 partition.rounds=2)"]["set"]
    assert "chosen on other speakers" in findings.tables["results.voices"].note


def test_one_fold_reports_the_best_of_the_reported_trials(home, findings):
    text = EVERYTHING[: EVERYTHING.index("mini =")]
    found = run(home, text, "flattered", head=f"folds = 1\n{HEAD}", cache=home / "all/cache")
    table = found.tables["results.voices"]
    assert table.records[0]["eer"] == min(record["eer"] for record in found.tables["tuning"].records)
    assert table.records[0]["eer"] == voxprint.evaluate(scores(home, "flattered", "super")).metrics["eer"]
    assert "flatters" in table.note


def test_a_system_keeps_its_colour_and_the_page_leads_to_the_full_report(home, findings):
    page = (home / "all/report.html").read_text("utf-8")
    colours = re.findall(r'class="key[^"]*" style="color: (#\w+)[^>]*>[^<]*</span>\s*super[\s<]', page)
    assert len(colours) == 4 and len(set(colours)) == 1
    assert "18 target and 144 non-target trials" in page and 'href="report.voices.html"' in page
    assert "not calibrated" in (home / "all/report.voices.html").read_text("utf-8")


def test_a_corpus_folder_stands_in_for_the_protocols(home, tmp_path, caplog):
    folder = tmp_path / "LibriSpeech"
    for path in [*home.glob("train/*/*/*.wav"), *home.glob("test/*/*/*.wav")]:
        speaker, session = path.parts[-3:-1]
        chapter = folder / "dev-clean" / speaker / f"{speaker}{int(session) // 2}"
        chapter.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, chapter / f"{session}.wav")
        (chapter / "9.flac").write_text("damaged")
    names = [path.name for path in (folder / "dev-clean").iterdir()]
    (folder / "SPEAKERS.TXT").write_text(
        "".join(f"{n} | {'M' if 'john' in n else 'F'} | dev\n" for n in names)
    )
    text = """
    [splits]
    calls = { calls = true, enroll_takes = 2, enroll_seconds = 3, test_seconds = 2.5, test_speakers = 5 }
    [systems]
    gmm.recipe = "gmm-ubm"
    listed = { recipe = "gmm-ubm", background = ["nobody"], protocols = ["voices"] }
    """
    found = run(home, text, "own", corpus=folder)
    (record,) = found.tables["results.calls"].records
    assert record["eer"] < 0.4 and found.shared_speakers == {"calls": []} and "9.flac" in caplog.text
    protocol = read_protocol(home / "own/lists/calls/trials.txt", home / "own/lists/calls/enroll.tsv")
    assert {(sound.rate, sound.seconds) for sound in (r.read(16000) for r in protocol.tests)} == {(8000, 2.5)}
    assert [(r.start, r.end) for r in protocol.enrolments[0]] == [(0, 3), (3, 6)]
    assert not {r.path for own in protocol.enrolments for r in own} & {r.path for r in protocol.tests}
    assert (home / "own/lists/calls/key.tsv").exists()
    assert run(home, text, "own", corpus=folder).computed == 0


def test_a_background_chooses_the_impostors(home, findings):
    everyone, few = (scores(home, "all", system) for system in ("super", "few"))
    trials = everyone.trials
    other_coris = np.array(
        [
            trials.models[model].startswith("cori") and "cori" in trials.tests[test]
            for model, test in zip(trials.model_index, trials.test_index, strict=True)
        ]
    )
    other_coris &= ~everyone.labels
    # With no voice like cori's among its impostors, an SVM has not learned to refuse such voices.
    assert few.values[other_coris].mean() > everyone.values[other_coris].mean()


def test_raw_scores_are_not_shown_as_calibrated(home, findings):
    text = (home / "all/results.md").read_text("utf-8") + json.dumps(findings.to_dict(), allow_nan=False)
    assert "Minimum DCF" in text
    assert not any(word in text for word in ("Actual DCF", "Cllr", '"act_dcf"', '"cllr"'))


def test_names_stay_text(home, findings):
    assert rows(home / "all/results.voices.csv")[-1]["system"] == f"'{ODD}"
    assert "<b>" not in (home / "all/report.html").read_text("utf-8")
    assert r"| =2+2 \<b>\|\$x^\$ |" in (home / "all/results.md").read_text("utf-8")


def test_footprints_are_counted_both_ways(findings):
    svm, gmm = findings.tables["costs.voices"].records
    assert 16 * 26 < svm["stored_bytes"] < 2 * 16 * 26
    assert 2 <= svm["support_bytes"] / (4 * (16 * 26 + 1)) <= 61
    assert svm["model_bytes"] - svm["support_bytes"] == pytest.approx(4 * 16 * (3 * 26 + 1))
    assert gmm["support_bytes"] is None
    assert findings.tables["claims"].records[0]["verdict"] == "holds"


def test_calibrated_scores_are_those_of_train_and_score(home):
    text = '[systems]\ngmm.recipe = "gmm-ubm"'
    found = run(home, text, "full", head=f'calibrated = true\npictures = "svg"\n{HEAD}')
    model = voxprint.train(home / "train", "gmm-ubm", overrides={"ubm.components": 16}, jobs=1)
    expected = voxprint.score(model, read_protocol(home / "trials.txt", home / "enroll.tsv"), jobs=1)
    np.testing.assert_allclose(scores(home, "full", "gmm").values, expected, atol=1e-6)
    assert "act_dcf" in found.tables["results.voices"].records[0]
    assert "<svg" in (home / "full/det.voices.svg").read_text("utf-8")
    assert "Calibration" in (home / "full/report.voices.html").read_text("utf-8")


def test_an_interrupted_run_resumes_and_changed_audio_is_scored_again(home, monkeypatch):
    text = '[systems]\ngmm = { recipe = "gmm-ubm", grid.vectors.relevance = [1, 4, 16] }'
    score = jobs.score_protocol

    def until_the_last(model, *arguments, **options):
        if model.recipe.systems["main"].vectors.relevance == 16:
            raise KeyboardInterrupt
        return score(model, *arguments, **options)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(jobs, "score_protocol", until_the_last)
        run(home, text, "resumed")
    assert [run(home, text, "resumed").computed for _ in range(2)] == [1, 0]
    (home / "test/cori0.9/2/speech.wav").touch()
    assert run(home, text, "resumed").computed == 3


def test_two_cores_and_a_cluster_give_the_same_scores(home):
    distributed = pytest.importorskip("distributed")
    text = '[systems]\ngmm = { recipe = "gmm-ubm", grid.vectors.relevance = [1, 4, 16] }'
    run(home, text, "cores", jobs=2)
    with distributed.LocalCluster(
        n_workers=1, threads_per_worker=2, processes=False, dashboard_address=None
    ) as cluster:
        run(home, text, "cluster", scheduler=cluster.scheduler_address)
    for system in ("gmm-vectors.relevance=1", "gmm-vectors.relevance=16"):
        np.testing.assert_array_equal(*(scores(home, name, system).values for name in ("cores", "cluster")))


def test_the_command_prints_json_and_reports_shared_speakers(home, capsys):
    (home / "leak.toml").write_text(HEAD.replace('"train"', '"test"') + '[systems]\ng.recipe = "gmm-ubm"')
    with pytest.raises(SystemExit) as stop:
        main(["experiment", str(home / "leak.toml"), "-o", str(home / "new/leak"), "--jobs", "1", "--json"])
    out, err = capsys.readouterr()
    assert stop.value.code == 0
    assert len(json.loads(out)["shared_speakers"]["voices"]) == 9
    assert "too good" in err and "too good" in (home / "new/leak/report.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('a = { recipe = "supervectors", background = ["bob*"] }', "no training speaker"),
        ('a.recipe = "gmm-ubm"\n[outputs]\nm = { kind = "margins", model = "bob" }', "no model 'bob'"),
    ],
)
def test_names_that_the_lists_lack_are_refused_before_any_work(home, text, cause):
    with pytest.raises(voxprint.RecipeError, match=cause):
        run(home, f"[systems]\n{text}", "refused")
    assert not (home / "refused").exists()


@pytest.mark.parametrize(
    ("lower", "interval", "expected"),
    [
        (0.1, (-0.2, -0.05), "holds"),
        (0.1, (-0.5, -0.3), "holds"),
        (0.1, (-0.06, -0.02), "holds, by less"),
        (0.1, (-0.2, 0.1), "within the noise"),
        (0.1, (-0.05, 0.1), "does not hold"),
        (0.1, (0.05, 0.1), "reversed"),
        (None, (-0.06, -0.02), "holds"),
        (None, (-0.06, 0.02), "within the noise"),
        (0.1, None, "no interval"),
    ],
)
def test_verdicts(lower, interval, expected):
    assert verdict(lower, interval) == expected


def test_costs_are_compared_trial_by_trial():
    times = np.array([1.0, 10.0, 100.0])
    difference = compare_costs({"a": {"test_ms": 0.75 * times}, "b": {"test_ms": times}}, "a", "b", "test_ms")
    assert (difference.relative, *difference.interval) == pytest.approx([-0.25] * 3)
