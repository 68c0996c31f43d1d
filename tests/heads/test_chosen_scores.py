"""--scores: a kernel builds only the scores that are asked for."""

import json

import numpy as np
import pytest
from networks import inputs, random_ensemble, small_mlp
from test_several_outputs import HEADS, Branching
from torch import nn

import tinyde_hls
from tinyde_hls import Dataset, InputError
from tinyde_hls.cli.main import main
from tinyde_hls.cli.parser import build_parser

X = inputs((5,), 128)
KINDS = {
    "logits": (lambda: small_mlp(3), "logits"),
    "multilabel": (lambda: small_mlp(3), "multilabel"),
    "variance": (small_mlp, "mean-variance"),
    "reconstruction": (lambda: small_mlp(5), "reconstruction"),
    "several": (Branching, HEADS),
}


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")

    def saved(kind):
        (build, head), path = KINDS[kind], folder / f"{kind}.pt"
        if not path.exists():
            tinyde_hls.save(random_ensemble(build, X, 2), path, calibration=X, head=head)
        return path

    return saved


@pytest.mark.parametrize(
    ("kind", "scores", "style", "sent"),
    [
        ("logits", ["epistemic", "entropy"], "folded", ["mean", "label", "entropy", "epistemic"]),
        ("logits", ["max_disagreement"], "tiled", ["mean", "label", "max_disagreement"]),
        ("multilabel", ["aleatoric"], "unrolled", ["mean", "aleatoric"]),
        ("variance", ["epistemic"], "folded", ["mean", "epistemic"]),
        ("reconstruction", ["reconstruction_error"], "folded", ["reconstruction_error"]),
    ],
)
def test_the_other_scores_go_and_these_keep_their_bits(
    model, tmp_path, *, kind, scores, style, sent
):
    whole = tinyde_hls.generate(model(kind), tmp_path / "whole", style=style)
    lean = tinyde_hls.generate(model(kind), tmp_path / "lean", style=style, scores=scores)
    assert [*lean.description["output"]["slots"]] == sent
    assert lean.description["estimate"]["dsp"] < whole.description["estimate"]["dsp"]
    gone = {*whole.description["output"]["slots"]} - {*sent}
    for engine in ("float", "golden", "cim"):
        every, kept = (tinyde_hls.predict(d.path, Dataset(X), engine=engine) for d in (whole, lean))
        assert kept.keys() == every.keys() - gone
        assert all(np.array_equal(kept[name], every[name]) for name in kept)


def test_several_outputs_verify_and_report_with_some_scores_or_none(model, tmp_path):
    arguments = [
        "--scores",
        "kind.aleatoric",
        "size.epistemic",
        "--coverage",
        "0.9",
        "--lanes",
        "1",
    ]
    assert main(["generate", str(model("several")), "-o", str(tmp_path), *arguments]) == 0
    output = json.loads((tmp_path / "design.json").read_text())["output"]
    assert [*output["slots"]] == [
        *("kind.mean", "kind.label", "kind.aleatoric", "size.mean", "size.epistemic"),
        *("tags.mean", "copy.reconstruction_error"),
    ]
    assert output["reject"]["score"] == "kind.aleatoric"
    assert tinyde_hls.verify(tmp_path).ok
    labels = {"kind": X[:, :3].argmax(axis=1), "size": X[:, :2], "tags": X[:, :4] > 0.3}
    parts = tinyde_hls.report(tmp_path, Dataset(X, labels)).parts
    assert [[*part.scores] for part in parts.values()] == [
        *(["aleatoric"], ["epistemic"], [], ["reconstruction_error"])
    ]
    assert parts["size"].quality["rmse"].fixed_point > 0
    assert parts["size"].quality["nll"].fixed_point is None


@pytest.mark.slow
def test_designs_are_compared_by_a_score_that_all_build(model, tmp_path):
    choices = {"all": None, "entropy": ["entropy"], "other": ["aleatoric"]}
    for name, scores in choices.items():
        tinyde_hls.generate(model("logits"), tmp_path / name, scores=scores)
        tinyde_hls.report(tmp_path / name, Dataset(X, X[:, :3].argmax(axis=1)))

    def aurocs(*names):
        found = tinyde_hls.compare([tmp_path / name for name in names], tmp_path / "page.html")
        return [design.figures["auroc"] for design in found.designs]

    first, second = aurocs("all", "entropy")
    assert first == second is not None
    assert aurocs("entropy", "other") == [None, None]


@pytest.mark.slow
def test_a_map_is_reported_with_one_score(tmp_path):
    x = inputs((1, 4, 4), 16)
    module = random_ensemble(lambda: nn.Sequential(nn.Conv2d(1, 3, 1), nn.BatchNorm2d(3)), x, 2)
    saved = tinyde_hls.save(module, tmp_path / "model.pt", calibration=x, head="logits")
    design = tinyde_hls.generate(saved, tmp_path / "build", scores=["epistemic"]).path
    report = tinyde_hls.report(design, Dataset(x, (x[:, 0] > 0).astype(np.int64)), shifts=[])
    assert (report.task, [*report.scores]) == ("segmentation", ["epistemic"])


def test_retuning_keeps_the_scores(model, tmp_path):
    options = {"scores": ["epistemic"], "reloadable": True, "coverage": 0.9}
    design = tinyde_hls.generate(model("logits"), tmp_path / "build", **options).path
    image = tinyde_hls.retune(design, model("logits"), tmp_path / "t.bin", coverage=0.5).path
    results = tinyde_hls.predict(design, Dataset(X), tables=image)
    assert "entropy" not in results
    assert results["reject"].mean() == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"scores": ["entropy"]}, "no score 'entropy' for --scores. Use one or more of variance,"),
        ({"scores": []}, "--scores names no score"),
        (
            {"scores": ["epistemic"], "coverage": 0.9, "reject_on": "variance"},
            "--reject-on variance needs a score that is not built. Add it to --scores, or reject",
        ),
    ],
)
def test_refusals(model, tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        tinyde_hls.generate(model("variance"), tmp_path, **options)


def test_matrices_need_the_aleatoric_variance(model, tmp_path):
    tinyde_hls.generate(model("variance"), tmp_path, scores=["variance"])
    with pytest.raises(InputError, match="--matrices needs the score aleatoric"):
        tinyde_hls.predict(tmp_path, Dataset(X), matrices=True)


def test_a_repeated_option_adds_its_scores():
    arguments = ["generate", "model.pt", "--scores", "entropy", "--scores", "epistemic"]
    assert build_parser().parse_args(arguments).scores == ["entropy", "epistemic"]


@pytest.mark.parametrize("result", ["mean", "variance"])
def test_a_description_that_lacks_a_result_is_refused(model, tmp_path, result):
    facts = tinyde_hls.generate(model("variance"), tmp_path).description
    del facts["output"]["slots"][result]
    (tmp_path / "design.json").write_text(json.dumps(facts))
    with pytest.raises(InputError, match="disagree on the results"):
        tinyde_hls.predict(tmp_path, Dataset(X))
