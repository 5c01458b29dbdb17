"""Several processes under mpiexec."""

import json
import os
import signal
import subprocess
from pathlib import Path

import pytest
from conftest import PROGRAM, command, inspect, metrics, result, revdarts, start

# In fp32 a few steps move the rounding of a sum no further than this.
NEAR = 1e-3


@pytest.fixture(params=["search", "retrain", "compress"])
def stage(request):
    name, fixture = request.param, request.getfixturevalue
    if name == "compress":
        distil = ["--set=distillation.sequences=true", "--set=distillation.hidden=1", "--set=compress.probe_tokens=256"]
        words = ["compress", fixture("model"), "--data", fixture("corpus"), "--layers", 1, *distil, "--json"]
    elif name == "search":
        words = [*fixture(name), "--set=search.order=2", "--set=search.fixing=0", "--set=search.drop_stages=0"]
    else:
        words = [*fixture(name), "--genotype", "random"]
    settings = [f"--set={name}.training.{setting}" for setting in ("log_every=1", "batch_tokens=256")]
    return [*words, *settings, "--precision", "fp32", "--steps", 6]


def losses(run):
    return [line["loss"] for line in metrics(run)] + [metrics(run)[-1]["valid_loss"]]


def test_ranks_train_the_lone_runs_model_and_resume_on_any_number(stage, tmp_path):
    revdarts(*stage, "--out", tmp_path / "alone")
    together = revdarts(*stage, "--out", tmp_path / "two", ranks=2)
    assert together.err.count("step 6, validation loss") == 1
    assert len(together.out.splitlines()) == (stage[0] == "compress")
    assert losses(tmp_path / "two") == pytest.approx(losses(tmp_path / "alone"), rel=NEAR)
    first_norms = [metrics(tmp_path / run)[0]["gradient_norm"] for run in ("alone", "two")]
    assert first_norms[1] == pytest.approx(first_norms[0], rel=NEAR)

    for ranks in (2, None):
        revdarts(*stage, "--max-time", "1e-9", "--out", tmp_path / "mixed", ranks=ranks)
    assert "resuming at step" in revdarts(*stage, "--out", tmp_path / "mixed", ranks=3).err
    assert losses(tmp_path / "mixed") == pytest.approx(losses(tmp_path / "alone"), rel=NEAR)


def test_run_does_the_whole_job_within_a_measured_budget(texts, tiny, tmp_path):
    printed = revdarts("run", *texts, *tiny, "--steps", 8, "--max-latency", "60s", "--json", "--out", tmp_path, ranks=2)
    assert "on each of 2 ranks" in printed.err
    assert "bleu" in json.loads(printed.out)
    assert inspect(tmp_path)["step"] == 8


def descendants(pid):
    children = [
        int(child) for task in Path(f"/proc/{pid}/task").glob("*/children") for child in task.read_text().split()
    ]
    return children + [further for child in children for further in descendants(child)]


def ranks_of(process):
    return [pid for pid in descendants(process.pid) if Path(f"/proc/{pid}/exe").samefile(PROGRAM)]


def test_a_rank_that_dies_or_is_told_to_stop_stops_all_and_changes_nothing(retrain, tmp_path):
    words = [*retrain, "--genotype", "random", "--steps", 500, "--set", "retrain.training.checkpoint_seconds=0.05"]
    revdarts(*words, "--out", tmp_path / "straight", ranks=2)
    run = tmp_path / "stopped"
    for lines, victim, how in [
        (5, 1, signal.SIGKILL),
        (50, 0, signal.SIGKILL),
        (100, 1, signal.SIGTERM),
        (150, None, signal.SIGTERM),
    ]:
        process = start(command(*words, ranks=2), run, lines)
        os.kill(process.pid if victim is None else ranks_of(process)[victim], how)
        assert process.wait(timeout=60) != 0
        assert how == signal.SIGKILL or f"stopped at step {inspect(run)['step']} " in process.stderr.read()
    revdarts(*words, "--out", run, ranks=2)
    assert result(run) == result(tmp_path / "straight")


def test_an_error_of_all_is_told_once(search, tmp_path):
    failure = revdarts(*search, "--width", 100, "--out", tmp_path / "run", ranks=2, status=2)
    assert failure.err.count("multiple of 12") == 1


def test_an_error_of_one_stops_the_others(search, tmp_path):
    for second, cause in [
        (["--out", tmp_path / "other"], "same --out"),
        (["--seed", 2, "--out", tmp_path], "seed: was 1"),
    ]:
        both = [*command(*search, "--out", tmp_path, ranks=1), ":", "-n", "1", *command(*search, *second)]
        ended = subprocess.run(both, capture_output=True, text=True, timeout=120, check=False)
        assert ended.returncode != 0
        assert "revdarts: rank 1: " in ended.stderr
        assert cause in ended.stderr


def test_a_lone_process_does_not_load_mpi(search, tmp_path):
    process = start(command(*search, "--steps", 1000000), tmp_path, 1)
    libraries = Path(f"/proc/{process.pid}/maps").read_text()
    process.kill()
    process.wait()
    assert "libtorch" in libraries
    assert "libmpi" not in libraries
