"""Long runs get interrupted."""

import ctypes
import os
import resource
import signal

import pytest
from conftest import command, inspect, result, revdarts, start


@pytest.fixture(params=["search", "retrain"])
def stage(request, search, retrain):
    words = search if request.param == "search" else [*retrain, "--genotype", "random"]
    return [*words, "--set", f"{request.param}.training.validate_every=3"]


def test_stopping_after_every_step_changes_nothing(stage, tmp_path):
    """An epoch is 5 to 10 batches here, so the stops fall inside epochs and on their last batches."""
    words = [*stage, "--steps", 12]
    revdarts(*words, "--out", tmp_path / "straight")
    for step in range(1, 12):
        assert (
            f"stopped at step {step} of 12" in revdarts(*words, "--max-time", "1e-9", "--out", tmp_path / "stopped").err
        )
    revdarts(*words, "--out", tmp_path / "stopped")
    assert result(tmp_path / "stopped") == result(tmp_path / "straight")
    revdarts(*words, "--seed", 2, "--out", tmp_path / "other")
    assert inspect(tmp_path / "other")["checksum"] != inspect(tmp_path / "straight")["checksum"]


@pytest.mark.parametrize(
    "settings",
    [
        "order: 2 beta: 1 drop_stages: 2 fixing: 0.4 selection: PERTURBATION budget { parameters: 5000 }",
        "method: SAMPLING samples: 5 training { validate_every: 3 }",
    ],
)
def test_every_search_method_resumes_exactly(search, settings, tmp_path):
    (tmp_path / "method.txtpb").write_text(f"search {{ probe_tokens: 256 {settings} }}")
    words = [*search, "--config", tmp_path / "method.txtpb", "--steps", 8]
    revdarts(*words, "--out", tmp_path / "straight")
    for _ in range(8):
        revdarts(*words, "--max-time", "1e-9", "--out", tmp_path / "stopped")
    assert result(tmp_path / "stopped") == result(tmp_path / "straight")


def test_signals_change_nothing(stage, tmp_path):
    words = [*stage, "--steps", 150, "--set", f"{stage[0]}.training.checkpoint_seconds=0.05"]
    revdarts(*words, "--out", tmp_path / "straight")
    for lines, how, status in [(5, signal.SIGINT, 1), (20, signal.SIGTERM, 1), (35, signal.SIGKILL, -9)]:
        process = start(command(*words), tmp_path / "killed", lines)
        process.send_signal(how)
        assert process.wait(timeout=30) == status
        assert how == signal.SIGKILL or "stopped at step" in process.stderr.read()
    revdarts(*words, "--out", tmp_path / "killed")
    assert result(tmp_path / "killed") == result(tmp_path / "straight")


def test_a_running_search_can_be_exported_but_not_joined(search, tmp_path):
    words = [*search, "--steps", 1000000, "--threads", 1, "--set", "search.training.checkpoint_seconds=0.1"]
    process = start(command(*words), tmp_path, 2)
    try:
        assert "may still change" in revdarts("export", tmp_path, "--out", tmp_path / "g.txtpb").err
        assert len(inspect(tmp_path / "g.txtpb")["nodes"]) == 10
        assert "another revdarts is running" in revdarts(*words, "--out", tmp_path, status=1).err
    finally:
        process.kill()
        process.wait()


def test_more_steps_extend_and_other_changes_are_refused(stage, tmp_path):
    revdarts(*stage, "--steps", 4, "--out", tmp_path)
    assert "finished already" in revdarts(*stage, "--steps", 4, "--threads", 1, "--out", tmp_path).err
    before = result(tmp_path)
    refusal = revdarts(*stage, "--steps", 3, "--width", 48, "--out", tmp_path, status=2).err
    assert "steps: was 4, now 3" in refusal
    assert "model.width: was 24, now 48" in refusal
    assert result(tmp_path) == before
    assert "resuming at step 4" in revdarts(*stage, "--steps", 7, "--out", tmp_path).err
    assert inspect(tmp_path)["step"] == 7


def test_the_number_of_threads_changes_no_bit(stage, tmp_path):
    words = [*stage, "--steps", 4, "--width", 96, "--set", f"{stage[0]}.training.batch_tokens=1500"]
    for threads in (1, 3):
        revdarts(*words, "--threads", threads, "--out", tmp_path / str(threads))
    assert result(tmp_path / "1") == result(tmp_path / "3")


def test_the_saved_config_repeats_the_run(search, corpus, tmp_path):
    revdarts(*search, "--steps", 4, "--seed", 9, "--out", tmp_path / "a")
    revdarts("search", "--data", corpus, "--config", tmp_path / "a" / "config.txtpb", "--out", tmp_path / "b")
    assert result(tmp_path / "a") == result(tmp_path / "b")


def test_storing_and_reconstructing_train_the_same_model(stage, tmp_path):
    for backprop in ("store", "reconstruct"):
        revdarts(
            *stage, "--steps", 8, "--set", f"{stage[0]}.training.backprop={backprop}", "--out", tmp_path / backprop
        )
    assert result(tmp_path / "store") == result(tmp_path / "reconstruct")


def test_a_full_disk_leaves_the_last_checkpoint(search, tmp_path):
    revdarts(*search, "--steps", 2, "--out", tmp_path)
    before = inspect(tmp_path)
    size = (tmp_path / "checkpoint.h5").stat().st_size
    for limit in (size // 10, size - 2000):
        failure = revdarts(
            *search,
            "--steps",
            4,
            "--out",
            tmp_path,
            status=1,
            preexec_fn=lambda limit=limit: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)),
        )
        assert failure.err.endswith(f"cannot write {tmp_path}/checkpoint.h5: File too large\n")
        assert inspect(tmp_path) == before


def test_divergence_stops_the_run_and_spares_the_checkpoint(search, tmp_path):
    failure = revdarts(*search, "--steps", 200, "--set", "search.training.rate=10", "--out", tmp_path, status=1)
    assert "diverged" in failure.err
    assert inspect(tmp_path)["step"] == 0


def test_a_loss_that_explodes_but_stays_finite_is_divergence_too(retrain, tmp_path):
    words = [*retrain, "--genotype", "transformer", "--steps", 60, "--set", "retrain.training.rate=10"]
    assert "where guessing gives" in revdarts(*words, "--precision", "fp32", "--out", tmp_path, status=1).err
    assert not (tmp_path / "model.h5").exists()


def obey_permissions():
    capability_bound_drop, override_permissions = 24, 1
    if os.geteuid() == 0:
        assert ctypes.CDLL(None).prctl(capability_bound_drop, override_permissions, 0, 0, 0) == 0


def test_a_read_only_folder_is_named_and_keeps_its_checkpoint(search, texts, tmp_path):
    revdarts(*search, "--steps", 2, "--out", tmp_path)
    before = result(tmp_path)
    tmp_path.chmod(0o555)
    for words in (
        [*search, "--steps", 4, "--out", tmp_path],
        [*search, "--out", tmp_path / "new"],
        ["prepare", *texts, "--out", tmp_path / "corpus.h5"],
    ):
        failure = revdarts(*words, status=1, preexec_fn=obey_permissions).err
        assert f"cannot write {tmp_path}" in failure
        assert "Permission denied" in failure
    assert result(tmp_path) == before


def test_a_full_disk_leaves_no_half_of_a_corpus(texts, tmp_path):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (9000, 9000))

    failure = revdarts("prepare", *texts, "--out", tmp_path / "corpus.h5", status=1, preexec_fn=limit)
    assert failure.err.endswith(f"revdarts: cannot write {tmp_path}/corpus.h5: File too large\n")
    assert "HDF5" not in failure.err
    assert not list(tmp_path.iterdir())
