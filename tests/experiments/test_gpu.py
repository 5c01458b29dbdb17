"""The commands with --device cuda. Without a GPU, or a build for one, these are skipped."""

import json
import subprocess

import pytest
from conftest import command, inspect, result, revdarts

CUDA = ["--device", "cuda"]
SOURCES = "one two\n\nsix five four\n"


@pytest.fixture(scope="module", autouse=True)
def gpu():
    tried = subprocess.run(command("translate", "no model", *CUDA), capture_output=True, text=True, check=False)
    if "needs a GPU" in tried.stderr:
        pytest.skip("no GPU")


def test_a_model_learns_there_and_translates_alike_on_the_cpu(retrain, corpus, tmp_path):
    options = ["--width", 48, "--steps", 300, "--set", "retrain.training.dropout=0"]
    revdarts(*retrain, "--genotype", "transformer", *options, *CUDA, "--out", tmp_path)
    assert revdarts("translate", tmp_path, *CUDA, stdin=SOURCES).out == "eins zwei\n\nsechs fünf vier\n"
    for options in ([], ["--shortlist", corpus]):
        evaluate = ["evaluate", tmp_path, "--data", corpus, "--json", *options]
        assert revdarts(*evaluate, *CUDA).out == revdarts(*evaluate).out


@pytest.mark.parametrize(
    "settings",
    [
        "search { drop_stages: 2 fixing: 0.4 probe_tokens: 256 }",
        "search { order: 2 budget { parameters: 5000 } probe_tokens: 256 }",
        "search { method: SAMPLING samples: 5 probe_tokens: 256 }",
        "retrain { exits { training: MIXED beam: 2 } depth { skip: 0.2 } }",
    ],
)
def test_a_resumed_run_has_the_same_bits(search, retrain, settings, tmp_path):
    (tmp_path / "settings").write_text(settings)
    stage = search if settings.startswith("search") else [*retrain, "--genotype", "multi30k-searched"]
    words = [*stage, "--config", tmp_path / "settings", "--steps", 8, *CUDA]
    revdarts(*words, "--out", tmp_path / "straight")
    assert "stopped at step 1" in revdarts(*words, "--max-time", "1e-9", "--out", tmp_path / "stopped").err
    revdarts(*words, "--out", tmp_path / "stopped")
    assert result(tmp_path / "stopped") == result(tmp_path / "straight")


def test_compression_keeps_what_a_model_has_learned(model, corpus, tmp_path):
    methods = ["--int8", "--prune", 0.2, "--prune-by", "gradient", "--prune-channels", 0.2, "--rank", 15]
    lessons = [word for name in ("hidden", "attention") for word in ("--set", f"distillation.{name}=0.1")]
    words = [*methods, *lessons, "--set", "distillation.sequences=true", "--steps", 60, *CUDA, "--json"]
    before, after = json.loads(revdarts("compress", model, "--data", corpus, *words, "--out", tmp_path).out).values()
    assert after["bytes"] < before["bytes"] / 2
    assert after["exact"] > before["exact"] - 10


def test_a_reformer_trained_there_scores_and_generates_alike_on_the_cpu(tiny, tmp_path):
    text, windows, run = tmp_path / "text", tmp_path / "windows.h5", tmp_path / "run"
    text.write_text("eins zwei drei\n" * 400)
    revdarts("prepare", "--train", text, "--units", "characters", "--max-length", 48, "--out", windows)
    options = ["--genotype", "reformer", "--set", "model.chunk=8", "--steps", 100, *CUDA]
    revdarts("retrain", "--data", windows, *tiny, *options, "--out", run)
    assert inspect(run)["step"] == 100
    scores = [json.loads(revdarts("evaluate", run, "--data", windows, "--json", *on).out) for on in (CUDA, [])]
    assert scores[0]["bits_per_character"] == pytest.approx(scores[1]["bits_per_character"], rel=1e-3)
    generate = ["generate", run, "--prompt", "eins", "--length", 20]
    assert revdarts(*generate, *CUDA).out == revdarts(*generate).out
