"""The kinds of list: what their columns may be called, and their layouts when there is no header."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Kind:
    name: str
    # A role is what a column means. Each has patterns for its `headers.plain` title, best first.
    names: dict[str, str]
    # A header must have all the roles of one of these. No cell of theirs may be empty.
    needs: tuple[str, ...]
    # The orders of roles without a header. `...` stands for unused columns, `paths` for the rest of the line.
    layouts: tuple[str, ...]
    example: str
    # Roles that can be recognised by their cells, such as a score by being a number.
    recognisable: tuple[str, ...] = ("label", "score", "side", "flag")
    # If so, an unused column that may hold times is refused: ignoring it would read the wrong audio.
    finds_audio: bool = True


MILLISECONDS = "(ms|msecs?|millis(econds)?)"
# A time's title, such as `segment start time in ms`, around one of the stems below and a unit.
_TIME = "(seg|segment|utt|clip|speech|audio|time|t)?{}(time|pos|position|point|at)?(in)?({})?"
_UNIT = f"s|secs?|seconds|h*mmss|{MILLISECONDS}"
_TIMES = {"start": "start begin onset offset beg", "end": "end stop finish", "duration": "dur(ation)? length"}
_PART = {role: role for role in ("channel", "side", "format")} | {
    role: " ".join(_TIME.format(stem, _UNIT) for stem in stems.split()) for role, stems in _TIMES.items()
}
_PATH = "path (file|audio|wav|audiofile)path (audio|wav)file file filename audio wav recording"
_UTTERANCE = "utteranceid uttid utterance utt segmentid"
_SPEAKER = "speaker speakerid spk spkid clientid subjectid speakername talker"
_MODEL = "model modelid modelname"
_RECORDING = {"speaker": _SPEAKER, "session": "session sessionid", "sex": "sex gender", **_PART}
# What follows `enroll` or `test` in a title, or is numbered, as in `test_wav` and `utt2`.
_NOUN = "(utt|utterance|seg|segment|wav|audio|file|path|recording|clip|sample|id|name|key|speaker)"
_TEST = f"test{_NOUN}* {_UTTERANCE} segment (eval|evaluation|probe|query|verif(y|ication)){_NOUN}*"
_TRIAL = {
    "model": f"{_MODEL} (model|enroll?(ment)?|ref|reference){_NOUN}* {_NOUN}+[1a] {_SPEAKER}",
    "test": f"{_TEST} {_NOUN}+[2b] {_PATH} trial{_NOUN}+",
    "label": "label targettype target istarget key truth asvlabel (is)?same(speaker)? tc (is)?targetcorrect",
    **_PART,
}

CORPUS = Kind(
    "corpus list",
    {"path": _PATH, "id": f"{_UTTERANCE} id", **_RECORDING},
    needs=("path speaker",),
    layouts=("path speaker", "speaker path"),
    example="a header with the columns `path` and `speaker`",
    recognisable=("path",),
)
UNLABELLED_CORPUS = replace(CORPUS, needs=("path",), layouts=(*CORPUS.layouts, "path"))
MANIFEST_NAMES = CORPUS.names | {"id": f"{_UTTERANCE} id key", "speaker": f"{_SPEAKER} label"}
SPEAKERS = replace(
    CORPUS, needs=("id speaker", "path speaker"), layouts=("id speaker",), example="`id speaker` on each line"
)
ENROLMENTS = Kind(
    "enrolment list",
    {"model": _MODEL, "path": f"{_PATH} {_UTTERANCE} segment", **_RECORDING, "speaker": f"{_SPEAKER} name"},
    needs=("model path", "speaker path"),
    layouts=("model paths",),
    example="`model path` on each line",
)
TRIALS = Kind(
    "trial list",
    _TRIAL,
    needs=("model test",),
    layouts=(
        "model test",
        "model test ... label ...",  # Kaldi, ASVspoof
        "model test side label ...",  # NIST
        *(f"model test label{' flag' * n}" for n in (1, 2, 3)),  # one for each kind of trial, targets first
        "label model test ...",  # VoxCeleb
    ),
    example="`model test target|nontarget`, `model test` or `1|0 path path` on each line",
)
KEY = replace(TRIALS, finds_audio=False)  # a trial list that only labels scores
SCORES = Kind(
    "score file",
    {
        "model_subject": "biorefsubjectid",
        "test_subject": "probesubjectid",
        **_TRIAL,
        "model": f"{_TRIAL['model']} bioref(template|reference)id",
        "test": f"probe(template|reference)id {_TRIAL['test']}",
        "score": "llr score scores asvscore",
    },
    needs=("score model_subject test_subject", "score model test", "score label"),
    layouts=(
        "model test score",  # Kaldi
        "model test side score",  # NIST
        "score model test",  # VoxSRC
        "score",
        "score label",
        "label score",
        "model test score label ...",
        "model test ... label score",
        "label model test score",
        "score model test label",
        "model test_subject test score",  # bob's four columns
        "model_subject model test_subject test score",  # and five
    ),
    example="`model test score`, `score path path` or `score target|nontarget` on each line",
    finds_audio=False,
)
