"""Event files, as TensorBoard's own loader reads them."""

import shutil

import pytest
from conftest import ROOT, command, inspect, metrics, revdarts, start
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator


def scalars(run):
    events = EventAccumulator(str(run), size_guidance={"scalars": 0}, purge_orphaned_data=False).Reload()
    return {tag: [(event.step, event.value) for event in events.Scalars(tag)] for tag in events.Tags()["scalars"]}


def check(run):
    found, lines = scalars(run), metrics(run)
    for key in ("loss", "rate", "tokens_per_second", "valid_loss"):
        assert found[key] == [(line["step"], pytest.approx(line[key])) for line in lines if key in line]
    return found


def test_a_search_has_each_candidates_weight_by_name(search, tmp_path):
    revdarts(*search, "--steps", 6, "--out", tmp_path)
    found = check(tmp_path)
    for node in inspect(tmp_path)["nodes"]:
        for name, weight in zip(node["weights"], metrics(tmp_path)[-1]["weights"][node["node"]], strict=True):
            assert found[f"{node['node']}/{name}"][-1] == (6, pytest.approx(weight))


def test_a_killed_run_repeats_and_skips_no_step(retrain, tmp_path):
    words = [*retrain, "--genotype", "transformer", "--steps", 200]
    with start(command(*words), tmp_path, lines=5) as process:
        process.kill()
    assert 4 <= len(scalars(tmp_path)["loss"]) < 100
    revdarts(*words, "--out", tmp_path)
    assert [step for step, _ in check(tmp_path)["loss"]] == list(range(2, 201, 2))


def test_a_run_without_events_gets_them_all_when_it_resumes(tmp_path):
    stored = shutil.copytree(ROOT / "tests" / "formats" / "version-1", tmp_path / "stored")
    run = stored / "search"
    revdarts("search", "--data", stored / "corpus.h5", "--config", run / "config.txtpb", "--out", run)
    assert [step for step, _ in check(run)["loss"]] == [1, 2, 3, 4]
