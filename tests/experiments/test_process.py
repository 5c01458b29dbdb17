"""Threads and memory."""

import json
import os
import re
import statistics

import pytest
from conftest import metrics, number_pairs, revdarts, write_pairs


def bench(*options):
    return json.loads(revdarts("bench", "search", "--steps", 1, *options).out)


def test_the_default_thread_count_respects_the_cpu_set(search, tmp_path):
    one = {min(os.sched_getaffinity(0))}
    assert (
        ", 1 threads"
        in revdarts(*search, "--steps", 1, "--out", tmp_path, preexec_fn=lambda: os.sched_setaffinity(0, one)).err
    )


def test_reconstruction_keeps_activations_flat_in_depth_and_the_estimate_is_near():
    def beyond_weights(backprop, layers):
        result = bench("--backprop", backprop, "--layers", layers)
        assert result["expected_mib"] == pytest.approx(result["peak_rss_mib"], rel=0.2)
        return result["peak_rss_mib"] - result["weights_grads_adam_mib"] - result["packed_weights_mib"]

    assert beyond_weights("reconstruct", 20) < 1.1 * beyond_weights("reconstruct", 4)
    assert beyond_weights("store", 8) > 1.5 * beyond_weights("store", 2)


@pytest.fixture(scope="module")
def varied(shared):
    revdarts(
        "prepare",
        "--train",
        *write_pairs(shared / "varied", number_pairs(3000, 1, longest=90)),
        "--out",
        shared / "v.h5",
    )
    return ["--data", shared / "v.h5"]


def test_memory_levels_off_over_thousands_of_batches_of_varied_shape(varied, tiny, tmp_path):
    log = revdarts("search", *varied, *tiny, "--steps", 1500, "--set", "search.weights_only=0", "--out", tmp_path).err
    resident = {line["step"]: line["resident_mib"] for line in metrics(tmp_path)}
    # The line of a step that narrows the supernet, such as the last, comes just after memory was handed back.
    assert statistics.median(mib for step, mib in resident.items() if step > 1000) < 1.05 * resident[200]
    assert int(re.search(r"expected memory (\d+)", log)[1]) == pytest.approx(max(resident.values()), rel=0.2)


def test_validation_peaks_below_training(varied, tmp_path):
    """Tensors' memory is reused and never returned, so a higher peak would show in the next line of metrics."""
    every = ["--set", "search.training.validate_every=8", "--set", "search.training.log_every=1"]
    printed = revdarts("search", *varied, *every, "--steps", 9, "--set", "search.weights_only=0", "--out", tmp_path).err
    assert re.search(r"\d+ parameters .* expected memory \d+ MiB", printed.splitlines()[0])
    before, after = metrics(tmp_path)[-2:]
    assert "valid_loss" in before
    assert after["resident_mib"] < 1.03 * before["resident_mib"]


def test_no_library_is_loaded_from_the_folder_that_it_runs_in(tmp_path):
    (tmp_path / "libz.so.1").write_text("not a library")
    assert revdarts("--version", cwd=tmp_path).out.startswith("revdarts ")
