"""Genotypes side by side."""

import csv
import json
import shutil
import signal
import statistics
import subprocess
import time

import pytest
import sacrebleu
from conftest import command, inspect, revdarts

AWKWARD = '=a|b_<i>{c}%\\&"$.txtpb'
GENOTYPE = """pooling: MEAN
encoder { layer { node { op: "ffn" } node { op: "conv3" } } }
decoder { layer { node { op: "self_attention" } node { op: "cross_attention" } } }
"""


def rows(file):
    with file.open(newline="", encoding="utf-8") as lines:
        return list(csv.DictReader(lines))


def without_hours(folder):
    return [{**row, "hours": None} for row in rows(folder / "runs.csv")]


@pytest.fixture(scope="module")
def compare(corpus, tiny):
    return ["compare", "--data", corpus, *tiny, "--width", 48, "--set", "retrain.training.rate=0.01"]


@pytest.fixture(scope="module")
def words(compare, shared):
    (shared / AWKWARD).write_text(GENOTYPE)
    genotypes = ["--genotype", AWKWARD, "transformer", "--genotype", "random"]
    return [*compare, *genotypes, "--for", "transformer", "retrain.layers=1", "--seeds", 2, "--steps", 80]


@pytest.fixture(scope="module")
def comparison(words, shared):
    printed = revdarts(*words, "--split", "test", "--out", "comparison", cwd=shared).out
    assert printed == (shared / "comparison" / "comparison.md").read_text()
    return shared / "comparison"


def test_models_have_equal_size_and_steps_and_the_scores_are_sacrebleus(comparison, shared, corpus):
    runs = rows(comparison / "runs.csv")
    sizes = [int(run["non_embedding_parameters"]) for run in runs]
    assert len(runs) == 6
    assert max(sizes) <= 1.05 * min(sizes)
    assert runs[0]["width"] == "48"
    references = [(shared / "test.target").read_text().splitlines()]
    for run in runs:
        folder = comparison / run["folder"] / f"seed-{run['seed']}"
        model = inspect(folder / "retrain")
        assert (model["step"], model["parameters"]) == (80, int(run["parameters"]))
        assert model["encoder_nodes"] == (2 if run["genotype"] == "transformer" else 4)
        (translations,) = folder.glob("test-*.txt")
        expected = sacrebleu.corpus_bleu(translations.read_text().splitlines(), references).score
        assert float(run["bleu"]) == pytest.approx(expected, abs=1e-4)

    arms = rows(comparison / "comparison.csv")
    for arm in arms:
        scores = [float(run["bleu"]) for run in runs if run["genotype"] == arm["genotype"]]
        assert float(arm["bleu"]) == pytest.approx(statistics.mean(scores), abs=2e-4)
        assert float(arm["bleu_sd"]) == pytest.approx(statistics.stdev(scores), abs=2e-4)
        assert scores[0] != scores[1]
        assert arm["corpus"] == inspect(corpus)["checksum"]
    assert float(arms[1]["difference"]) == pytest.approx(float(arms[1]["bleu"]) - float(arms[0]["bleu"]), abs=2e-4)
    assert 0 < float(arms[1]["p"]) <= 1


def test_random_genotypes_differ_and_are_wired_like_the_searched_one(comparison):
    first, second = (inspect(comparison / "random" / f"seed-{seed}" / "genotype.txtpb") for seed in (1, 2))
    assert first["nodes"] != second["nodes"]
    assert (first["pooling"], len(first["nodes"])) == ("MEAN", 4)


def test_a_name_stays_text_in_every_table(comparison):
    assert r"""| =a\|b\_\<i\>{c}%\\\&"\$.txtpb |""" in (comparison / "comparison.md").read_text()
    latex = r"""=a\textbar{}b\_\textless{}i\textgreater{}\{c\}\%\textbackslash{}\&"\$.txtpb & """
    assert latex in (comparison / "comparison.tex").read_text()
    assert rows(comparison / "comparison.csv")[0]["genotype"] == "'" + AWKWARD


def test_runs_side_by_side_with_stops_and_kills_give_the_same_figures(comparison, words, shared, tmp_path):
    again = [*words, "--split", "test", "--out", tmp_path]
    assert revdarts(*again, "--max-time", "1e-9", cwd=shared).out == ""
    again += ["--jobs", 2]
    for how, status in [(signal.SIGTERM, 1), (signal.SIGKILL, -9)]:
        started = len(list(tmp_path.glob("*/*/retrain/checkpoint.h5")))
        process = subprocess.Popen(command(*again), cwd=shared, stderr=subprocess.DEVNULL)
        while len(list(tmp_path.glob("*/*/retrain/checkpoint.h5"))) == started:
            assert process.poll() is None
            time.sleep(0.01)
        process.send_signal(how)
        assert process.wait() == status
        for lock in tmp_path.glob("*/*/retrain/.lock"):
            subprocess.run(["flock", "--wait", "60", lock, "true"], check=True)
    revdarts(*again, cwd=shared)
    assert without_hours(tmp_path) == without_hours(comparison)


def test_a_failing_run_ends_the_comparison_with_its_reason(comparison, words, shared, tmp_path):
    copy = shutil.copytree(comparison, tmp_path / "copy")
    changed = [*words, "--set", "retrain.training.dropout=0.4", "--jobs", 2, "--out", copy]
    assert "dropout: was 0.2, now 0.4" in revdarts(*changed, cwd=shared, status=1).err
    assert rows(copy / "runs.csv") == rows(comparison / "runs.csv")


def test_an_ablation_of_the_search_keeps_the_size(compare, tmp_path):
    vary = ["--vary", "space.decoder_splits=2,3", "--vary", "space.encoder_ops=ffn glu,conv3 conv5"]
    revdarts(*compare, "--genotype", "search", *vary, "--seeds", 1, "--steps", 4, "--out", tmp_path)
    runs = rows(tmp_path / "runs.csv")
    found = [inspect(tmp_path / run["folder"] / "seed-1" / "genotype.txtpb")["nodes"] for run in runs]
    assert [len(nodes) for nodes in found] == [8, 8, 10, 10]
    assert [nodes[0]["op"].startswith("conv") for nodes in found] == [False, True, False, True]
    sizes = [int(run["non_embedding_parameters"]) for run in runs]
    assert max(sizes) <= 1.05 * min(sizes)


def test_varying_the_size_changes_it_for_all(compare, tmp_path):
    genotypes = ["--genotype", "transformer", "random", "--vary", "retrain.parameters=50000,200000"]
    revdarts(*compare, *genotypes, "--seeds", 1, "--steps", 1, "--out", tmp_path)
    sizes = [int(run["parameters"]) for run in rows(tmp_path / "runs.csv")]
    assert sizes == pytest.approx([50_000, 50_000, 200_000, 200_000], rel=0.025)


def test_one_trial_can_run_alone(compare, corpus, tmp_path):
    alone = [*compare, "--genotype", "transformer", "--steps", 2, "--out", tmp_path, "--trial"]
    assert revdarts(*alone, 2).out == ""
    (folder,) = tmp_path.glob("*/*")
    assert folder.name == "seed-2"
    assert "bleu" in json.loads(revdarts("evaluate", folder / "retrain", "--data", corpus, "--json").out)
    assert "from 1 to 3" in revdarts(*alone, 4, status=2).err


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        (["missing.txtpb"], 1, "missing.txtpb is none of them"),
        (["transformer"], 2, "twice"),
        (["--vary", "retrain.training.dropout=0.1,2"], 2, "must be from 0 to 0.95"),
        (["--vary", "retrain.training.dropuot=0.1"], 2, "retrain.training.dropout"),
        (["--vary", "data.vocabulary_size=10,20"], 2, "belongs to the corpus"),
        (["--for", "tranformer", "seed=1"], 2, "not compared"),
        (["--for", "transformer"], 2, "takes G PATH=VALUE"),
        (["--metric", "blue"], 2, "bleu"),
        (["search", "--set", "search.layers=1"], 2, "cannot hold"),
    ],
)
def test_a_mistake_is_refused_before_any_work(compare, options, status, message, tmp_path):
    out = ["--out", tmp_path / "out"]
    assert message in revdarts(*compare, *out, "--genotype", "transformer", *options, status=status).err
    assert not (tmp_path / "out").exists()
